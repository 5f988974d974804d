"""The model layer's exceptions as ours."""

import json
import re
from collections.abc import Mapping

from pydantic_ai import exceptions as theirs

from longrein._core.secrets.redaction import redact
from longrein._core.text import one_line
from longrein.ai._model import errors
from longrein.ai._providers.clients import request_id_in

_REMEDIES: dict[type[errors.AiError], str] = {
    errors.RateLimitError: "Wait, or raise `max_retries` and `timeout`.",
    errors.ProviderOverloadedError: "Try again later.",
    errors.InvalidRequestError: "Check the model's name, the options and the length of the conversation.",
    errors.ProviderConnectionError: "Check the address, the network and any proxy.",
    errors.UnsupportedCapabilityError: "Leave that out, or choose another model.",
}
# For a failure that has no status: in a stream, or before any answer.
_KINDS: tuple[tuple[type[Exception], type[errors.AiError], str], ...] = (
    (theirs.ModelFeatureUnsupportedError, errors.UnsupportedCapabilityError, "cannot do what was asked"),
    (theirs.ModelTimeoutError, errors.RunTimeoutError, "did not answer in time"),
    (theirs.ModelConnectionError, errors.ProviderConnectionError, "cannot be reached, or broke off"),
    (theirs.ModelRateLimitError, errors.RateLimitError, "is limiting requests"),
    (theirs.ModelUnavailableError, errors.ProviderOverloadedError, "is overloaded"),
    (theirs.ModelServerError, errors.ProviderOverloadedError, "failed"),
    (theirs.ModelEmptyResponseError, errors.ProviderConnectionError, "sent an empty answer"),
    (theirs.ModelRequestRejectedError, errors.InvalidRequestError, "refused the request"),
    (theirs.UserError, errors.InvalidRequestError, "cannot be sent this request"),
)


def normalized(
    error: Exception, provider: str, key_variable: str | None, request_id: str | None
) -> errors.AiError:
    while isinstance(error, theirs.FallbackExceptionGroup):
        error = error.exceptions[-1]
    status, headers = getattr(error, "status_code", None), getattr(error, "headers", None) or {}
    if status and status >= 400:
        kind, happened = errors.error_for_status(status), f"answered with status {status}"
    elif type(error) in (ValueError, UnicodeEncodeError, UnicodeDecodeError) and not request_id:
        kind, happened = errors.InvalidRequestError, "cannot be sent this request"
    else:
        found = (entry[1:] for entry in _KINDS if isinstance(error, entry[0]))
        kind, happened = next(found, (errors.AiError, "failed"))
    remedy = (
        f"Check {key_variable or 'the key'}."
        if kind is errors.AuthenticationError
        else _REMEDIES.get(kind, "")
    )
    out_of_credit = isinstance(error, theirs.ModelQuotaExceededError)
    failure = kind(
        f"The provider {provider} {happened}.",
        "Check the account's plan and credit." if out_of_credit else remedy,
        detail=one_line(redact(_words(error)[:4000]), 500),
        status=status,
        retry_after=_retry_after(error, headers),
        request_id=request_id or request_id_in(headers),
    )
    advice = {"true": True, "false": False}.get(headers.get("x-should-retry", "").lower())
    failure.retryable = (failure.retryable if advice is None else advice) and not out_of_credit
    return failure


def _retry_after(error: Exception, headers: Mapping[str, str]) -> float | None:
    """The library reads `retry-after-ms`, whole seconds and dates; some servers send a fraction."""
    known: float | None = getattr(error, "retry_after", None)
    fraction = re.fullmatch(r"[0-9]{1,9}\.[0-9]+", headers.get("retry-after", ""))
    return float(fraction[0]) if known is None and fraction else known


def _words(error: Exception) -> str:
    body = getattr(error, "body", None)
    while isinstance(body, Mapping) and (inner := body.get("error") or body.get("message")):
        body = inner
    return body if isinstance(body, str) else json.dumps(body, default=str) if body else str(error)
