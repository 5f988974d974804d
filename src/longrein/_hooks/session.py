"""What each hook of one session is answered. A turn lasts from a prompt to the stop that is let through."""

from pathlib import Path

from longrein._core.text import is_from_longrein, shorten
from longrein._hooks import protocol
from longrein._hooks.consent import Consent
from longrein._hooks.events import HookEvent
from longrein._hooks.protocol import Reply
from longrein._hooks.turn import HookedTurn
from longrein._hooks.watched import WatchedAgent
from longrein._tasks.tasks import Tasks

_REASON_LIMIT = 9000  # Claude Code cuts what is longer than 10,000.
_MISSED = "This turn's start was missed, or longrein was ended during it."
_NOT_WATCHED = protocol.nothing_verified(f"{_MISSED} `longrein verify` checks the change.")


class HookedSession:
    def __init__(self, tasks: Tasks, agent: str, session_id: str) -> None:
        self._tasks = tasks
        self._names = agent, session_id
        self._turns: dict[Path, HookedTurn] = {}
        """Several, if the agent moves into a worktree or another project."""
        self._lines: list[str] = []
        self._has_seen_a_prompt = False
        self._awaits_subagents = False

    @property
    def is_busy(self) -> bool:
        return bool(self._turns)

    async def reply(self, event: HookEvent) -> Reply:
        match event.kind:
            case protocol.CALL | protocol.RESULT:
                await self._note_call(event)
            case _ if event.is_a_subagents:  # Its work is a part of the session's turn.
                pass
            case protocol.PROMPT:
                return await self._prompted(event)
            case protocol.STOP:
                return await self._stopped(event)
            case protocol.INTERRUPT:
                await self.interrupt()
        return {}

    async def notice_interrupt(self) -> None:
        if any(turn.transcript.shows_interrupt for turn in self._turns.values()):
            await self.interrupt()

    async def interrupt(self) -> None:
        """The tasks end as cancelled, and the next verdict covers their changes."""
        turns, self._turns, self._awaits_subagents = self._turns, {}, False
        for turn in turns.values():
            await turn.cancel("The turn was interrupted.")

    async def _prompted(self, event: HookEvent) -> Reply:
        if self._turns and self._is_within_the_turn(event):
            return {}
        self._has_seen_a_prompt = True
        await self.interrupt()
        context = await turn.begun() if (turn := self._turn_at(event)) else ""
        return protocol.to_the_model(event.name, context) if context else {}

    def _is_within_the_turn(self, prompt: HookEvent) -> bool:
        """The event also comes for what the user adds meanwhile, for our own findings, and after a tool."""
        is_same_turn = prompt.turn_key and any(turn.key == prompt.turn_key for turn in self._turns.values())
        return bool(is_same_turn or self._awaits_subagents or is_from_longrein(prompt.text))

    async def _note_call(self, event: HookEvent) -> None:
        """A call also begins a turn: another hook may have sent the agent back to work."""
        if event.kind == protocol.CALL and (turn := self._turn_at(event)):
            await turn.begun()
        for turn in self._turns.values():
            turn.see(event)

    async def _stopped(self, event: HookEvent) -> Reply:
        if any(turn.is_being_checked for turn in self._turns.values()):  # Both a plugin and a setting ask.
            return {}
        self._awaits_subagents = event.has_subagents_at_work and self.is_busy
        if self._awaits_subagents:
            return protocol.to_the_user("… the change is verified once the subagents have ended")
        if not self._has_seen_a_prompt and self._may_act_at(event):
            self._lines = [f"{_MISSED} The verdict may not cover all of it." if self._turns else _NOT_WATCHED]
        for project, turn in [*self._turns.items()]:
            outcome = await turn.stopped(event.text)
            if self._turns.get(project) is not turn:  # A new prompt came meanwhile.
                return {}
            if isinstance(outcome, str):
                return protocol.go_on(shorten(outcome.strip(), _REASON_LIMIT, start=0.75))
            del self._turns[project]
            self._lines += outcome
        said, self._lines = self._lines, []
        return protocol.to_the_user(*said)

    def _may_act_at(self, event: HookEvent) -> Path | None:
        return Consent(self._tasks.state).project_at(event.folder)

    def _turn_at(self, event: HookEvent) -> HookedTurn | None:
        if (project := self._may_act_at(event)) and project not in self._turns:
            self._turns[project] = HookedTurn(self._tasks, WatchedAgent(*self._names), project, event)
        return self._turns[project] if project else None
