"""What happens in a run. A field marked as content is None unless `include_content` is on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from longrein._core.values import Event
from longrein.ai._model.contract import FinishReason, Usage
from longrein.ai._model.messages import Json


@dataclass(frozen=True, kw_only=True)
class RunEvent(Event):
    """The base of every event of a run."""

    run_id: str


@dataclass(frozen=True, kw_only=True)
class RunStarted(RunEvent):
    """The prompt was accepted."""

    type = "run.started"
    assistant: str
    provider: str
    model: str | None
    attachments: tuple[Mapping[str, str | None], ...]
    """Of each, only its `media_type`, its `filename`, and its `source`: "data" or "url"."""
    prompt: str | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class TextDelta(RunEvent):
    """A piece of the answer. Only a stream gets these, and never a listener."""

    type = "text.delta"
    text: str


@dataclass(frozen=True, kw_only=True)
class ToolStarted(RunEvent):
    """A tool call of the model's is about to run."""

    type = "tool.started"
    id: str
    name: str
    input: Json | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class ToolCompleted(RunEvent):
    """A tool call has ended, well or not."""

    type = "tool.completed"
    id: str
    name: str
    ok: bool
    seconds: float
    output: str | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class StepCompleted(RunEvent):
    """A request was answered, and the tools that it called have run."""

    type = "step.completed"
    index: int
    finish_reason: FinishReason
    usage: Usage


@dataclass(frozen=True, kw_only=True)
class RetryScheduled(RunEvent):
    """A request failed, and will be sent again after the delay."""

    type = "retry.scheduled"
    attempt: int
    code: str
    message: str
    delay_seconds: float


@dataclass(frozen=True, kw_only=True)
class RunCompleted(RunEvent):
    """The last event of a run that succeeded."""

    type = "run.completed"
    finish_reason: FinishReason
    usage: Usage
    steps: int
    seconds: float
    text: str | None
    """Content."""


@dataclass(frozen=True, kw_only=True)
class RunFailed(RunEvent):
    """The last event of a run that failed. `name` is that of the exception's class."""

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
    """The store returned so many messages."""

    type = "conversation.loaded"
    messages: int


@dataclass(frozen=True, kw_only=True)
class ConversationPersisted(ConversationEvent):
    """The store took this turn's messages."""

    type = "conversation.persisted"
    messages: int


@dataclass(frozen=True, kw_only=True)
class ConversationFailed(ConversationEvent):
    """The store raised an exception."""

    type = "conversation.failed"
    operation: Literal["load", "append"]
