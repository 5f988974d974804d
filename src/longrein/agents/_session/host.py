"""The side of a session that an adapter talks to: events out, approvals and answers in."""

import asyncio
import contextlib
import itertools
import os
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from longrein._core.concurrency import call
from longrein._core.errors import UsageError
from longrein._core.text import one_line
from longrein._core.values import Event, Usage
from longrein.agents._access import policy
from longrein.agents._access.paths import resolve, shown
from longrein.agents._diversion.commands import DivertedCommands
from longrein.agents._model.contract import AgentError, Refusal
from longrein.agents._model.events import (
    ActionKind,
    ApprovalRequested,
    ApprovalResolved,
    EditBegins,
    FileChanged,
    Notice,
    QuestionAsked,
    RetryScheduled,
    SessionStarted,
    ToolCompleted,
    UsageUpdated,
)
from longrein.agents._model.options import LaunchOptions
from longrein.agents._session.ledger import LedgerEntry
from longrein.agents._session.log import Log
from longrein.agents._session.turn import Turn

_Asked = TypeVar("_Asked", ApprovalRequested, QuestionAsked)

NOBODY_TO_ASK = "Nobody can answer right now. Use your best judgement, and say what you assumed."
_LONG_DELAY = 60.0  # A shorter one may be the agent's own guess.
_BUSY = "Not now: a command of yours is about to run. Make this call again once that has ended."
_UNCONFINED_CHECKS = "the project's test, build and gate commands, unconfined"
_ASKED_ONCE = f"and from now on, unasked: {_UNCONFINED_CHECKS}"


