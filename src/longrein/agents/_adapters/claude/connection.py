"""Claude Code's control protocol: turns, interrupts, and its requests for permission."""

import asyncio
import base64
import contextlib
import uuid
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.tables import table, tables
from longrein._core.text import one_line
from longrein.agents._access.paths import resolve
from longrein.agents._access.policy import Action
from longrein.agents._adapters.claude import launch, tools
from longrein.agents._adapters.claude.login import billing
from longrein.agents._adapters.claude.meter import ClaudeMeter
from longrein.agents._adapters.claude.records import ClaudeTranslator
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.contract import AgentError, Image
from longrein.agents._model.events import TextDelta
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import NOBODY_TO_ASK, SessionHost
from longrein.agents._transport.wire import Record, Wire


@contextlib.asynccontextmanager
async def connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    options = host.options
    env = launch.environment(options)
    argv = launch.argv(options, session_id=resume or str(uuid.uuid4()), resume=resume is not None)
    wire = Wire(host)
    translator = ClaudeTranslator(host)
    meter = ClaudeMeter(host, resumed=resume is not None)
    async with host.commands.relayed() as relay, wire.running(argv, cwd=options.folder, env=env):
        connection = _Claude(host, wire, translator, meter, launch.own_folders(options, env), relay)
        ready = await connection.greet()
        translator.billing = billing(table(ready, "account"))
        if servers := launch.mcp_servers(options, env):
            outcome = await connection.control("mcp_set_servers", {"servers": servers})
            for name, why in table(outcome, "errors").items():
                host.notice("mcp-off", f"The MCP server {name} did not start. {one_line(str(why))}")
        yield connection


