"""Chat Completions as other servers than OpenAI's stream it."""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall, ChoiceDeltaToolCallFunction
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


class CompatibleModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _RepairedStream


class _RepairedStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        calls: list[_StreamedCall] = []
        has_failed = False
        async for chunk in super().validate_chunks():
            for choice in (chunk.choices or ())[:1]:
                if has_failed:  # A proxy may close every stream with "stop".
                    choice.finish_reason = None
                has_failed |= str(choice.finish_reason) == "error"
                for piece in (choice.delta.tool_calls if choice.delta else None) or ():
                    _renumber(piece, calls)
            yield chunk


@dataclass(kw_only=True)
class _StreamedCall:
    number: int
    index: int
    """As the server gave it."""
    id: str | None
    name: str | None
    arguments: list[str]


def _renumber(piece: ChoiceDeltaToolCall, calls: list[_StreamedCall]) -> None:
    """Give each call an index of its own. The library joins pieces by index, and Ollama uses 0 for all."""
    function = piece.function or ChoiceDeltaToolCallFunction()
    at_its_index = [call for call in reversed(calls) if call.index == piece.index]
    with_its_id = [call for call in at_its_index if piece.id and call.id == piece.id]
    call = next(iter(with_its_id or at_its_index), None)
    if call is None or _starts_another(piece.id, function, call):
        call = _StreamedCall(
            number=len(calls), index=piece.index, id=piece.id, name=function.name, arguments=[]
        )
        calls.append(call)
    elif function.name == call.name:
        function.name = None  # Or it would be added to the name so far.
    call.arguments.append(function.arguments or "")
    piece.index = call.number
    if any(earlier.id == piece.id for earlier in calls[: call.number]):
        piece.id = None  # The library makes one up.


def _starts_another(call_id: str | None, function: ChoiceDeltaToolCallFunction, last: _StreamedCall) -> bool:
    """A call starts with a name, and has another id, or else follows one that is whole."""
    if not function.name:
        return False
    if call_id and last.id and call_id != last.id:
        return True
    has_same_name = function.name == last.name
    if has_same_name and "{" not in str(function.arguments):
        return False
    try:
        json.loads(so_far := "".join(last.arguments))
    except (ValueError, TypeError, RecursionError):
        return not last.id and last.name not in (None, function.name)
    # One call told twice, or first with a placeholder, must not run twice.
    return not (call_id and has_same_name and so_far in (function.arguments, "{}"))
