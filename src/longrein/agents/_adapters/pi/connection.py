"""Pi's RPC protocol: commands, their responses, and the dialogs that extensions open."""

import asyncio
import base64
import contextlib
import json
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.tables import table, tables
from longrein._core.text import one_line
from longrein.agents._adapters.pi import launch
from longrein.agents._adapters.pi.records import PiTranslator, action_for
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.contract import AgentError, Image, SessionLostError
from longrein.agents._model.failures import not_logged_in
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.wire import Record, Wire

_GATE = "longrein-gate"
_LOST = r"No session found|Fork this session|Session found in different|not a valid .*session"


@contextlib.asynccontextmanager
async def connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    if resume and not re.fullmatch(r"\w[\w-]*", resume):  # Pi would take it for a file to create.
        raise SessionLostError(f"{resume!r} is not a session id.")
    env = launch.environment(host.options)
    wire = Wire(host)
    argv, readable = launch.argv(host.options, resume), [launch.config_folder(env).resolve() / "skills"]
    async with host.commands.relayed() as relay, wire.running(argv, cwd=host.cwd, env=env):
        connection = _Pi(host, wire, readable, relay)
        try:
            await connection.open()
        except AgentError as error:
            if resume and re.search(_LOST, wire.stderr):
                raise SessionLostError(error.cause) from None
            raise
        yield connection


class _Pi:
    def __init__(
        self, host: SessionHost, wire: Wire, readable: Sequence[Path], relay: CommandRelay | None
    ) -> None:
        self._host = host
        self._wire = wire
        self._readable = readable
        self._relay = relay
        self._translator = PiTranslator(host)
        self._settled: asyncio.Future[None] | None = None
        self._steering = asyncio.Lock()
        wire.on_record = self._receive

    @property
    def alive(self) -> bool:
        return self._wire.alive

    async def open(self) -> None:
        state = await self._wire.greet(self._command("get_state"))
        commands = tables((await self._command("get_commands")).get("commands"))
        if all(command.get("name") != _GATE for command in commands):
            raise AgentError("pi did not load the extension that holds its access level.", code="access")
        model = table(state, "model")
        provider = model.get("provider", "unknown")
        billing = None if provider == "unknown" else f"provider {provider}"
        self._host.started(
            str(state.get("sessionId")), model=model.get("id") if billing else None, billing=billing
        )

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        self._translator.error = None
        try:
            await self._command("prompt", message=_as_text(prompt), images=[*map(_image, images)])
            await self._until_settled()
        finally:
            self._settled = None
            self._wire.withdraw_all()
        if self._translator.error:
            raise self._translator.error

    async def steer(self, text: str) -> bool:
        async with self._steering:
            if is_working := self._settled is not None and not self._settled.done():
                await self._command("prompt", message=_as_text(text), streamingBehavior="steer")
        return is_working

    async def _until_settled(self) -> None:
        """`agent_end` comes before each retry, too."""
        while self._settled and not self._settled.done():
            await self._wire.until(self._settled)
            async with self._steering:  # A message that came too late for this run starts another.
                pass

    async def interrupt(self) -> None:
        self._wire.withdraw_all()
        await self._command("abort")

    async def _command(self, kind: str, **fields: object) -> Record:
        command_id = str(self._wire.new_id())
        response = await self._wire.request(command_id, {"id": command_id, "type": kind, **fields})
        if response.get("success"):
            return table(response, "data")
        if "No API key" in (said := str(response.get("error"))):
            raise not_logged_in("pi", launch.LOGIN_REMEDY)
        raise AgentError(f"pi refused {kind}: {one_line(said, 400)}")

    def _receive(self, record: Record) -> None:
        match record:
            case {"type": "response", "id": str(command_id)}:
                # An extension that handles a prompt starts no run.
                is_a_run = (
                    record.get("command") == "prompt"
                    and table(record, "data").get("disposition") != "handled"
                )
                if is_a_run and record.get("success") and (self._settled is None or self._settled.done()):
                    self._settled = asyncio.get_running_loop().create_future()
                self._wire.resolve(command_id, record)
            case {
                "type": "extension_ui_request",
                "id": str(dialog),
                "method": "input" | "select" | "confirm" | "editor",
            }:
                self._wire.serve(dialog, self._reply(dialog, record))
            case {"type": "agent_settled"} if self._settled and not self._settled.done():
                self._settled.set_result(None)
            case _:
                self._translator.read(record)

    async def _reply(self, dialog: str, request: Record) -> None:
        reply: Record = {"cancelled": True}
        try:
            if request.get("title") == _GATE:
                reply = {"value": json.dumps(await self._judge(json.loads(request["placeholder"])))}
            elif answer := await self._ask(request):
                reply = (
                    {"confirmed": answer == "Yes"} if request["method"] == "confirm" else {"value": answer}
                )
        finally:
            self._wire.send({"type": "extension_ui_response", "id": dialog, **reply})

    async def _judge(self, call: Record) -> Record:
        host, call_id = self._host, str(call.get("toolCallId"))
        await host.commands.make_way()
        action = action_for(call["toolName"], table(call, "input"), host.cwd)
        action = replace(action, call_id=call_id, can_be_diverted=True)
        if not await host.allows(action, readable=self._readable):
            return {"refusal": host.refusal}
        if self._relay and host.commands.diverts(action):
            return {"command": self._relay.rewritten(str(action.command), call_id)}
        return {}

    async def _ask(self, request: Record) -> str | None:
        """A dialog of one of the user's own extensions."""
        question = " ".join(str(request[key]) for key in ("title", "message") if request.get(key))
        choices = ["Yes", "No"] if request["method"] == "confirm" else request.get("options") or ()
        timeout = request.get("timeout")  # In milliseconds. Pi then goes on without an answer.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(
                timeout / 1000 if timeout and isinstance(timeout, int | float) else None
            ):
                return await self._host.ask(question, choices=[*map(str, choices)])
        return None


def _as_text(message: str) -> str:
    return f" {message}" if message.startswith("/") else message  # Or Pi would run it as a command.


def _image(image: Image) -> Record:
    return {"type": "image", "mimeType": image.media_type, "data": base64.b64encode(image.data).decode()}
