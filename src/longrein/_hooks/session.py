"""What each hook of one session is answered. A turn lasts from a prompt to the stop that is let through."""

import contextlib
from pathlib import Path

from longrein._core.errors import LongreinError
from longrein._core.text import is_from_longrein, listing, shorten
from longrein._hooks import protocol
from longrein._hooks.background import snapshot_of
from longrein._hooks.consent import Consent, checkout_at, worktrees_of
from longrein._hooks.events import HookEvent
from longrein._hooks.protocol import Reply
from longrein._hooks.turn import HookedTurn
from longrein._hooks.watched import WatchedAgent
from longrein._tasks.model.request import EarlierSnapshot
from longrein._tasks.tasks import Tasks

_REASON_LIMIT = 9000  # Claude Code cuts what is longer than 10,000.
_MISSED = "This turn's start was missed, or longrein was ended during it."
_NOT_WATCHED = protocol.nothing_verified(f"{_MISSED} `longrein verify` checks the change.")
_STILL_RUNNING = "… a command still runs in the background. What it changes is verified when it ends"


class HookedSession:
    def __init__(self, tasks: Tasks, agent: str, session_id: str) -> None:
        self._tasks = tasks
        self._names = agent, session_id
        self._turns: dict[Path, HookedTurn] = {}
        """Several, if the agent also works in a worktree or another project."""
        self._unwatched: set[Path] = set()
        """The checkouts that this turn has edited, and that no turn is for."""
        self._known_worktrees: set[Path] = set()
        self._lines: list[str] = []
        self._has_seen_a_prompt = False
        self._awaits_subagents = False
        self._in_background: frozenset[str] = frozenset()
        self._at_last_stop: dict[Path, EarlierSnapshot] = {}
        self._snapshots = contextlib.ExitStack()

    @property
    def is_busy(self) -> bool:
        return bool(self._turns or self._in_background)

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

    async def close(self) -> None:
        with self._snapshots:
            await self.interrupt()

    async def _prompted(self, event: HookEvent) -> Reply:
        if self._turns and self._is_within_the_turn(event):
            return {}
        self._has_seen_a_prompt = True
        await self.interrupt()
        # By the time of a prompt of the user's, the files may have their edits too.
        earlier, self._at_last_stop = self._at_last_stop if event.tells_of_a_commands_end else {}, {}
        for project, snapshot in earlier.items():
            await self._open(project, event, snapshot).begun()
        context = await turn.begun() if (turn := self._turn_at(event.folder, event)) else ""
        return protocol.to_the_model(event.name, context) if context else {}

    def _is_within_the_turn(self, prompt: HookEvent) -> bool:
        """The event also comes for what the user adds meanwhile, for our own findings, and after a tool."""
        is_same_turn = prompt.turn_key and any(turn.key == prompt.turn_key for turn in self._turns.values())
        return bool(is_same_turn or self._awaits_subagents or is_from_longrein(prompt.text))

    async def _note_call(self, event: HookEvent) -> None:
        """A call also begins a turn: another hook may have sent the agent back to work."""
        if event.kind == protocol.CALL:
            for place in (event.folder, *map(str, event.places)):
                if turn := self._turn_at(place, event):
                    await turn.begun()
        else:
            elsewhere = (file for file in event.edited if not any(map(file.is_relative_to, self._turns)))
            self._unwatched.update(filter(None, map(checkout_at, elsewhere)))
        for turn in self._turns.values():
            turn.see(event)

    async def _stopped(self, event: HookEvent) -> Reply:
        if any(turn.is_being_checked for turn in self._turns.values()):  # Both a plugin and a setting ask.
            return {}
        self._awaits_subagents = event.has_subagents_at_work and bool(self._turns)
        if self._awaits_subagents:
            return protocol.to_the_user("… the change is verified once the subagents have ended")
        if not self._has_seen_a_prompt and Consent(self._tasks.state).project_at(event.folder):
            self._lines = [f"{_MISSED} The verdict may not cover all of it." if self._turns else _NOT_WATCHED]
        projects = [*self._turns]
        self._unwatched |= {
            tree for project in projects for tree in self._worktrees(project)
        } - self._known_worktrees
        for project, turn in [*self._turns.items()]:
            outcome = await turn.stopped(event.text)
            if self._turns.get(project) is not turn:  # A new prompt came meanwhile.
                return {}
            if isinstance(outcome, str):
                return protocol.go_on(shorten(outcome.strip(), _REASON_LIMIT, start=0.75))
            del self._turns[project]
            self._unwatched.discard(project)
            self._lines += (line if len(projects) == 1 else f"{line} · in {project.name}" for line in outcome)
        await self._tell_of_the_rest(projects, event.commands_at_work)
        said, self._lines = self._lines, []
        return protocol.to_the_user(*said)

    async def _tell_of_the_rest(self, projects: list[Path], commands: frozenset[str]) -> None:
        if unwatched := listing(sorted(map(str, self._unwatched))):
            self._lines.append(
                f"? what changed in {unwatched} was not verified. `longrein verify` checks it there."
            )
        self._lines += [_STILL_RUNNING] * bool(projects and commands - self._in_background)
        self._unwatched, self._in_background = set(), commands
        self._snapshots.close()
        with contextlib.suppress(LongreinError):
            self._at_last_stop = {p: await snapshot_of(p, self._snapshots) for p in projects if commands}

    def _turn_at(self, place: str, event: HookEvent) -> HookedTurn | None:
        if (project := Consent(self._tasks.state).project_at(place)) is None:
            return None
        return self._turns.get(project) or self._open(project, event, None)

    def _open(self, project: Path, event: HookEvent, since: EarlierSnapshot | None) -> HookedTurn:
        if not self._turns:
            self._known_worktrees = set()
        self._known_worktrees |= self._worktrees(project)
        prompt = next((turn.prompt for turn in self._turns.values()), None)
        self._turns[project] = turn = HookedTurn(
            self._tasks,
            WatchedAgent(*self._names),
            project,
            event,
            prompt=prompt,
            since=since,
            has_background=bool(self._in_background),
        )
        return turn

    def _worktrees(self, project: Path) -> set[Path]:
        """Less those of longrein's own tasks, which have their verdicts."""
        return {
            tree for tree in worktrees_of(project) if not tree.is_relative_to(self._tasks.state.resolve())
        }
