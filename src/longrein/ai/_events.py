"""What happens in a run. A field marked as content is None unless `include_content` is on."""

from dataclasses import dataclass
from typing import Literal

from longrein._core.values import Event
from longrein.ai._contract import FinishReason, Usage
from longrein.ai._messages import Json


@dataclass(frozen=True, kw_only=True)
class RunEvent(Event):
    run_id: str


@dataclass(frozen=True, kw_only=True)
class FileSummary:
    """All that an event ever tells of an attachment."""

    media_type: str
    filename: str | None
    source: Literal["data", "url"]


@dataclass(frozen=True, kw_only=True)
class RunStarted(RunEvent):
    type = "run.started"
    assistant: str
    provider: str
    model: str | None
    attachments: tuple[FileSummary, ...]
    prompt: str | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class TextDelta(RunEvent):
    """Only a stream has these, and never a listener."""

    type = "text.delta"
    text: str


@dataclass(frozen=True, kw_only=True)
class ToolStarted(RunEvent):
    type = "tool.started"
    id: str
    name: str
    input: Json | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class ToolCompleted(RunEvent):
    type = "tool.completed"
    id: str
    name: str
    ok: bool
    seconds: float
    output: str | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class StepCompleted(RunEvent):
    type = "step.completed"
    index: int
    finish_reason: FinishReason
    usage: Usage


@dataclass(frozen=True, kw_only=True)
class RetryScheduled(RunEvent):
    type = "retry.scheduled"
    attempt: int
    code: str
    message: str
    delay_seconds: float


@dataclass(frozen=True, kw_only=True)
class RunCompleted(RunEvent):
    type = "run.completed"
    finish_reason: FinishReason
    usage: Usage
    steps: int
    seconds: float
    text: str | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class RunFailed(RunEvent):
    type = "run.failed"
    name: str
    code: str
    message: str
    retryable: bool


@dataclass(frozen=True, kw_only=True)
class ConversationEvent(RunEvent):
    """Only listeners get these: a stream may go to a browser."""

    conversation: str


@dataclass(frozen=True, kw_only=True)
class ConversationLoaded(ConversationEvent):
    type = "conversation.loaded"
    messages: int


@dataclass(frozen=True, kw_only=True)
class ConversationPersisted(ConversationEvent):
    type = "conversation.persisted"
    messages: int


@dataclass(frozen=True, kw_only=True)
class ConversationFailed(ConversationEvent):
    type = "conversation.failed"
    operation: Literal["load", "append"]
