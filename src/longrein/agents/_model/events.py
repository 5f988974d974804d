"""What a session reports. Paths inside the project are relative to it."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from longrein._core.disk.stamps import Stamp, stamp_of, touched_at
from longrein._core.values import Event, Reason, Usage

ActionKind = Literal["read", "edit", "command", "tool"]
Status = Literal["completed", "cancelled", "error"]

_LARGEST_READ = 8 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class SessionStarted(Event):
    """The agent is ready, in a new session or a resumed one."""

    type = "session.started"
    session_id: str
    model: str | None = None
    billing: str | None = None
    """Which login or key pays."""


@dataclass(frozen=True, kw_only=True)
class Notice(Event):
    """Something the user should know, such as a lost history or a gap in an access level."""

    type = "notice"
    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class TextDelta(Event):
    """The next piece of what the agent says."""

    type = "text.delta"
    text: str


@dataclass(frozen=True, kw_only=True)
class ToolStarted(Event):
    """A tool call begins. A `ToolCompleted` with the same `id` always follows."""

    type = "tool.started"
    id: str
    name: str
    summary: str = ""
    input: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ToolCompleted(Event):
    """A tool call has ended. `output` may be shortened."""

    type = "tool.completed"
    id: str
    ok: bool
    output: str = ""


@dataclass(frozen=True, kw_only=True)
class FileChanged(Event):
    """One of the agent's file tools changed this file. What a command changes is not reported."""

    type = "file.changed"
    path: str


@dataclass(frozen=True, kw_only=True)
class EditBegins(Event):
    """A file as it is just before a tool edits it. For a task's own use, like `UsageUpdated`."""

    type = "edit.begins"
    path: str
    stamp: Stamp
    touched_ns: int | None
    content: bytes | None
    """None if it is missing, unreadable or large."""
    is_held_back: bool
    """Whether the edit waited for us. If not, it may have been made already."""

    @classmethod
    def of(cls, file: Path, project: Path, *, is_held_back: bool) -> Self:
        content = None
        with contextlib.suppress(OSError):
            if file.is_file() and file.stat().st_size <= _LARGEST_READ:
                content = file.read_bytes()
        return cls(
            path=str(file.relative_to(project)),
            stamp=stamp_of(file),
            touched_ns=touched_at(file),
            content=content,
            is_held_back=is_held_back,
        )


@dataclass(frozen=True, kw_only=True)
class ApprovalRequested(Event):
    """The agent wants more than its access level gives."""

    type = "approval.requested"
    id: str
    kind: ActionKind
    tool: str
    summary: str
    command: str | None = None
    paths: tuple[str, ...] = ()
    detail: str = ""
    """A tool's arguments, up to 1,000 characters of what an edit writes, or the agent's reason."""
    rule: str | None = None
    """What the answer "always" allows from now on. None where it can be allowed only once."""


@dataclass(frozen=True, kw_only=True)
class ApprovalResolved(Event):
    """An action beyond the level was approved or refused."""

    type = "approval.resolved"
    id: str
    summary: str
    approved: bool
    by: Literal["user", "rule", "level", "nobody"]
    remember: str | None = None
    """The rule, when the answer was "always"."""


@dataclass(frozen=True, kw_only=True)
class QuestionAsked(Event):
    """The agent asks the user something."""

    type = "question.asked"
    question: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RetryScheduled(Event):
    """A model request failed, and the agent will send it again."""

    type = "retry.scheduled"
    attempt: int
    code: str
    message: str
    delay_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class UsageUpdated(Event):
    """What the running turn has spent so far. Each replaces the one before, and may be an estimate."""

    type = "usage.updated"
    usage: Usage


@dataclass(frozen=True, kw_only=True)
class UsageReported(Event):
    """What this turn spent, not the session so far."""

    type = "usage.reported"
    usage: Usage


@dataclass(frozen=True, kw_only=True)
class TurnCompleted(Event):
    """The last event of every turn, however it went."""

    type = "turn.completed"
    status: Status
    text: str
    """The agent's last message."""
    usage: Usage
    refused: tuple[str, ...] = ()
    error: Reason | None = None
