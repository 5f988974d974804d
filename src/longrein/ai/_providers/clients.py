"""The vendors' clients. A connection belongs to the event loop that opened it, so each has a pool."""

import asyncio
import functools
import re
import ssl
from collections.abc import AsyncGenerator
from contextvars import ContextVar
from typing import Any

import httpx2
from pydantic_ai.models import Model

from longrein.ai._errors import ProviderConnectionError, error_for_status
from longrein.ai._providers.loading import Endpoint

_MODELS_KEPT = 64
_ID_HEADERS = ("x-request-id", "request-id", "anthropic-request-id")
_WITHOUT_NATIVE_OUTPUT = re.compile(r"claude-(?:3|(?:sonnet|opus)-4(?:-0|-2025|$))")
# The run's own timeout ends a slow answer.
_TIMEOUT = httpx2.Timeout(None, connect=10)

answered_by: ContextVar[list[str]] = ContextVar("answered_by")
"""Gets the request id of each response in this context."""


class _Pool:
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


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


async def model_at(endpoint: Endpoint, name: str) -> Model:
    return (await _pool()).model_at(endpoint, name)


async def list_models(endpoint: Endpoint) -> list[dict[str, Any]]:
    headers = {"authorization": f"Bearer {endpoint.key}", **dict(endpoint.headers)}
    try:
        response = await (await _pool()).http.get(
            f"{endpoint.address.rstrip('/')}/models", headers=headers, timeout=30
        )
        if (status := response.status_code) != 200:
            raise error_for_status(status)(
                f"The list of models was refused with status {status}.", status=status
            )
        return list(response.json()["data"])
    except (httpx2.HTTPError, ValueError, KeyError) as error:
        raise ProviderConnectionError("The list of models did not arrive.", "Check the address.") from error


def note_request_ids(model: Model) -> None:
    """For a client that we did not make. The library drops the headers of an answer that is no error."""
    hooks = getattr(getattr(getattr(model, "client", None), "_client", None), "event_hooks", None)
    if hooks is not None and _note_request_id not in hooks["response"]:
        hooks["response"].append(_note_request_id)


def request_id_in(headers: Any) -> str | None:
    return next((headers[name] for name in _ID_HEADERS if name in headers), None)


async def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        for closed in [other for other in list(_pools) if other.is_closed()]:
            _pools.pop(closed, None)
        _pools[loop] = _Pool()
        await anext(_pools[loop].lifetime)
    return _pools[loop]


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _note_request_id(response: httpx2.Response) -> None:
    if found := request_id_in(response.headers):
        answered_by.get([]).append(found)


def _adjust(client: Any, endpoint: Endpoint) -> None:
    """What neither SDK has an argument for."""
    client._custom_headers = dict(endpoint.headers)  # To those that it is given, it adds the environment's.
    client._prepare_url = functools.lru_cache(8)(
        client._prepare_url
    )  # Or it parses the URL for each request.


def _make_model(http: httpx2.AsyncClient, endpoint: Endpoint, name: str) -> Model:
    common: dict[str, Any] = {
        "base_url": endpoint.address,
        "http_client": http,
        "max_retries": 0,
        "timeout": _TIMEOUT,
    }
    if endpoint.protocol == "messages":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(api_key=endpoint.key, **common)
        _adjust(anthropic, endpoint)
        anthropic.auth_token = None  # Or a token in the environment would go to this address too.
        # The library knows only the models of its day, and takes a newer one for an old one.
        native = not _WITHOUT_NATIVE_OUTPUT.match(name)
        provider = AnthropicProvider(anthropic_client=anthropic)
        return AnthropicModel(name, provider=provider, profile={"supports_json_schema_output": native})

    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.vercel import VercelProvider

    # With no key, the SDK would send OPENAI_API_KEY to whichever server this is.
    client = AsyncOpenAI(api_key=endpoint.key or "none", **common)
    _adjust(client, endpoint)
    client.organization = client.project = None
    if endpoint.protocol == "gateway":
        native_output = OpenAIModelProfile(supports_json_schema_output=True)
        return OpenAIResponsesModel(
            name, provider=VercelProvider(openai_client=client), profile=native_output
        )
    if endpoint.protocol == "chat":
        # Ollama ignores the newer name of the output limit.
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=False)
        return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)
    return OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=client))
