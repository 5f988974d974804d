"""The vendors' clients. A connection belongs to the event loop that opened it, so each has a pool."""

import asyncio
import contextlib
import functools
import os
import re
import ssl
from collections.abc import AsyncGenerator
from contextvars import ContextVar
from typing import Any

import httpx2
from pydantic_ai.models import Model

from longrein.ai._model.errors import AiError, ProviderConnectionError, error_for_status
from longrein.ai._providers.loader import Endpoint

_MODELS_KEPT = 64
_ID_HEADERS = ("x-request-id", "request-id", "anthropic-request-id")
_WITHOUT_NATIVE_OUTPUT = re.compile(r"claude-(?:3|(?:sonnet|opus)-4(?:-0|-2025|$))")
# The SDKs need these, and none tells of an account.
_PROTOCOL_HEADERS = ("accept", "content-type", "user-agent", "anthropic-version")
# The run's own timeout ends a slow answer.
_TIMEOUT = httpx2.Timeout(None, connect=10)

answered_by: ContextVar[list[str]] = ContextVar("answered_by")
"""Gets the request id of each response in this context."""


class _ClientPool:
    def __init__(self) -> None:
        limits = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)
        hooks = {"response": [_note_request_id]}
        self.http = httpx2.AsyncClient(
            verify=_certificates(), timeout=_TIMEOUT, limits=limits, event_hooks=hooks
        )
        self.model_at = functools.lru_cache(_MODELS_KEPT)(functools.partial(_make_model, self.http))
        self.lifetime = self._lifetime()

    async def _lifetime(self) -> AsyncGenerator[None, None]:
        """A loop closes its generators when it ends, and that is the only notice it gives."""
        loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            _pools.pop(loop, None)
            await self.http.aclose()


_pools: dict[asyncio.AbstractEventLoop, _ClientPool] = {}


async def model_at(endpoint: Endpoint, name: str) -> Model:
    return (await _pool()).model_at(endpoint, name)


async def list_models(endpoint: Endpoint) -> list[dict[str, Any]]:
    headers = httpx2.Headers({"authorization": f"Bearer {endpoint.key}"})
    headers.update(dict(endpoint.headers))
    url = f"{endpoint.address.rstrip('/')}/models"
    try:
        response = await (await _pool()).http.get(url, headers=headers, timeout=30)
    except httpx2.HTTPError as error:
        raise ProviderConnectionError("The list of models did not arrive.", "Check the address.") from error
    status, request_id = response.status_code, request_id_in(response.headers)
    if status != 200:
        cause = f"The list of models was refused with status {status}."
        raise error_for_status(status)(
            cause, "Check the key and the address.", status=status, request_id=request_id
        )
    with contextlib.suppress(ValueError):
        match response.json():
            case {"data": list(models)}:
                return models
    raise AiError("The answer is not a list of models.", "Check the address.", request_id=request_id)


def note_request_ids(model: Model) -> None:
    """For a client that we did not make. The library drops the headers of an answer that is no error.

    No SDK offers its HTTP client in public. If this attribute goes, only the request ids are lost.
    """
    hooks = getattr(getattr(getattr(model, "client", None), "_client", None), "event_hooks", None)
    if hooks is not None and _note_request_id not in hooks["response"]:
        hooks["response"].append(_note_request_id)


def request_id_in(headers: Any) -> str | None:
    return next((headers[name] for name in _ID_HEADERS if name in headers), None)


async def _pool() -> _ClientPool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        for closed in [other for other in list(_pools) if other.is_closed()]:
            _pools.pop(closed, None)
        _pools[loop] = _ClientPool()
        await anext(_pools[loop].lifetime)
    return _pools[loop]


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _note_request_id(response: httpx2.Response) -> None:
    if found := request_id_in(response.headers):
        answered_by.get([]).append(found)


def _headers(endpoint: Endpoint, variable: str, credential: tuple[str, str], omit: object) -> dict[str, Any]:
    """An SDK adds the headers in that variable, whatever the address. Each is overridden or omitted."""
    wanted = {name.lower(): value for name, value in (credential, *endpoint.headers)}
    added = (
        line.partition(":")[0].strip() for line in os.environ.get(variable, "").split("\n") if ":" in line
    )
    overrides = {
        name: wanted.get(name.lower(), omit) for name in added if name.lower() not in _PROTOCOL_HEADERS
    }
    return overrides | dict(endpoint.headers)


def _make_model(http: httpx2.AsyncClient, endpoint: Endpoint, name: str) -> Model:
    key = endpoint.key or "none"  # With no key, the SDK would send the environment's to this address.
    common: dict[str, Any] = {
        "base_url": endpoint.address,
        "http_client": http,
        "max_retries": 0,
        "timeout": _TIMEOUT,
    }
    if endpoint.protocol == "messages":
        from anthropic import AsyncAnthropic, Omit
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        headers = _headers(endpoint, "ANTHROPIC_CUSTOM_HEADERS", ("x-api-key", key), Omit())
        anthropic = AsyncAnthropic(api_key=key, default_headers=headers, **common)
        anthropic.auth_token = None  # Or a token in the environment would go to this address too.
        # The library knows only the models of its day, and takes a newer one for an old one.
        native = not _WITHOUT_NATIVE_OUTPUT.match(name)
        provider = AnthropicProvider(anthropic_client=anthropic)
        return AnthropicModel(name, provider=provider, profile={"supports_json_schema_output": native})

    from openai import AsyncOpenAI, omit
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.vercel import VercelProvider

    from longrein.ai._providers.chat_completions import CompatibleModel

    headers = _headers(endpoint, "OPENAI_CUSTOM_HEADERS", ("authorization", f"Bearer {key}"), omit)
    client = AsyncOpenAI(api_key=key, default_headers=headers, **common)
    client.organization = client.project = None
    if endpoint.protocol == "gateway":
        native_output = OpenAIModelProfile(supports_json_schema_output=True)
        return OpenAIResponsesModel(
            name, provider=VercelProvider(openai_client=client), profile=native_output
        )
    if endpoint.protocol == "chat":
        # Ollama ignores the newer name of the output limit.
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
        return CompatibleModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)
    return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))
