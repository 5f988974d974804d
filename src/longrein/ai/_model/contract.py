"""What a provider is. It does one step; the loop, retries and validation are written once, above it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Protocol

from longrein.ai._model.messages import Json, Message

FinishReason = Literal["stop", "tool_calls", "length", "refusal", "error", "unknown"]
"""Why the model stopped."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Input includes what was cached, and output includes reasoning. What is unknown is None, never 0."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None

    @property
    def total_tokens(self) -> int | None:
        return None if self.input_tokens is None else self.input_tokens + (self.output_tokens or 0)

    def __add__(self, other: "Usage") -> "Usage":
        pairs = {
            entry.name: (getattr(self, entry.name), getattr(other, entry.name)) for entry in fields(self)
        }
        return Usage(**{name: b if a is None else a + (b or 0) for name, (a, b) in pairs.items()})


@dataclass(frozen=True, kw_only=True)
class RunContext:
    """Given to a store, and to a tool or computed instructions that ask for it."""

    run_id: str
    assistant: str
    provider: str
    model: str | None
    conversation: str | None = None
    step: int = 0
    """From 1; 0 before the first."""
    data: Any = None
    """The run's `context` option, such as the user whom it is for."""
    cancelled: threading.Event = field(default_factory=threading.Event, repr=False)
    """Set when the run is aborted or out of time. Async code is cancelled as well; a thread has to look."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a provider can do. A run that needs more fails before any request."""

    streaming: bool = False
    tools: bool = False
    structured_output: bool = False
    media_types: Sequence[str] = ()
    """Those of the attachments that it takes; `image/*` and `*/*` work."""


@dataclass(frozen=True, kw_only=True)
class ToolDefinition:
    """A tool as the model is told of it, with the JSON schema of its arguments."""

    name: str
    description: str
    schema: Json


@dataclass(frozen=True, kw_only=True)
class Request:
    """One step, as a provider gets it. The model to ask is `context.model`."""

    context: RunContext
    instructions: str | None
    messages: Sequence[Message]
    tools: Sequence[ToolDefinition]
    output_schema: Json | None
    max_output_tokens: int
    temperature: float | None
    options: Mapping[str, Any]
    include_raw: bool
    on_text: Callable[[str], None] | None
    """To be called with each piece of the answer's text as it comes. None if nobody waits for that.

    An empty piece says only that the model is at work, on its reasoning or a tool call.
    """


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A provider's answer to one request."""

    message: Message
    finish_reason: FinishReason
    usage: Usage = field(default_factory=Usage)
    id: str | None = None
    request_id: str | None = None
    raw: Any = field(default=None, repr=False)


class Provider(Protocol):
    """A way to reach models. It may also have a `max_retries`, which takes the place of the manager's."""

    @property
    def name(self) -> str: ...

    @property
    def model(self) -> str | None:
        """The one to use when a run names none."""

    @property
    def capabilities(self) -> Capabilities: ...

    async def complete(self, request: Request, /) -> Completion:
        """One request, with no retry. Raises an `AiError`, also if the answer breaks off."""
