"""What can go wrong in a run, the same for every provider."""

from typing import Literal

from longrein._core.errors import LongreinError, UsageError
from longrein._core.extras import require_extra


class AiError(LongreinError):
    """`cause` and `remedy` are our words. `detail` is the provider's, and may quote a prompt."""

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
    code = "configuration"


class AuthenticationError(AiError):
    code = "authentication"


class RateLimitError(AiError):
    code = "rate-limit"
    retryable = True


class ProviderOverloadedError(AiError):
    code = "provider-overloaded"
    retryable = True


class ProviderConnectionError(AiError):
    """The provider cannot be reached, or its answer broke off."""

    code = "connection"
    retryable = True


class InvalidRequestError(AiError):
    code = "invalid-request"


class RunTimeoutError(AiError):
    code = "timeout"
    retryable = True


class AbortedRequestError(AiError):
    code = "aborted"


class UnsupportedCapabilityError(AiError):
    code = "unsupported-capability"


class StructuredOutputError(AiError):
    code = "structured-output"


class OutputLimitError(AiError):
    """The output limit fell inside a tool call."""

    code = "output-limit"


class ToolExecutionError(AiError):
    code = "tool"


class MaxStepsExceededError(AiError):
    code = "max-steps"


class ConversationPersistenceError(AiError):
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
