"""A stand-in for every model provider, with a record of what was asked."""

import dataclasses
import functools
import inspect
import itertools
import json
import re
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from longrein import ai
from longrein.ai._manager import stand_ins
from longrein.ai._model.errors import StrayRequestError


@dataclass(frozen=True)
class FakeReply:
    """The answer to one request. Give one of `text`, `data` and `chunks`."""

    text: str = ""
    _: dataclasses.KW_ONLY
    data: Any = None
    chunks: Sequence[str] = ()
    tool_calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Each a tool's name and its arguments."""
    finish_reason: ai.FinishReason | None = None
    usage: ai.Usage = field(default_factory=ai.Usage)
    id: str | None = None


@dataclass(frozen=True, kw_only=True)
class PromptRecord:
    """What one run asked of a `FakeAI`."""

    assistant: str
    prompt: str
    attachments: Sequence[ai.File]
    provider: str
    model: str | None
    conversation: str | None
    instructions: str | None
    messages: Sequence[ai.Message]
    """All that the run's first request had."""
    _kind: type = field(repr=False)


_Reply = str | FakeReply | Exception
_Factory = Callable[[PromptRecord, ai.Request], _Reply | Awaitable[_Reply]]
_Text = str | re.Pattern[str]
_Match = _Text | Callable[[PromptRecord], object]

_CRITERIA = ("match", "prompt", "assistant", "provider", "model", "conversation", "messages", "attachment")


class FakeAI:
    """Inside its `with` block, it answers every assistant. Tools, stores and validation still run for real.

    Each request takes the next reply; an exception is raised. Or give one function that makes the replies.
    """

    def __init__(self, *replies: _Reply | _Factory) -> None:
        self._queue: deque[_Reply] = deque()
        self._factory: _Factory | None = None
        self._strict = False
        self._records: dict[str, PromptRecord] = {}
        self._call_numbers = itertools.count(1)
        self.reply(*replies)

    def __enter__(self) -> Self:
        stand_ins.append(self._stand_in)
        return self

    def __exit__(self, *exception: object) -> None:
        self.restore()

    def restore(self) -> None:
        """Stop answering, before the block's end."""
        if self._stand_in in stand_ins:
            stand_ins.remove(self._stand_in)

    def reply(self, *replies: _Reply | _Factory) -> Self:
        """Add replies to the queue, or give the function that answers when it is empty."""
        for reply in replies:
            if isinstance(reply, str | FakeReply | Exception):
                self._queue.append(reply)
            elif callable(reply):
                self._factory = reply
            else:
                raise TypeError(f"A reply is text, a FakeReply, an exception or a function; not {reply!r}.")
        return self

    def prevent_stray_requests(self) -> Self:
        """A request that finds no reply fails the test, instead of getting "Fake response"."""
        self._strict = True
        return self

    def prompts(self) -> list[PromptRecord]:
        """One record for each run that reached the model, oldest first."""
        return list(self._records.values())

    def assert_prompted(
        self,
        match: _Match | None = None,
        /,
        *,
        prompt: _Text | None = None,
        assistant: _Text | type | None = None,
        provider: _Text | None = None,
        model: _Text | None = None,
        conversation: _Text | None = None,
        messages: Callable[[Sequence[ai.Message]], object] | None = None,
        attachment: _Text | Callable[[ai.File], object] | None = None,
    ) -> None:
        """By a part of the prompt, a pattern or a predicate, and by fields. One run must match all of them.

        `attachment` is a file's name or media type.
        """
        __tracebackhide__ = True
        wanted = _criteria(locals())
        if not self._matching(wanted):
            raise AssertionError(f"No prompt matches {wanted!r}. There were: {self._texts()}")

    def assert_not_prompted(
        self,
        match: _Match | None = None,
        /,
        *,
        prompt: _Text | None = None,
        assistant: _Text | type | None = None,
        provider: _Text | None = None,
        model: _Text | None = None,
        conversation: _Text | None = None,
        messages: Callable[[Sequence[ai.Message]], object] | None = None,
        attachment: _Text | Callable[[ai.File], object] | None = None,
    ) -> None:
        """The opposite of `assert_prompted`."""
        __tracebackhide__ = True
        wanted = _criteria(locals())
        if found := self._matching(wanted):
            raise AssertionError(f"A prompt matches {wanted!r}: {found[0].prompt!r}")

    def assert_nothing_prompted(self) -> None:
        """No run reached the model."""
        __tracebackhide__ = True
        if self._records:
            raise AssertionError(f"There were prompts: {self._texts()}")

    def _texts(self) -> list[str]:
        return [record.prompt[:200] for record in self._records.values()]

    def _matching(self, wanted: Mapping[str, object]) -> list[PromptRecord]:
        return [record for record in self.prompts() if all(_has(record, *entry) for entry in wanted.items())]

    def _stand_in(self, real: ai.Provider, kind: type) -> ai.Provider:
        return _StandIn(real.name, real.model, real.capabilities, functools.partial(self._complete, kind))

    async def _complete(self, kind: type, request: ai.Request) -> ai.Completion:
        record = self._records.setdefault(request.context.run_id, _record(request, kind))
        reply = await self._next_reply(record, request)
        if isinstance(reply, Exception):
            raise reply
        reply = FakeReply(reply) if isinstance(reply, str) else reply
        chunks = reply.chunks or [reply.text if reply.data is None else _as_json(reply.data)]
        if request.on_text:
            for chunk in chunks:
                request.on_text(chunk)
        calls = [
            ai.ToolCall(id=f"call_{next(self._call_numbers)}", name=name, arguments=arguments)
            for name, arguments in reply.tool_calls
        ]
        return ai.Completion(
            message=ai.Message("assistant", [*map(ai.Text, filter(None, ["".join(chunks)])), *calls]),
            finish_reason=reply.finish_reason or ("tool_calls" if calls else "stop"),
            usage=reply.usage,
            id=reply.id,
            request_id=reply.id,
            raw=reply,
        )

    async def _next_reply(self, record: PromptRecord, request: ai.Request) -> _Reply:
        if self._queue:
            return self._queue.popleft()
        if self._factory:
            made = self._factory(record, request)
            return await made if inspect.isawaitable(made) else made
        if self._strict:
            raise StrayRequestError(f"A stray request: no reply is left for {record.prompt[:200]!r}.")
        return "Fake response"


