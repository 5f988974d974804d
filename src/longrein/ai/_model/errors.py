"""What can go wrong in a run, the same for every provider."""

from typing import Literal

from longrein._core.errors import LongreinError, UsageError
from longrein._core.imports.extras import require_extra


class AiError(LongreinError):
    """The base of every failure of a run.

    `cause` and `remedy` are our words. `detail` is the provider's, and may quote a prompt.
    """

    code = "provider"
    retryable = False

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        *,
        detail: str | None = None,
        status: int | None = None,
        retry_after: float | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(cause, remedy)
        self.detail = detail
        self.status = status
        self.retry_after = retry_after
        self.request_id = request_id
        self.provider: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (self.cause, self.detail and f"({self.detail})", self.remedy)))


class ConfigurationError(AiError):
    """A key, a model, a store or an option is missing or wrong."""

    code = "configuration"


class AuthenticationError(AiError):
    """The provider refused the key."""

    code = "authentication"


class RateLimitError(AiError):
    """The provider is limiting requests, or the account's credit has run out."""

    code = "rate-limit"
    retryable = True


class ProviderOverloadedError(AiError):
    """The provider failed, or is overloaded."""

    code = "provider-overloaded"
    retryable = True


class ProviderConnectionError(AiError):
    """The provider cannot be reached, or its answer broke off."""

    code = "connection"
    retryable = True


class InvalidRequestError(AiError):
    """The input is wrong, by our checks or the provider's."""

    code = "invalid-request"


class RunTimeoutError(AiError):
    """The run, or one request, took too long."""

    code = "timeout"
    retryable = True


class AbortedRequestError(AiError):
    """The stream was aborted or left before its run ended."""

    code = "aborted"


class UnsupportedCapabilityError(AiError):
    """The run needs what its provider cannot do."""

    code = "unsupported-capability"


class StructuredOutputError(AiError):
    """The typed answer was refused, cut short or invalid."""

    code = "structured-output"


class OutputLimitError(AiError):
    """The output limit fell inside a tool call."""

    code = "output-limit"


class ToolExecutionError(AiError):
    """A tool failed, with `tool_error_mode="raise"`."""

    code = "tool"


class MaxStepsExceededError(AiError):
    """The model still called tools in the last step allowed."""

    code = "max-steps"


class ConversationPersistenceError(AiError):
    """The store failed in this `operation`."""

    code = "conversation"
    operation: Literal["load", "append"]


class ToolError(Exception):
    """For a tool to raise with words that are meant for the model. No other exception's text reaches it."""


class StrayRequestError(AssertionError):
    """A fake's complaint, which is for the test. It is no failure of the tool that made the request."""


def error_for_status(status: int) -> type[AiError]:
    if status >= 500:
        return ProviderOverloadedError
    kinds = {401: AuthenticationError, 403: AuthenticationError, 408: RunTimeoutError, 429: RateLimitError}
    return kinds.get(status, InvalidRequestError if status >= 400 else AiError)


def require_packages(*modules: str) -> None:
    try:
        require_extra("ai", *modules)
    except UsageError as missing:
        raise ConfigurationError(missing.cause, missing.remedy) from None