class SessionHost:
    """The public `Host`, whose docstrings apply, with what the driver and our own adapters need besides."""

    def __init__(self, agent: str, options: LaunchOptions) -> None:
        self.agent = agent
        self.options = options
        self.session_id = options.session_id
        self.resumable = True
        self.logger = Log(options.state, agent)
        for server in options.mcp_servers.values():
            self.logger.hide(server.env)
        self.events: asyncio.Queue[Event] = asyncio.Queue()
        self.turn: Turn | None = None
        self._rules = set(options.allow_rules)
        self._one_person = asyncio.Lock()
        self._request_numbers = itertools.count(1)
        self._why_refused = ""
        self.commands = DivertedCommands(options, self._tell_of_bypass)

    @property
    def cwd(self) -> Path:
        return self.options.folder

    def environment(self, *names: str) -> dict[str, str]:
        self.logger.hide(env := self.options.environment(names))
        return env

    def log(self, text: str) -> None:
        self.logger.write(text)

    def heard(self) -> None:
        if self.turn:
            self.turn.last_heard = time.monotonic()

    def emit(self, event: Event) -> None:
        self.heard()
        if isinstance(event, SessionStarted):
            self.session_id = event.session_id
        elif isinstance(event, ToolCompleted):
            self.commands.ended(event.id, ok=event.ok)
        # Between turns only news of the session counts: a replayed history must not join the next answer.
        if isinstance(event, SessionStarted | Notice) or (self.turn and self.turn.note(event)):
            self.events.put_nowait(event)

    def started(
        self, session_id: str, *, model: str | None = None, billing: str | None = None, resumable: bool = True
    ) -> None:
        self.resumable = resumable
        if (
            not resumable
            and self.session_id
            and LedgerEntry(self.options.state, self.agent, self.session_id).history
        ):
            session_id = self.session_id
        self.log(f"session {session_id} in {self.options.folder}, {self.options.access}")
        self.emit(SessionStarted(session_id=session_id, model=model, billing=billing))

    def notice(self, code: str, message: str) -> None:
        self.emit(Notice(code=code, message=message))

    def spend(self, usage: Usage, *, last: bool = False) -> None:
        if self.turn:
            self.turn.usage += usage
            if self.options.running_usage and not last:
                self.emit(UsageUpdated(usage=self.turn.usage))

    def about_to_edit(self, path: str | os.PathLike[str], *, is_held_back: bool) -> None:
        file = resolve(path, self.cwd)
        if self.options.announces_edits and file.is_relative_to(self.options.project):
            self.emit(EditBegins.of(file, self.options.project, is_held_back=is_held_back))

    def changed(self, path: str | os.PathLike[str]) -> None:
        self.emit(FileChanged(path=self.shown(path)))

    def shown(self, path: str | os.PathLike[str]) -> str:
        """Where a path leads, as the user is told."""
        return shown(resolve(path, self.cwd), self.options.project)

    def retrying(self, error: AgentError, *, attempt: int, delay_seconds: float | None = None) -> None:
        retry = RetryScheduled(
            attempt=attempt, code=error.code, message=error.cause, delay_seconds=delay_seconds
        )
        if self.turn and self.turn.exhausted_by(retry):
            if delay_seconds and delay_seconds >= _LONG_DELAY:
                self.limit_reached(time.time() + delay_seconds)
            self.turn.stop(error)
        else:
            self.emit(retry)

    def limit_reached(self, resets_at: float) -> None:
        if self.turn:
            self.turn.limit_resets_at = max(resets_at, self.turn.limit_resets_at or 0)

    async def permit(
        self,
        kind: ActionKind,
        tool: str,
        *,
        paths: Sequence[str | os.PathLike[str]] = (),
        command: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        detail: str = "",
    ) -> bool:
        if isinstance(paths, str | os.PathLike):
            raise UsageError("paths takes a list of paths.", f"Write [{paths!r}].")
        folder = None if cwd is None else resolve(cwd, self.cwd)
        real = tuple(resolve(path, folder or self.cwd) for path in paths)
        return await self.allows(
            policy.Action(kind=kind, tool=tool, paths=real, command=command, cwd=folder, detail=detail)
        )

    async def allows(self, action: policy.Action, *, readable: Sequence[Path] = ()) -> bool:
        """Every decision is made here: by the policy, or by the user where the policy leaves it open."""
        self._why_refused = ""
        allowed = await self._decide(action, readable)
        for path in action.paths if allowed and action.kind == "edit" else ():
            self.about_to_edit(path, is_held_back=True)
        return allowed

    async def _decide(self, action: policy.Action, readable: Sequence[Path]) -> bool:
        if self.turn is None or self.turn.stopped.done():
            return False
        decision = policy.decide(action, self.options, rules=self._rules, readable=readable)
        how = await self.commands.diversion_for(action) if decision == "ask" else None
        if decision == "allow-by-rule" and self.options.sandbox:  # No rule takes a check out of the sandbox.
            how = "check" if await self.commands.diversion_for(action) == "check" else None
        if self.commands.is_busy and not (how or action.harmless):
            self._why_refused = _BUSY
            return False
        is_granted = decision == "allow" or how in ("check", "offline")
        if allowed := is_granted or await self._settle(action, readable, is_unconfined_check=how is not None):
            self.commands.allowed(action, how)
        return allowed

    def needs_approval(self, action: policy.Action) -> bool:
        return policy.decide(action, self.options, rules=self._rules) == "ask"

    async def _settle(
        self, action: policy.Action, readable: Sequence[Path], *, is_unconfined_check: bool
    ) -> bool:
        """What goes beyond the level: by a rule, or by the user."""
        async with self._attention():
            request = self._request(action)
            decision = policy.decide(action, self.options, rules=self._rules, readable=readable)
            if is_unconfined_check and _UNCONFINED_CHECKS in self._rules:
                decision = "allow-by-rule"
            elif is_unconfined_check and self.options.approve:
                request = replace(request, summary=f"{request.summary}\n{_ASKED_ONCE}", rule=None)
            self.emit(request)
            by: Literal["user", "rule", "level", "nobody"]
            answer: object = decision == "allow-by-rule"
            if decision != "ask":
                by = "rule" if answer else "level"
            elif self.options.approve is None:
                by = "nobody"
            else:
                by, answer = "user", await self._consult(self.options.approve, request)
            approved = answer is True or answer == "always"  # The string "no" is truthy too.
            remember = request.rule if answer == "always" else None
            if is_unconfined_check and approved and by == "user":
                remember = _UNCONFINED_CHECKS
            self._rules.update([remember] if remember else [])
            if isinstance(answer, Refusal) and answer.reason.strip() and self.turn:
                self._why_refused = (
                    f"The user refused to let you {request.summary}, and said: {answer.reason}"
                )
                self.turn.unsaid.append(self._why_refused)
            self.emit(
                ApprovalResolved(
                    id=request.id, summary=request.summary, approved=approved, by=by, remember=remember
                )
            )
            return approved

    def _tell_of_bypass(self, command: str) -> None:
        self.notice(
            "unconfined",
            f"{self.agent} seems to have run `{one_line(command)}` unconfined. From now on it has to ask.",
        )

    def blocked(self, action: policy.Action) -> None:
        """The agent's own sandbox stopped this without asking."""
        request = self._request(action)
        self.emit(ApprovalResolved(id=request.id, summary=request.summary, approved=False, by="level"))

    async def ask(self, question: str, *, choices: Sequence[str] = ()) -> str | None:
        if self.turn is None:
            return None
        async with self._attention():
            asked = QuestionAsked(question=question, choices=tuple(choices))
            self.emit(asked)
            answer = self.options.answer and await self._consult(self.options.answer, asked)
            return str(answer) if answer else None

    @property
    def refusal(self) -> str:
        if why := self._why_refused:
            if self.turn and why in self.turn.unsaid:  # This adapter passes it on.
                self.turn.unsaid.remove(why)
            return why
        allowed = self.options.allowed_tools
        tools = "" if allowed is None else f", with only these tools: {', '.join(allowed)},"
        return (
            f"Refused: this goes beyond the {self.options.access} access{tools} that the user granted. "
            "Do not work around it. Carry on without it, or say what you need."
        )

    def _request(self, action: policy.Action) -> ApprovalRequested:
        project = self.options.project
        return ApprovalRequested(
            id=f"approval-{next(self._request_numbers)}",
            kind=action.kind,
            tool=action.tool,
            summary=policy.describe(action, project),
            command=action.command,
            paths=tuple(shown(path, project) for path in action.paths),
            detail=action.detail,
            rule=policy.rule_for(action, self.options),
        )

    @contextlib.asynccontextmanager
    async def _attention(self) -> AsyncIterator[None]:
        """One matter at a time, with the idle clock paused."""
        assert self.turn
        turn = self.turn
        turn.people_asked += 1
        try:
            async with self._one_person:
                yield
        finally:
            turn.people_asked -= 1
            self.heard()

    async def _consult(self, function: Callable[[_Asked], object], event: _Asked) -> object:
        await self.events.join()  # The person sees what led up to this first.
        try:
            return await call(function, event)
        except Exception as error:
            self.notice("callback-failed", f"Taken as a refusal: your function raised {error!r}.")
            return None
