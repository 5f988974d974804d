"""What a run returns."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from longrein.ai._model.contract import FinishReason, Usage
from longrein.ai._model.messages import Message, ToolCall

_Output = TypeVar("_Output", covariant=True)


@dataclass(frozen=True, kw_only=True)
class ToolExecution:
    """A tool call, and what came of it."""

    call: ToolCall
    output: str
    """As the model got it."""
    is_error: bool
    seconds: float
    exception: Exception | None = None
    """What the tool raised, which the model did not get."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """One request, and the tools that its answer called."""

    id: str | None
    index: int
    text: str
    finish_reason: FinishReason
    usage: Usage
    tool_calls: tuple[ToolCall, ...]
    executions: tuple[ToolExecution, ...]


@dataclass(frozen=True, kw_only=True)
class Reply(Generic[_Output]):
    """The outcome of a run that succeeded."""

    id: str
    """The run's."""
    text: str
    """That of the last step."""
    data: _Output
    """The validated output; None if no type was asked for."""
    provider: str
    model: str | None
    finish_reason: FinishReason
    usage: Usage
    steps: tuple[Step, ...]
    tool_calls: tuple[ToolCall, ...]
    request_ids: tuple[str, ...]
    messages: tuple[Message, ...]
    """This turn, as a store gets it."""
    raw: tuple[Any, ...] | None = field(repr=False)
    """The provider's answer for each step, with `include_raw`."""
