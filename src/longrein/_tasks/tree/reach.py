"""Which files an agent can have changed, going by its tool calls."""

import json
import re
from collections.abc import Iterator

from longrein._core.values import Event, Reason
from longrein.agents import (
    Agent,
    ApprovalRequested,
    ApprovalResolved,
    FileChanged,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
)
from longrein.agents._internal import common_name, only_looks

_EDITS = ("edit", "write")
_WRITES_NOTHING = (
    *("read", "ls", "glob", "grep", "search", "think", "webfetch", "websearch", "imageview", "sleep"),
    *("todowrite", "todo_write", "write_todos", "taskcreate", "taskget", "tasklist", "taskupdate"),
    *("askuserquestion", "ask_user", "ask_user_question", "question", "toolsearch", "update_topic"),
)
_MOVES_BRANCHES = r"\b(?:git|gh|jj)\b"


class Reach:
    """It errs towards the agent: a change that is wrongly left to the user would go unverified."""

    def __init__(self, agent: Agent) -> None:
        self.reported: set[str] = set()
        self._calls: dict[str, ToolStarted] = {}
        self._failed: set[str] = set()
        self._requests: dict[str, ApprovalRequested] = {}
        self._refused: set[str | None] = set()
        self._is_unbounded = False
        self.take_on(agent)

    def take_on(self, agent: Agent) -> None:
        """Only of our own adapters do we know that they report every tool call."""
        self._is_unbounded |= not getattr(agent, "_reports_every_call", False)
        self._refusals_come_late = getattr(agent, "_asks_after_trying", False)
        self._calls_wait_for_us = getattr(agent, "_calls_wait_for_us", False)

    def lift(self) -> None:
        """From now on, whatever changes can be the agent's."""
        self._is_unbounded = True

    def begin_turn(self) -> None:
        self._is_unbounded = self.is_unbounded  # A command may leave a process behind.
        self._calls.clear()
        self._failed.clear()
        self._requests.clear()
        self._refused.clear()

    def see(self, event: Event) -> None:
        match event:
            case FileChanged(path=path):
                self.reported.add(path)
            case ToolStarted() if common_name(event.name) not in _WRITES_NOTHING:
                self._calls[event.id] = event
            case ToolCompleted(ok=False):
                self._failed.add(event.id)
            case ApprovalRequested():
                self._requests[event.id] = event
            case ApprovalResolved(approved=False, by=by) if by != "level" and event.id in self._requests:
                # "level" may be a sandbox that stopped a command halfway.
                self._refused.update(() if self._refusals_come_late else [self._requests[event.id].command])
            case ApprovalResolved(approved=True) if (
                getattr(self._requests.get(event.id), "kind", "") != "read"
            ):
                self.lift()  # Beyond the level, even an edit can start a program, as that of a hook does.
            case TurnCompleted(status="cancelled") | TurnCompleted(error=Reason(code="crashed")) if (
                not self._calls_wait_for_us
            ):
                self.lift()  # Codex tells of a command only a moment after it has started it.

    @property
    def is_unbounded(self) -> bool:
        """Whether it did anything but read, and edit files by name."""
        return self._is_unbounded or any(self._open_ended_calls())

    @property
    def ran_git(self) -> bool:
        """In this turn, and for more than reading."""
        return any(re.search(_MOVES_BRANCHES, call.summary) for call in self._open_ended_calls())

    def named(self, path: str) -> bool:
        """Whether an edit was aimed at this file, or into this submodule."""
        name = path.casefold()  # macOS ignores case.
        if any(f"{reported.casefold()}/".startswith(f"{name}/") for reported in self.reported):
            return True
        # An edit that failed or was cut off reports nothing, and may still have written.
        return any(
            name in f"{call.summary} {json.dumps(call.input, ensure_ascii=False, default=str)}".casefold()
            for call in self._calls.values()
            if common_name(call.name) in _EDITS
            and (call.id in self._failed or call.summary not in self.reported)
        )

    def _open_ended_calls(self) -> Iterator[ToolStarted]:
        for call in self._calls.values():
            name, command = common_name(call.name), call.input.get("command", call.summary)
            if name in ("bash", "execute") and isinstance(command, str):
                was_refused = call.id in self._failed and command in self._refused
                if not (was_refused or only_looks(command)):
                    yield call
            elif name not in _EDITS:
                yield call
