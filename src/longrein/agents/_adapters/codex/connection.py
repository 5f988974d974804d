"""Codex's app-server protocol: the handshake, threads and turns."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from longrein._core.tables import table, tables
from longrein._version import __version__
from longrein.agents._adapters.codex import launch, login, requests
from longrein.agents._adapters.codex.placeholders import remove_placeholders
from longrein.agents._adapters.codex.records import CodexTranslator, failure
from longrein.agents._diversion.relay import CommandRelay
from longrein.agents._model.contract import AgentError, Image, SessionLostError
from longrein.agents._model.failures import not_logged_in
from longrein.agents._session.driver import Connection
from longrein.agents._session.host import SessionHost
from longrein.agents._transport.rpc import Rpc, RpcError
from longrein.agents._transport.wire import Record, Wire

_INPUT_LIMIT = 1024 * 1024
_INDEXING = 5.0  # Killed while its first start indexes the sessions, Codex will not start for 15 minutes.


@contextlib.asynccontextmanager
async def connect(host: SessionHost, resume: str | None) -> AsyncIterator[Connection]:
    env = launch.environment(host.options)
    # A stored login comes first. Failing that, a key from the environment is used, and kept in memory.
    for flags in ([], ["-c", 'cli_auth_credentials_store="ephemeral"']):
        wire = Wire(host)
        # Started outside the project: only the thread may decide whether its settings are read.
        async with contextlib.AsyncExitStack() as stack:
            relay = await stack.enter_async_context(host.commands.relayed(host.needs_approval))
            connection = _Codex(host, wire, env, relay)
            stack.callback(connection.tidy)
            argv = ["codex", "app-server", *flags]
            await stack.enter_async_context(
                wire.running(argv, cwd=Path("/"), env=env, patience_at_start=_INDEXING)
            )
            if await connection.sign_in(with_key=bool(flags)):
                await connection.open_thread(resume)
                yield connection
                return
        if login.key_variable(env) is None:
            break
    raise not_logged_in("codex", login.LOGIN_REMEDY)


class _Codex:
    def __init__(
        self, host: SessionHost, wire: Wire, env: Mapping[str, str], relay: CommandRelay | None
    ) -> None:
        self._host = host
        self._wire = wire
        self._env = env
        self._relay = relay
        self._translator = CodexTranslator(host)
        self._rpc = Rpc(wire, on_notification=self._notified, on_request=self._requested)
        self._billing: str | None = None
        self._ended: asyncio.Future[Record] | None = None
        self._began = asyncio.Event()
        self._turn_id: str | None = None
        self._questions: list[Record] = []
        self._interrupted = False

    @property
    def alive(self) -> bool:
        return self._wire.alive

    async def sign_in(self, *, with_key: bool) -> bool:
        client = {"name": "longrein", "version": __version__}
        hello = {"clientInfo": client, "capabilities": {"experimentalApi": True}}
        try:
            await self._wire.greet(self._rpc.request("initialize", hello), busy=self._is_indexing)
        except AgentError as error:
            if "state db backfill" not in self._wire.stderr:
                raise
            cause = "codex waits for another codex to index its sessions, perhaps one that was killed."
            remedy = "It gives up on that one after 15 minutes. Try again then, or use another agent."
            raise AgentError(cause, remedy, code=error.code) from None
        self._rpc.notify("initialized", {})
        if with_key and (variable := login.key_variable(self._env)):
            await self._rpc.request("account/login/start", {"type": "apiKey", "apiKey": self._env[variable]})
            self._billing = f"API key ({variable})"
            return True
        try:
            state = await self._rpc.request("account/read", {})
        except RpcError:  # It asks a server about a stored login. If that matters, the turn will say so.
            state = {"account": login.stored_account(self._env)}
        self._billing = login.billing(table(state, "account"))
        return bool(state.get("account")) or not state.get("requiresOpenaiAuth")

    async def open_thread(self, resume: str | None) -> None:
        settings = launch.thread_settings(self._host, self._env, self._relay)
        told = launch.instructions(self._host.options)
        if resume is None:
            opened = await self._rpc.request(
                "thread/start", {**settings, "developerInstructions": told or None}
            )
        else:
            opened = await self._resume(resume, settings)
        launch.check_sandbox(self._host.options, opened)
        self._translator.thread_id = thread_id = opened["thread"]["id"]
        if resume:  # New instructions in the settings would not reach the model.
            text = f"From now on your access is {self._host.options.access}.\n\n{told}"
            item = {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": text}]}
            await self._on_thread("thread/inject_items", items=[item])
        billing = self._billing or f"provider {opened.get('modelProvider')}"
        self._host.started(thread_id, model=opened.get("model"), billing=billing)

    async def turn(self, prompt: str, images: Sequence[Image]) -> None:
        self._interrupted = False
        await self._exchange(prompt, images)
        # Newer models ask without waiting, and expect the answer as the next message.
        while not self._interrupted and (answers := await self._collect_answers()):
            await self._exchange(answers, ())

    async def steer(self, text: str) -> bool:
        """Codex refuses once the turn is over."""
        if is_working := self._began.is_set() and self._ended is not None and not self._ended.done():
            await self._on_thread(
                "turn/steer", expectedTurnId=self._turn_id, input=[{"type": "text", "text": text}]
            )
        return is_working

    async def interrupt(self) -> None:
        self._interrupted = True
        self._wire.withdraw_all()
        await self._began.wait()
        await self._on_thread("turn/interrupt", turnId=self._turn_id)

    def tidy(self) -> None:
        if self._ended and self._host.options.access == "read-write":
            remove_placeholders(self._host.options.project)

    def _is_indexing(self) -> bool:
        import sqlite3

        from longrein._core.disk.database import read_only

        for file in login.config_folder(self._env).glob("state*.sqlite"):
            with contextlib.suppress(sqlite3.Error), read_only(file, timeout=0) as state:
                if state.execute("SELECT 1 FROM backfill_state WHERE status = 'running'").fetchone():
                    return True
        return False

    async def _resume(self, thread_id: str, settings: Record) -> Record:
        try:
            return await self._rpc.request(
                "thread/resume", {**settings, "threadId": thread_id, "excludeTurns": True}
            )
        except RpcError as error:
            if "active writer" in error.detail:
                cause = f"Session {thread_id} is open in another codex process."
                raise AgentError(cause, "Close it there, then try again.", code="session-busy") from None
            raise SessionLostError(error.cause) from None

    async def _exchange(self, prompt: str, images: Sequence[Image]) -> None:
        self._ended = asyncio.get_running_loop().create_future()
        self._began.clear()
        self._questions.clear()
        self._translator.begin_turn()
        # Codex caps a turn's input, but not what is added to the history before it.
        if len(prompt) > _INPUT_LIMIT:
            start = [{"type": "input_text", "text": prompt[:-_INPUT_LIMIT]}]
            await self._on_thread(
                "thread/inject_items", items=[{"type": "message", "role": "user", "content": start}]
            )
        content = [{"type": "text", "text": prompt[-_INPUT_LIMIT:]}, *map(_image_input, images)]
        try:
            await self._on_thread("turn/start", input=content)
            ended = await self._wire.until(self._ended)
        finally:
            self._wire.withdraw_all()
        # Commands outlive their turn, and would go on changing files while these are being verified.
        await self._on_thread("thread/backgroundTerminals/clean")
        self.tidy()
        if ended.get("status") == "failed":
            raise failure(table(ended, "error"))
        if ended.get("status") != "completed":
            raise AgentError(f"codex ended the turn as {ended.get('status')}.")

    async def _collect_answers(self) -> str:
        answers = []
        for asked in self._questions:
            question = str(asked.get("title"))
            choices = [str(choice) for choice in asked.get("options") or ()]
            if answer := await self._host.ask(question, choices=choices):
                answers.append(f"{question}\n{answer}")
        return "\n\n".join(answers)

    async def _on_thread(self, method: str, **params: object) -> Record:
        return await self._rpc.request(method, {"threadId": self._translator.thread_id, **params})

    def _notified(self, method: str, params: Record) -> None:
        ours = params.get("threadId") == self._translator.thread_id
        self._translator.read(method, params)
        match method, params:
            case "turn/started", {"turn": {"id": str(turn_id)}} if ours:
                self._turn_id = turn_id
                self._began.set()
            case "turn/completed", {"turn": dict(turn)} if ours and self._ended and not self._ended.done():
                self._ended.set_result(turn)
            case "item/completed", {"item": {"questions": list(questions)}} if ours:
                self._questions += tables(questions)
            case "serverRequest/resolved", {"requestId": int(request_id) | str(request_id)}:
                self._wire.withdraw(request_id)

    async def _requested(self, method: str, params: Record) -> Record | None:
        return await requests.answer(self._host, self._translator.open_items, method, params)


def _image_input(image: Image) -> Record:
    return {"type": "image", "url": f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"}
