"""Which commands of a session are diverted, and keeping them apart from the calls that were judged by a path.

A confined command can turn a file into a link. If it ran beside an edit or a read that had just been allowed,
that call could be led out of the project.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from longrein._core.concurrency import Signal, abandon, settled
from longrein._core.errors import LongreinError
from longrein.agents._access import policy
from longrein.agents._access.policy import Action
from longrein.agents._diversion.relay import CommandRelay, Write, open_relay
from longrein.agents._model.options import LaunchOptions

if TYPE_CHECKING:
    from longrein.agents._diversion.task_shell import TaskShell

Diversion = Literal["check", "unconfined check", "offline"]

_START_GRACE = 1.0  # Some agents have every call of a step approved before they run the first.
_LATE_START = 3.0  # A command for the background may start after its call has ended.
_OTHERS_GRACE = 60.0
_NOT_RUN = 126


@dataclass(eq=False)
class _Expected:
    script: str
    how: Diversion
    call_id: str
    has_come: bool = False
    running: asyncio.Task[int] | None = None
    ended_at: float | None = None
    succeeded: bool = False


class DivertedCommands:
    def __init__(self, options: LaunchOptions, on_bypass: Callable[[str], None]) -> None:
        """`on_bypass` is told of a command that the agent ran without us."""
        self.shell: TaskShell | None = None
        self._options = options
        self._on_bypass = on_bypass
        self._was_bypassed = False
        self._relay: CommandRelay | None = None
        self._expected: list[_Expected] = []
        self._others: dict[str, Action] = {}
        """The calls that were allowed to the agent itself, and have not ended."""
        self._running: set[asyncio.Task[int]] = set()
        self._changed = Signal()

    @contextlib.asynccontextmanager
    async def relayed(
        self, needs_approval: Callable[[Action], bool] | None = None
    ) -> AsyncIterator[CommandRelay | None]:
        """None if this session diverts nothing. `needs_approval` is for an agent that does not ask."""

        async def handle(script: str, cwd: Path, write: Write) -> int | None:
            if needs_approval is None or any(script == each.script for each in self._expected):
                return await self.run_if_expected(script, cwd, write)
            action = Action(kind="command", tool="shell", command=script, cwd=cwd, can_be_diverted=True)
            how = await self.diversion_for(action) if needs_approval(action) else None
            return await self._start(script, cwd, how, write) if how in ("check", "offline") else None

        if not self._options.diverts_commands:
            yield None
            return
        async with open_relay(self._options.state, handle) as self._relay:
            try:
                yield self._relay
            finally:
                self._relay = None

    async def diversion_for(self, action: Action) -> Diversion | None:
        """For an action that would otherwise need approval."""
        self._forget_ended()
        shell, options = self.shell, self._options
        if not (shell and action.can_be_diverted and action.command) or action.once or self._was_bypassed:
            return None
        parts = policy.beyond_reading(action, options.project) if options.runs_checks else None
        if parts and all([await shell.is_a_check(part.link.words, part.cwd) for part in parts]):
            if await shell.confines():
                return "check"
            return "unconfined check" if shell.may_run_unconfined else None
        return "offline" if options.sandbox and await shell.confines() else None

    def allowed(self, action: Action, how: Diversion | None) -> None:
        if how and action.command and action.call_id:
            self._expected.append(_Expected(action.command, how, action.call_id))
            self._note_change()
        elif action.call_id and not action.harmless and self._options.diverts_commands:
            self._others[action.call_id] = action

    def diverts(self, action: Action) -> bool:
        return any((each.script, each.call_id) == (action.command, action.call_id) for each in self._expected)

    @property
    def is_busy(self) -> bool:
        return any(each.ended_at is None for each in self._expected)

    async def make_way(self) -> None:
        """Wait, before a call's paths are looked at, for the commands that run or are about to."""
        deadline = time.monotonic() + _START_GRACE
        while self.is_busy and (self._has_one_come or time.monotonic() < deadline):
            await settled(self._changed.next(), _START_GRACE)

    def ended(self, call_id: str, *, ok: bool) -> None:
        self._others.pop(call_id, None)
        for each in self._expected:
            if each.call_id == call_id:
                each.ended_at, each.succeeded = time.monotonic(), ok
                if each.running:
                    each.running.cancel()
        self._forget_ended()

    async def end_turn(self) -> None:
        """Nothing may go on changing files while they are being verified."""
        self._others.clear()
        for each in self._expected:
            each.ended_at = each.ended_at or time.monotonic()
        await abandon(*self._running)
        self._forget_ended()

    async def run_if_expected(self, script: str, cwd: Path, write: Write) -> int | None:
        """`script` is a call's id, its command, or that inside the agent's own wrapping."""
        self._forget_ended()
        waiting = [each for each in self._expected if not each.has_come]
        if not waiting or any(script == other.command for other in self._others.values()):
            return None
        inside = [each for each in waiting if each.call_id == script or each.script.strip() in script]
        if not (
            found := max(inside, key=lambda each: (each.ended_at is None, len(each.script)), default=None)
        ):
            if not (due := [each for each in waiting if each.ended_at is None]):
                return None
            # The agent may have altered the command, so what cannot be told from it is confined too.
            return await self._start(script, cwd, "offline" if self._options.sandbox else due[0].how, write)
        found.has_come = True
        self._note_change()
        deadline = time.monotonic() + _OTHERS_GRACE
        while self._others and found.ended_at is None and time.monotonic() < deadline:
            await settled(self._changed.next(), _START_GRACE)
        if self._others or found.ended_at:
            write(b"Not run: it can run neither in the background nor beside other tool calls.\n")
            return _NOT_RUN
        found.running = self._start(found.script, cwd, found.how, write)
        return await found.running

    @property
    def _has_one_come(self) -> bool:
        return any(each.has_come and each.ended_at is None for each in self._expected)

    def _start(self, script: str, cwd: Path, how: Diversion, write: Write) -> asyncio.Task[int]:
        async def run() -> int:
            try:
                if self.shell:
                    return await self.shell.run(script, cwd, offline=how == "offline", write=write)
            except LongreinError as error:
                write(f"longrein could not run this command. {error}\n".encode())
            return _NOT_RUN

        self._running.add(running := asyncio.create_task(run()))
        running.add_done_callback(self._running.discard)
        return running

    def _forget_ended(self) -> None:
        for each in [*self._expected]:
            if each.ended_at and (each.has_come or time.monotonic() - each.ended_at > _LATE_START):
                self._expected.remove(each)
                if each.succeeded and not each.has_come:
                    self._was_bypassed = True
                    self._on_bypass(each.script)
        self._note_change()

    def _note_change(self) -> None:
        if self._relay:
            self._relay.expect(anything=bool(self._expected))
        self._changed.send()
