"""The client side of the Agent Client Protocol."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace

from longrein import _process
from longrein._core.tables import table, tables
from longrein._core.text import from_longrein
from longrein._version import __version__
from longrein.agents._adapters.acp.calls import QUESTION_TOOL
from longrein.agents._adapters.acp.launch import AcpLaunch
from longrein.agents._adapters.acp.login import method_to_use
from longrein.agents._adapters.acp.meter import AcpMeter, cost_in
from longrein.agents._adapters.acp.updates import AcpTranslator, usage_in
from longrein.agents._model.contract import AgentError, Image, McpServer, SessionLostError
from longrein.agents._model.failures import not_logged_in
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import NOBODY_TO_ASK, SessionHost
from longrein.agents._transport.rpc import Rpc, RpcError
from longrein.agents._transport.wire import Record, Wire

_PROTOCOL_VERSION = 1
_AUTHENTICATION_REQUIRED = -32000
_LOGIN_TIMEOUT = 120.0  # The agent may have opened a browser.
_ARGUMENTS_GRACE = 5.0
_REPLAY_GAP = 0.05
_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_CUT_SHORT = {
    "max_tokens": "it reached its limit of tokens",
    "max_turn_requests": "it reached its limit of requests",
    "refusal": "the model declined",
    "cancelled": "it cancelled the turn",
}


@contextlib.asynccontextmanager
async def connect_acp(host: SessionHost, resume: str | None, launch: AcpLaunch) -> AsyncIterator[Connection]:
    wire = Wire(host)
    connection = _Acp(host, wire, launch)
    async with host.commands.relayed() as relay:
        env = launch.with_relay(relay, launch.env) if relay and launch.with_relay else launch.env
        # Some ignore a closed stdin, and all have saved their session by the end of a turn.
        async with wire.running(launch.argv, cwd=host.cwd, env=env, patience=0.2):
            await connection.open(resume)
            yield connection


class _Acp:
    def __init__(self, host: SessionHost, wire: Wire, launch: AcpLaunch) -> None:
        self._host = host
        self._wire = wire
        self._launch = launch
        self._translator = AcpTranslator(host, launch)
        self._rpc = Rpc(
            wire, on_notification=self._notified, on_request=self._requested, if_withdrawn=_CANCELLED
        )
        self._receive, wire.on_record = wire.on_record, self._standardize
        wire.on_stderr = self._translator.read_stderr
        self._session_id = ""
        self._preamble = launch.preamble
        self._takes_images = False
        self._prompted = False
        self._notifications = 0
        self._refused_last = False
        self._ways_to_log_in: list[Record] = []
        self._opening_cost: float | None = None
        self._meter: AcpMeter | None = None

    @property
    def alive(self) -> bool:
        return self._wire.alive

    async def open(self, resume: str | None) -> None:
        client = {"name": "longrein", "version": __version__}
        hello = {"protocolVersion": _PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client}
        ready = await self._wire.greet(self._rpc.request("initialize", hello))
        if (version := ready.get("protocolVersion")) != _PROTOCOL_VERSION:
            cause = f"{self._host.agent} speaks ACP version {version}, and longrein {_PROTOCOL_VERSION}."
            raise AgentError(cause, "Upgrade both.", code="protocol")
        self._ways_to_log_in = tables(ready.get("authMethods"))
        if self._launch.auth_method:  # The user has chosen who pays, whatever login the agent has.
            await self._log_in()
        abilities = table(ready, "agentCapabilities")
        self._takes_images = bool(table(abilities, "promptCapabilities").get("image"))
        resume_with = _resume_method(abilities)
        resumable = resume_with is not None
        session = await self._open_session(resume if resumable else None, resume_with)
        if self._launch.mode:
            await self._on_session("session/set_mode", modeId=self._launch.mode)
        for option, value in self._launch.config.items():
            session |= await self._on_session("session/set_config_option", configId=option, value=value)
        model = await self._choose_model(session)
        self._host.started(self._session_id, model=model, billing=self._launch.billing, resumable=resumable)

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        if images and not self._takes_images:
            raise AgentError(f"{self._host.agent} takes no images.", "Send text alone, or use another agent.")
        # The agent would run a first word that starts with / or $ as a command of its own.
        preamble = self._preamble or ("The user's message:" if prompt.lstrip().startswith(("/", "$")) else "")
        texts = [from_longrein(preamble), prompt] if preamble else [prompt]
        blocks = [*({"type": "text", "text": text} for text in texts), *map(_image_block, images)]
        self._translator.begin_turn()
        self._meter = self._meter or AcpMeter(
            self._host, self._launch, self._session_id, opening_cost=self._opening_cost
        )
        self._prompted, self._refused_last = True, False
        result: Record = {}
        try:
            result = await self._on_session("session/prompt", prompt=blocks)
        except RpcError as error:
            await asyncio.sleep(0.05)  # The HTTP status comes on stderr, which may lag.
            raise self._explain(error) from None
        finally:
            self._prompted = False
            self._wire.withdraw_all()
            self._meter.finish(None if self._translator.counted else usage_in(table(result, "usage")))
        self._preamble = ""
        self._check_ending(str(result.get("stopReason")))

    async def interrupt(self) -> None:
        self._rpc.notify("session/cancel", {"sessionId": self._session_id})
        self._wire.withdraw_all()  # Gemini waits until each open request is answered.

    async def _open_session(self, resume: str | None, resume_with: str | None) -> Record:
        offered = self._host.options.mcp_servers if self._launch.offers_mcp else {}
        servers = [_mcp_server(name, server, self._launch.env) for name, server in offered.items()]
        place = {"cwd": str(self._host.cwd), "mcpServers": servers}
        try:
            if resume and resume_with:
                session = await self._request(resume_with, {**place, "sessionId": resume})
                await self._await_quiet()
            else:
                session = await self._request("session/new", place)
                self._opening_cost = 0  # Its id may be that of an earlier one.
        except RpcError as error:
            if error.number == _AUTHENTICATION_REQUIRED:
                raise self._explain(error) from None
            raise (SessionLostError(error.cause) if resume else error) from None
        if not isinstance(session_id := resume or session.get("sessionId"), str):
            raise AgentError(f"{self._host.agent} gave its session no id.", "Upgrade it.", code="protocol")
        self._session_id = session_id
        return session

    async def _await_quiet(self) -> None:
        """Some versions go on replaying the history after they have answered."""
        seen = -1
        while seen != self._notifications:
            seen = self._notifications
            await asyncio.sleep(_REPLAY_GAP)

    async def _choose_model(self, session: Record) -> str | None:
        wanted = self._host.options.model
        option = next((o for o in tables(session.get("configOptions")) if o.get("category") == "model"), None)
        if wanted and not self._launch.model_is_set:
            try:
                if option:
                    await self._on_session(
                        "session/set_config_option", configId=option.get("id"), value=wanted
                    )
                else:
                    await self._on_session("session/set_model", modelId=wanted)
            except RpcError as error:
                cause = f"{self._host.agent} cannot use the model {wanted!r}: {error.detail}"
                raise AgentError(cause, "Check its name.", code="model") from None
        current = table(option).get("currentValue") or table(session, "models").get("currentModelId")
        return wanted or (current if isinstance(current, str) else None)

    def _check_ending(self, reason: str) -> None:
        ended_by_refusal = self._refused_last and reason in ("cancelled", "refusal")
        if reason in _CUT_SHORT and not ended_by_refusal:
            raise AgentError(
                f"{self._host.agent} stopped early: {_CUT_SHORT[reason]}.", "Continue the session."
            )
        last_words = self._translator.last_words
        if last_words.startswith("[API Error:") and not self._translator.counted:
            raise self._translator.failure(last_words.strip("[]"))
        stopped = self._host.turn and self._host.turn.stopped.done()  # Then everything is refused.
        if self._refused_last and not last_words and not stopped:
            self._host.notice("ended-by-refusal", f"{self._host.agent} ended its turn at the refusal.")

    def _explain(self, error: RpcError) -> AgentError:
        if error.number == _AUTHENTICATION_REQUIRED:
            return not_logged_in(self._host.agent, self._launch.login_remedy)
        return self._translator.failure(error.detail, error.number if 400 <= error.number < 600 else None)

    async def _on_session(self, method: str, **params: object) -> Record:
        return await self._request(method, {"sessionId": self._session_id, **params})

    async def _request(self, method: str, params: Record) -> Record:
        """If the agent wants a login first, log in and ask again. Never for a prompt that it has begun on."""
        try:
            return await self._rpc.request(method, params)
        except RpcError as error:
            if error.number != _AUTHENTICATION_REQUIRED or self._translator.acted or not await self._log_in():
                raise
        return await self._rpc.request(method, params)

    async def _log_in(self) -> bool:
        """False if there is no way to try."""
        agent = self._host.agent
        if not (
            method := self._launch.authenticates and method_to_use(agent, self._ways_to_log_in, self._launch)
        ):
            return False
        try:
            async with asyncio.timeout(_LOGIN_TIMEOUT):
                await self._rpc.request("authenticate", {"methodId": method})
        except (RpcError, TimeoutError) as error:
            why = error.detail if isinstance(error, RpcError) else f"no answer in {_LOGIN_TIMEOUT:g} s"
            cause = f"{agent} could not log in with {method!r}: {why.rstrip('.')}."
            raise AgentError(cause, self._launch.login_remedy, code="login") from None
        return True

    def _standardize(self, record: Record) -> None:
        for standard in self._launch.standardize(record):
            self._receive(standard)

    def _notified(self, method: str, params: Record) -> None:
        self._notifications += 1
        if method == "$/cancel_request" and isinstance(request_id := params.get("requestId"), int | str):
            self._wire.withdraw(request_id)
        if method != "session/update":
            return
        update = table(params, "update")
        # A loaded session replays its history, which must not join the next answer, nor its cost.
        if not self._session_id and (cost := cost_in(update)) is not None:
            self._opening_cost = cost
        elif self._meter and self._prompted and params.get("sessionId") == self._session_id:
            self._translator.read(update)
            self._meter.see(update)

    async def _requested(self, method: str, params: Record) -> Record | None:
        if method != "session/request_permission":
            return None
        call = self._translator.call(table(params, "toolCall"))
        if self._launch.late_arguments:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(call.running.wait(), _ARGUMENTS_GRACE)
        self._translator.announce(call)
        await self._host.commands.make_way()
        is_wired = self._launch.with_relay is not None
        action = replace(self._translator.action(call), call_id=call.id, can_be_diverted=is_wired)
        permitted = await self._host.allows(action, readable=self._launch.readable)
        self._refused_last = not permitted
        if not permitted:
            return _choose(params, "reject_once")
        self._launch.on_permitted(action)
        answers = {"answers": await self._answers(call.arguments)} if call.name == QUESTION_TOOL else {}
        # Never "always": that would write a rule, often a broad one, into the user's settings.
        return {**_choose(params, "allow_once"), **answers}

    async def _answers(self, arguments: Record) -> dict[str, str]:
        answers = {}
        for number, asked in enumerate(tables(arguments.get("questions"))):
            choices = [str(choice.get("label")) for choice in tables(asked.get("options"))]
            answers[str(number)] = (
                await self._host.ask(str(asked.get("question")), choices=choices) or NOBODY_TO_ASK
            )
        return answers


def _choose(request: Record, kind: str) -> Record:
    for option in tables(request.get("options")):
        if option.get("kind") == kind:
            return {"outcome": {"outcome": "selected", "optionId": option.get("optionId")}}
    return dict(_CANCELLED)


def _resume_method(abilities: Record) -> str | None:
    if abilities.get("loadSession"):
        return "session/load"
    # An empty object says that it can.
    return (
        "session/resume" if isinstance(table(abilities, "sessionCapabilities").get("resume"), dict) else None
    )


def _mcp_server(name: str, server: McpServer, env: Mapping[str, str]) -> Record:
    """The protocol asks for an absolute path."""
    is_bare = "/" not in server.command
    found = _process.find_program(server.command, {**env, **server.env}) if is_bare else None
    variables = [{"name": variable, "value": value} for variable, value in server.env.items()]
    return {"name": name, "command": found or server.command, "args": list(server.args), "env": variables}


def _image_block(image: Image) -> Record:
    return {"type": "image", "mimeType": image.media_type, "data": base64.b64encode(image.data).decode()}
