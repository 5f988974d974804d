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
        return _Stream


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        calls: list[_Call] = []
        async for chunk in super().validate_chunks():
            delta = chunk.choices[0].delta if chunk.choices else None
            for piece in (delta.tool_calls if delta else None) or ():
                _renumber(piece, calls)
            yield chunk


@dataclass(kw_only=True)
class _Call:
    number: int
    index: int
    """As the server gave it."""
    id: str | None
    name: str | None
    arguments: list[str]


def _renumber(piece: ChoiceDeltaToolCall, calls: list[_Call]) -> None:
    """Give each call an index of its own. The library joins pieces by index, and Ollama uses 0 for all."""
    function = piece.function or ChoiceDeltaToolCallFunction()
    at_its_index = [call for call in reversed(calls) if call.index == piece.index]
    call = next((call for call in at_its_index if piece.id and call.id == piece.id), None)
    if call is None and at_its_index and not _starts_another(piece.id, function, at_its_index[0]):
        call = at_its_index[0]
    if call is None:
        call = _Call(number=len(calls), index=piece.index, id=piece.id, name=function.name, arguments=[])
        calls.append(call)
    elif function.name == call.name:
        function.name = None  # Or it would be added to the name so far.
    call.arguments.append(function.arguments or "")
    piece.index = call.number


def _starts_another(call_id: str | None, function: ChoiceDeltaToolCallFunction, last: _Call) -> bool:
    """A call starts with a name, and has another id. Without ids, the last one must be whole."""
    if not function.name:
        return False
    if call_id and last.id:
        return True
    if function.name == last.name and not function.arguments:
        return False
    try:
        json.loads("".join(last.arguments))
    except (ValueError, TypeError, RecursionError):
        return last.name is not None and function.name != last.name
    return True
