"""Our messages as pydantic-ai's, and its answers as ours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pydantic_core
from pydantic_ai import messages as theirs

from longrein.ai._model.contract import Completion, FinishReason, Request, Usage
from longrein.ai._model.messages import File, Json, Message, Part, Reasoning, Text, ToolCall, ToolResult

_PART_DETAILS = ("id", "signature", "provider_name", "provider_details")
_MESSAGE_DETAILS = ("model_name", "provider_name", "provider_response_id")
_FINISH_REASONS: dict[str | None, FinishReason] = {
    "stop": "stop",
    "length": "length",
    "content_filter": "refusal",
    "tool_call": "tool_calls",
    "error": "error",
}
# The vendors' own words, for which the library has none. No such answer's tool calls may run.
_VENDORS_FINISH_REASONS: dict[FinishReason, str] = {
    "error": "error|fail|abort|cancel|insufficient",
    "length": "length|max_",
    "refusal": "filter|guardrail|safety|sensitive",
}
_NO_OUTPUT = "(no output)"


def to_messages(request: Request, *, flags_errors: bool) -> list[theirs.ModelMessage]:
    """Where an API has no flag for a failed tool, the library would wrap our error in one of its own."""
    result: list[theirs.ModelMessage] = []
    for message in request.messages:
        if message.role == "assistant":
            details = _known(message.details, _MESSAGE_DETAILS)
            result.append(theirs.ModelResponse([*_response_parts(message.parts)], **details))
        elif result and isinstance(last := result[-1], theirs.ModelRequest):
            last.parts = [*last.parts, *_request_parts(message, flags_errors)]
        else:
            result.append(
                theirs.ModelRequest(
                    [*_request_parts(message, flags_errors)], instructions=request.instructions or None
                )
            )
    return result


def without_blanks(request: Request) -> Request:
    """For Anthropic, which refuses a block of text that is empty or only white space."""

    def filled(parts: Sequence[Part]) -> Iterator[Part]:
        for part in parts:
            if isinstance(part, ToolResult) and not part.content.strip():
                yield replace(part, content=_NO_OUTPUT)
            elif not isinstance(part, Text) or part.text.strip():
                yield part

    return replace(request, messages=[replace(m, parts=[*filled(m.parts)]) for m in request.messages])


def to_completion(response: theirs.ModelResponse, request_id: str | None, *, include_raw: bool) -> Completion:
    parts = [*_our_parts(response.parts)]
    if refusal := (response.provider_details or {}).get("refusal"):
        parts += [] if any(isinstance(part, Text) for part in parts) else [Text(str(refusal))]
    spent = response.usage
    usage = Usage(
        input_tokens=spent.input_tokens,
        output_tokens=spent.output_tokens,
        cached_input_tokens=spent.cache_read_tokens,
        cache_write_tokens=spent.cache_write_tokens,
        reasoning_tokens=spent.output_reasoning_tokens or spent.details.get("reasoning_tokens"),
    )
    return Completion(
        message=Message("assistant", parts, details=_details(response, _MESSAGE_DETAILS)),
        finish_reason="refusal" if refusal else _finish_reason(response),
        usage=usage if spent.input_tokens or spent.output_tokens else Usage(),
        id=response.provider_response_id,
        request_id=request_id,
        raw=theirs.ModelMessagesTypeAdapter.dump_python([response], mode="json")[0] if include_raw else None,
    )


def _finish_reason(response: theirs.ModelResponse) -> FinishReason:
    said = str((response.provider_details or {}).get("finish_reason")).lower()
    meant = (reason for reason, words in _VENDORS_FINISH_REASONS.items() if re.search(words, said))
    return next(meant, _FINISH_REASONS.get(response.finish_reason, "unknown"))


def _request_parts(message: Message, flags_errors: bool) -> Iterator[theirs.ModelRequestPart]:
    for part in message.parts:
        if isinstance(part, ToolResult):
            yield theirs.ToolReturnPart(
                part.name,
                part.content,
                part.call_id,
                outcome="failed" if part.is_error and flags_errors else "success",
            )
    if message.role == "user":
        content = [_user_content(part) for part in message.parts if isinstance(part, Text | File)]
        yield theirs.UserPromptPart(
            content[0] if len(content) == 1 and isinstance(content[0], str) else content
        )


def _user_content(part: Text | File) -> theirs.UserContent:
    if isinstance(part, Text):
        return part.text
    if part.url is None:
        return theirs.BinaryContent(part.data or b"", media_type=part.media_type, identifier=part.filename)
    kinds = {"image": theirs.ImageUrl, "audio": theirs.AudioUrl, "video": theirs.VideoUrl}
    kind: Any = kinds.get(part.media_type.partition("/")[0], theirs.DocumentUrl)
    made: theirs.UserContent = kind(part.url, media_type=part.media_type, identifier=part.filename)
    return made


def _response_parts(parts: Sequence[Part]) -> Iterator[theirs.ModelResponsePart]:
    for part in parts:
        match part:
            case Text() if part.text:
                yield theirs.TextPart(part.text, **_known(part.details, _PART_DETAILS))
            case Reasoning():
                yield theirs.ThinkingPart(part.text, **_known(part.details, _PART_DETAILS))
            case ToolCall(arguments=arguments):
                given = arguments if isinstance(arguments, str) else dict(arguments)
                yield theirs.ToolCallPart(part.name, given, part.id, **_known(part.details, _PART_DETAILS))


def _our_parts(parts: Sequence[theirs.ModelResponsePart]) -> Iterator[Part]:
    for part in parts:
        details = _details(part, _PART_DETAILS)
        match part:
            case theirs.TextPart() if part.content:
                yield Text(part.content, details=details)
            case theirs.ThinkingPart():
                yield Reasoning(part.content, details=details)
            case theirs.ToolCallPart():
                yield ToolCall(
                    id=part.tool_call_id, name=part.tool_name, arguments=part.args or {}, details=details
                )


def _details(thing: object, names: Sequence[str]) -> Json:
    found = {name: value for name in names if (value := getattr(thing, name, None))}
    if "provider_details" not in found:  # The others are strings.
        return found
    plain: Json = pydantic_core.to_jsonable_python(found, bytes_mode="base64", fallback=str)
    return plain


def _known(details: Json, names: Sequence[str]) -> dict[str, Any]:
    return {name: details[name] for name in names if name in details}
