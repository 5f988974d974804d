"""The session's MCP servers, and their tools as the assistant's."""

import asyncio
import contextlib
import json
import re
import zlib
from collections.abc import AsyncIterator

from longrein import ai
from longrein._core.errors import LongreinError
from longrein._core.tables import table, tables
from longrein._core.text import shorten
from longrein._version import __version__
from longrein.agents._access.policy import Action
from longrein.agents._adapters.builtin.tools.gate import OUTPUT_LIMIT, explained, require
from longrein.agents._adapters.builtin.tools.shell import child_environment
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.rpc import Rpc
from longrein.agents._transport.wire import Record, Wire

_START_TIMEOUT = 30.0
_CALL_TIMEOUT = 1800.0
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "longrein", "version": __version__},
}


class ToolServer:
    def __init__(self, host: SessionHost, name: str) -> None:
        self.tools: list[ai.Tool] = []
        self._host = host
        self._name = name
        self._wire = Wire(host)
        self._wire.name = f"The MCP server {name}"
        self._rpc = Rpc(self._wire, on_notification=lambda method, params: None, on_request=_answer)

    @property
    def alive(self) -> bool:
        return self._wire.alive

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        options = self._host.options
        server = options.mcp_servers[self._name]
        env = {**child_environment(options), **server.env}
        async with self._wire.running([server.command, *server.args], cwd=options.folder, env=env):
            async with asyncio.timeout(_START_TIMEOUT):
                await self._open()
            yield

    async def _open(self) -> None:
        hello = await self._rpc.request("initialize", _HELLO)
        self._rpc.notify("notifications/initialized", {})
        if "tools" not in table(hello, "capabilities"):
            return
        cursors: list[str] = []
        while True:
            listed = await self._rpc.request("tools/list", {"cursor": cursors[-1]} if cursors else {})
            self.tools += map(self._tool, tables(listed.get("tools")))
            # A cursor is opaque, and may be empty. One that comes again would lead round in a circle.
            if not isinstance(cursor := listed.get("nextCursor"), str) or cursor in cursors:
                return
            cursors.append(cursor)

    async def _call(self, tool: object, arguments: Record) -> Record:
        params = {"name": tool, "arguments": arguments}
        with explained():
            try:
                async with asyncio.timeout(_CALL_TIMEOUT):
                    return await self._rpc.request(
                        "tools/call", params, cancel_with="notifications/cancelled"
                    )
            except TimeoutError:
                raise ai.ToolError(f"The tool did not answer in {_CALL_TIMEOUT:g} s.") from None

    def _tool(self, listed: Record) -> ai.Tool:
        name = f"mcp__{self._name}__{listed.get('name')}"

        async def use(**arguments: object) -> str:
            detail = json.dumps(arguments, ensure_ascii=False)
            await require(self._host, Action(kind="tool", tool=name, detail=detail))
            result = await self._call(listed.get("name"), arguments)
            if result.get("isError"):
                raise ai.ToolError(_text(result) or "It failed, and gave no reason.")
            return _text(result) or "It succeeded, with no output."

        schema = {"type": "object", "properties": {}, **table(listed, "inputSchema")}
        description = str(listed.get("description") or name)
        return ai.Tool(use, name=_acceptable(name), description=description, schema=schema)


@contextlib.asynccontextmanager
async def running(host: SessionHost) -> AsyncIterator[list[ToolServer]]:
    """Those that start. The session goes on without the others."""
    servers = []
    async with contextlib.AsyncExitStack() as stack:
        for name in host.options.mcp_servers:
            try:
                await stack.enter_async_context((server := ToolServer(host, name)).running())
            except (LongreinError, TimeoutError) as error:
                why = str(error) or f"It was silent for {_START_TIMEOUT:g} s."
                host.notice("mcp-off", f"The MCP server {name} did not start. {why}")
            else:
                servers.append(server)
        yield servers


async def _answer(method: str, params: Record) -> Record | None:
    return {} if method == "ping" else None


def _acceptable(name: str) -> str:
    """Providers take fewer names than MCP does."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if name == plain[:64] else f"{plain[:55]}_{zlib.crc32(ascii(name).encode()):08x}"


def _text(result: Record) -> str:
    text = "\n".join(map(_text_of_part, tables(result.get("content"))))
    if not text and result.get("structuredContent") is not None:
        text = json.dumps(result["structuredContent"], ensure_ascii=False)
    return shorten(text, OUTPUT_LIMIT)


def _text_of_part(part: Record) -> str:
    match part:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link", "uri": str(uri)}:
            return uri
    return f"[{part.get('type')} left out]"