class _Claude:
    def __init__(
        self,
        host: SessionHost,
        wire: Wire,
        translator: ClaudeTranslator,
        meter: ClaudeMeter,
        readable: Sequence[Path],
        relay: CommandRelay | None,
    ) -> None:
        self._host = host
        self._wire = wire
        self._translator = translator
        self._meter = meter
        self._readable = readable
        self._relay = relay
        self._outcome: asyncio.Future[AgentError | None] | None = None
        self._cwd = host.cwd
        self._permitted: dict[str, Action] = {}
        self._running_hooks: set[str] = set()
        self._added: set[str] = set()
        """The messages that were added to the turn, and have no answer yet."""
        wire.on_record = self._receive

    @property
    def alive(self) -> bool:
        return self._wire.alive

    async def greet(self) -> Record:
        """It answers only after the user's SessionStart hooks, which may install a whole project."""
        hello = self.control("initialize", launch.initialize(self._host.options))
        return await self._wire.greet(hello, busy=lambda: bool(self._running_hooks))

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        content = [*map(_image_block, images), {"type": "text", "text": prompt}]
        self._outcome = asyncio.get_running_loop().create_future()
        self._added.clear()
        self._say(content)
        self._wire.serve(object(), self._meter.begin_turn(self._ask_cost))
        try:
            if error := await self._wire.until(self._outcome):
                raise error
        finally:
            self._wire.withdraw_all()
            self._permitted.clear()

    async def steer(self, text: str) -> bool:
        if is_working := self._outcome is not None and not self._outcome.done():
            self._added.add(self._say([{"type": "text", "text": text}]))
        return is_working

    def _say(self, content: Sequence[Record]) -> str:
        # `client_composed` keeps the text as it is. A fix round quotes test output, and there an
        # `@/some/path` would pull in a file from outside the project.
        name, message = str(uuid.uuid4()), {"role": "user", "content": content}
        self._wire.send({"type": "user", "uuid": name, "client_composed": True, "message": message})
        return name

    async def interrupt(self) -> None:
        await self.control("interrupt", {"cancel_queued": True})

    async def control(self, subtype: str, fields: Record) -> Record:
        request_id = f"longrein-{self._wire.new_id()}"
        request = {"subtype": subtype, **fields}
        response = await self._wire.request(
            request_id, {"type": "control_request", "request_id": request_id, "request": request}
        )
        if response.get("subtype") != "success":
            raise AgentError(f"claude refused {subtype}: {one_line(str(response.get('error')))}")
        return table(response, "response")

    def _receive(self, record: Record) -> None:
        match record:
            case {"type": "control_response", "response": {"request_id": str(request_id)} as response}:
                self._wire.resolve(request_id, dict(response))
            case {"type": "control_request", "request_id": str(request_id), "request": dict(request)}:
                self._wire.serve(request_id, self._reply(request_id, request))
            case {"type": "control_cancel_request", "request_id": str(request_id)}:
                self._wire.withdraw(request_id)
            case {"type": "system", "subtype": "hook_started", "hook_id": str(hook)}:
                self._running_hooks.add(hook)
            case {"type": "system", "subtype": "hook_response", "hook_id": str(hook)}:
                self._running_hooks.discard(hook)
            case {"type": "result"}:
                self._meter.finish(record)
                error = self._translator.finish(record)
                self._added -= {*record.get("user_message_uuids", self._added)}
                if self._added and not error:  # It came during the last words, and gets an answer of its own.
                    self._host.emit(TextDelta(text="\n\n"))
                elif self._outcome and not self._outcome.done():
                    self._outcome.set_result(error)
                elif error:
                    self._wire.fail(error)  # A session that cannot be resumed says so before any turn.
            case _:
                self._translator.read(record)
                if self._meter.read(record):
                    self._wire.serve(object(), self._meter.report(self._ask_cost))

    async def _ask_cost(self) -> str:
        """`get_usage` answers in numbers, but also asks a server about the subscription each time."""
        try:
            return str((await self.control("get_session_cost", {})).get("text"))
        except AgentError:
            return ""

    async def _reply(self, request_id: str, request: Record) -> None:
        reply: Record = {"subtype": "success", "request_id": request_id}
        call_id = str(request.get("tool_use_id"))
        match request:
            case {"subtype": "hook_callback", "input": {"tool_name": str(tool)} as call}:
                if isinstance(cwd := call.get("cwd"), str):
                    self._cwd = resolve(cwd, self._cwd)  # The shell stays where a `cd` left it.
                reply["response"] = await self._before_tool(call_id, tool, table(call, "tool_input"))
            case {"subtype": "can_use_tool", "tool_name": "AskUserQuestion", "input": dict(arguments)}:
                reply["response"] = await self._answer(arguments)
            case {"subtype": "can_use_tool", "tool_name": str(tool), "input": dict(arguments)}:
                if (permitted := await self._permit(call_id, tool, arguments)) is None:
                    reply["response"] = {"behavior": "deny", "message": self._host.refusal}
                else:
                    reply["response"] = {"behavior": "allow", "updatedInput": permitted}
            case _:
                reply |= {"subtype": "error", "error": "Unsupported request"}
        self._wire.send({"type": "control_response", "response": reply})

    async def _before_tool(self, call_id: str, tool: str, arguments: Record) -> Record:
        # Never "allow", so that the user's own deny rules and hooks still have their say.
        verdict: Record = {"updatedInput": (permitted := await self._permit(call_id, tool, arguments))}
        if permitted is None:
            verdict = {"permissionDecision": "deny", "permissionDecisionReason": self._host.refusal}
        return (
            {}
            if permitted == arguments
            else {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}
        )

    async def _permit(self, call_id: str, tool: str, arguments: Record) -> Record | None:
        """The arguments to run it with. A call comes here twice; again only counts if it changed."""
        if self._permitted.pop(call_id, None) == tools.action_for(tool, arguments, self._cwd):
            return arguments
        await self._host.commands.make_way()
        action = replace(tools.action_for(tool, arguments, self._cwd), call_id=call_id, can_be_diverted=True)
        if not await self._host.allows(action, readable=self._readable):
            return None
        if self._relay and self._host.commands.diverts(action):
            arguments = {**arguments, "command": self._relay.rewritten(str(action.command), call_id)}
        self._permitted[call_id] = tools.action_for(tool, arguments, self._cwd)
        return arguments

    async def _answer(self, arguments: Record) -> Record:
        answers = {}
        for asked in tables(arguments.get("questions")):
            question = str(asked.get("question"))
            choices = [str(choice.get("label")) for choice in tables(asked.get("options"))]
            if answer := await self._host.ask(question, choices=choices):
                answers[question] = answer
        if not answers:
            return {"behavior": "deny", "message": NOBODY_TO_ASK}
        return {"behavior": "allow", "updatedInput": {**arguments, "answers": answers}}


def _image_block(image: Image) -> Record:
    data = base64.b64encode(image.data).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}}
