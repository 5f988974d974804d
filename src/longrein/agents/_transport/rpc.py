"""JSON-RPC in both directions over a wire."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from longrein._core.tables import table
from longrein._core.text import one_line
from longrein.agents._model.failures import ReportedError
from longrein.agents._transport.wire import Record, Wire

_METHOD_NOT_FOUND = -32601


class RpcError(ReportedError):
    """The agent answered a request with an error."""

    def __init__(self, agent: str, error: Record) -> None:
        self.number: int = error["code"] if isinstance(error.get("code"), int) else 0
        detail = one_line(str(table(error, "data").get("details") or error.get("message")), 400)
        super().__init__(f"{agent}: {detail}", detail=detail)


class Rpc:
    def __init__(
        self,
        wire: Wire,
        *,
        on_notification: Callable[[str, Record], None],
        on_request: Callable[[str, Record], Awaitable[Record | None]],
        if_withdrawn: Record | None = None,
    ) -> None:
        """`on_request` returns None for an unknown method. `if_withdrawn` answers if it is cancelled."""
        self._if_withdrawn = if_withdrawn
        self._wire = wire
        self._on_notification = on_notification
        self._on_request = on_request
        wire.on_record = self._receive

    async def request(
        self, method: str, params: Mapping[str, Any], *, cancel_with: str | None = None
    ) -> Record:
        """`cancel_with` is the notification that withdraws the request if we stop waiting."""
        request_id = self._wire.new_id()
        message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        try:
            response = await self._wire.request(request_id, message)
        except asyncio.CancelledError:
            if cancel_with:
                self.notify(cancel_with, {"requestId": request_id})
            raise
        match response:
            case {"error": dict(error)}:
                raise RpcError(self._wire.name, error)
            case {"result": dict(result)}:
                return result
        return {}

    def notify(self, method: str, params: Mapping[str, Any]) -> None:
        self._send(method=method, params=params)

    def _send(self, **fields: object) -> None:
        self._wire.send({"jsonrpc": "2.0", **fields})

    def _receive(self, record: Record) -> None:
        params = record["params"] if isinstance(record.get("params"), dict) else {}
        # Both sides number their requests, so only `method` tells a request from a response.
        match record:
            case {"method": str(method), "id": int(request_id) | str(request_id)}:
                self._wire.serve(request_id, self._reply(request_id, method, params))
            case {"method": str(method)}:
                self._on_notification(method, params)
            case {"id": int(number)} if "result" in record or "error" in record:
                self._wire.resolve(number, record)

    async def _reply(self, request_id: int | str, method: str, params: Record) -> None:
        try:
            result = await self._on_request(method, params)
        except asyncio.CancelledError:
            if self._if_withdrawn:
                self._send(id=request_id, result=self._if_withdrawn)
            raise
        if result is None:
            self._send(id=request_id, error={"code": _METHOD_NOT_FOUND, "message": f"Unsupported: {method}"})
        else:
            self._send(id=request_id, result=result)
