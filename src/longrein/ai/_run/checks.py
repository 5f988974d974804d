"""What is checked before a request, and after its answer."""

from collections.abc import Hashable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from longrein.ai._manager import Target
from longrein.ai._model import errors
from longrein.ai._model.contract import Completion, Request
from longrein.ai._model.messages import Message, ToolCall
from longrein.ai._model.reply import Step

if TYPE_CHECKING:
    from longrein.ai._run.schemas import Output

_RAISE_THE_LIMIT = "Raise `max_output_tokens`."


def output_for(kind: Any) -> "Output | None":
    if kind is None:
        return None
    from longrein.ai._run.schemas import Output, output_of

    return output_of(kind) if isinstance(kind, Hashable) else Output(kind)


def check_messages(given: Sequence[Message]) -> None:
    for message in given:
        if not isinstance(message, Message):
            cause = f"The messages hold a {type(message).__name__}."
            raise errors.InvalidRequestError(cause, "Make each with Message.user, .assistant or .from_dict.")


def check_capabilities(request: Request, target: Target) -> None:
    able = target.provider.capabilities
    for setting, given, possible in (
        ("tools", request.tools, able.tools),
        ("output", request.output_schema, able.structured_output),
    ):
        if given and not possible:
            cause = f"The provider {target.name} does not support `{setting}`."
            raise errors.UnsupportedCapabilityError(cause, "Leave that out, or choose another provider.")
    for kind in {file.media_type for message in request.messages for file in message.files}:
        if not any(fnmatchcase(kind, pattern.lower()) for pattern in able.media_types):
            declared = ", ".join(able.media_types) or "no attachments"
            cause = f"The provider {target.name} does not take {kind}; it takes {declared}."
            raise errors.UnsupportedCapabilityError(
                cause, "If the model does, add it to the provider's `media_types`."
            )


def calls_to_run(completion: Completion, request: Request, max_steps: int) -> Sequence[ToolCall]:
    calls, reason = completion.message.tool_calls, completion.finish_reason
    if reason == "error":
        raise errors.AiError(
            "The provider ended its answer with an error.", "Try again.", request_id=completion.request_id
        )
    if calls and reason == "length":  # What is left of a call may validate, and mean something else.
        cause = (
            f"The output limit of {request.max_output_tokens:,} tokens fell inside a tool call, so none ran."
        )
        raise errors.OutputLimitError(cause, _RAISE_THE_LIMIT, request_id=completion.request_id)
    if reason == "refusal":
        return ()
    if calls and request.context.step >= max_steps:
        cause = f"The model still wanted tools after {max_steps} steps."
        raise errors.MaxStepsExceededError(cause, "Raise `max_steps`, or narrow the task.")
    return calls


def data_of(last: Step, output: "Output") -> Any:
    if last.finish_reason == "refusal":
        cause = "The model answered with a refusal."
        raise errors.StructuredOutputError(cause, "Change the prompt.", detail=last.text or None)
    if last.finish_reason == "length":
        raise errors.StructuredOutputError("The output limit cut the answer short.", _RAISE_THE_LIMIT)
    return output.parse(last.text)