@dataclass(frozen=True)
class _StandIn:
    """With the real provider's capabilities, so that what it would refuse is refused in a test too."""

    name: str
    model: str | None
    capabilities: ai.Capabilities
    answer: Callable[[ai.Request], Awaitable[ai.Completion]]
    max_retries: int = 0

    async def complete(self, request: ai.Request) -> ai.Completion:
        return await self.answer(request)


def _record(request: ai.Request, kind: type) -> PromptRecord:
    context, last = request.context, request.messages[-1]
    return PromptRecord(
        assistant=context.assistant,
        prompt=last.text,
        attachments=last.files,
        provider=context.provider,
        model=context.model,
        conversation=context.conversation,
        instructions=request.instructions,
        messages=request.messages,
        _kind=kind,
    )


def _criteria(arguments: Mapping[str, object]) -> dict[str, object]:
    return {name: arguments[name] for name in _CRITERIA if arguments[name] is not None}


def _has(record: PromptRecord, name: str, wanted: Any) -> object:
    match name:
        case "match" if callable(wanted):
            return wanted(record)
        case "match" | "prompt":
            return wanted in record.prompt if isinstance(wanted, str) else wanted.search(record.prompt)
        case "messages":
            return wanted(record.messages)
        case "attachment":
            return any(
                wanted(f) if callable(wanted) else _is(f.filename, wanted) or _is(f.media_type, wanted)
                for f in record.attachments
            )
        case "assistant" if isinstance(wanted, type):
            # `ai.Assistant` itself stands for those that have no class of their own.
            return record._kind is wanted if wanted is ai.Assistant else issubclass(record._kind, wanted)
    return _is(getattr(record, name), wanted)


def _is(value: str | None, wanted: object) -> object:
    if isinstance(wanted, re.Pattern):
        return value is not None and wanted.search(value)
    if not isinstance(wanted, str):  # It would never match, so `assert_not_prompted` would pass.
        raise TypeError(f"Match a field by text or a compiled pattern, not by a {type(wanted).__name__}.")
    return value == wanted


def _as_json(data: object) -> str:
    try:
        return json.dumps(data)
    except TypeError:
        from longrein.ai._run.schemas import as_json

        return as_json(data)
