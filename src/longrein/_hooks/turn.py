"""One turn of the user's agent in one project, run as a task."""

import asyncio
import time
from pathlib import Path

from longrein._core.concurrency import abandon, first_of
from longrein._core.errors import LongreinError
from longrein._hooks import lines, protocol
from longrein._hooks.admission import config_for
from longrein._hooks.events import HookEvent
from longrein._hooks.transcript import TranscriptTail
from longrein._hooks.watched import WatchedAgent
from longrein._tasks.model.request import EarlierSnapshot, Guest, TaskRequest
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.tasks import Tasks

_WEEK = 7 * 86400  # The user decides how long their agent works.
_NO_PROMPT = "(The agent went on without a prompt.)"


class HookedTurn:
    def __init__(
        self,
        tasks: Tasks,
        agent: WatchedAgent,
        project: Path,
        first: HookEvent,
        *,
        prompt: str | None,
        since: EarlierSnapshot | None,
        has_background: bool,
    ) -> None:
        """`prompt` is that of the same turn in another project."""
        self.key = first.turn_key
        self.transcript = TranscriptTail(first.transcript, first.turn_key)
        self.is_being_checked = False
        self._tasks = tasks
        self._agent = agent
        self._project = project
        self._is_prompted = first.kind == protocol.PROMPT and bool(first.text.strip()) and not prompt
        self.prompt = first.text if self._is_prompted else prompt or _NO_PROMPT
        self._since = since
        self._has_background = has_background
        self._last_call_ns = time.time_ns()
        self._idle_since_ns: int | None = None
        self._tells_of_calls = first.tells_of_every_call
        self._given_up: list[str] = []
        self._running = asyncio.create_task(self._run())
        self._beginning = asyncio.create_task(self._next_prompt())

    async def begun(self) -> str:
        """Once the snapshot is taken. Returns what to add to the prompt."""
        try:
            return (await asyncio.shield(self._beginning) or "").removesuffix(self.prompt).strip()
        except asyncio.CancelledError:  # The agent goes on, and its edits could end up in the snapshot.
            await self.cancel("The snapshot at the prompt took too long.")
            raise

    def see(self, event: HookEvent) -> None:
        self._last_call_ns = time.time_ns()
        self._tells_of_calls |= event.kind == protocol.CALL
        for each in event.as_session_events(self._project) if not self._running.done() else ():
            self._agent.did(each)

    async def stopped(self, text: str) -> str | list[str]:
        """What the agent has to fix, or else the lines for the user."""
        await self.begun()
        self.is_being_checked = True
        try:
            self._agent.stopped(text)
            return await self._next_prompt() or self._given_up or self._running.result()
        except asyncio.CancelledError:
            await self.cancel("The checks were interrupted.")
            raise
        finally:
            self.is_being_checked = False

    async def cancel(self, because: str) -> None:
        self._given_up = self._given_up or [protocol.nothing_verified(because)]
        if not (self._agent.has_open_calls or self._hid_calls()):
            self._idle_since_ns = self._last_call_ns
        await abandon(self._running)

    async def _next_prompt(self) -> str | None:
        """None once the task has ended."""
        prompt = asyncio.create_task(self._agent.prompts.get())
        try:
            await first_of(prompt, self._running)
            return prompt.result() if prompt.done() else None
        finally:
            prompt.cancel()

    async def _run(self) -> list[str]:
        try:
            if (config := await config_for(self._tasks.state, self._project)) is None:
                return []
            spec = TaskSpec(
                prompt=self.prompt,
                project=self._project,
                agents=(self._agent.name,),
                session_id=self._agent.id,
                access="read-write",
                memory=self._is_prompted,  # Only a prompt's hook can pass on what is recalled.
                close_gaps=True,
                timeout=_WEEK,
            )
            guest = Guest(
                check_timeout=config.hooks.timeout,
                hid_calls=self._hid_calls,
                idle_since_ns=lambda: self._idle_since_ns,
                since=self._since,
            )
            request = TaskRequest(spec=spec, agent_objects={0: self._agent}, config=config, guest=guest)
            return lines.about(await self._tasks.run(request, lambda event: None))
        except LongreinError as error:
            return [protocol.nothing_verified(str(error))]

    def _hid_calls(self) -> bool:
        return self._has_background or not (self._tells_of_calls or self.transcript.shows_no_call)
