"""Each provider's settings. All of them make a pydantic-ai model, which one adapter drives."""

import functools
import os
import re
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from longrein.ai._model.contract import Capabilities, Completion, Provider, Request
from longrein.ai._model.errors import ConfigurationError
from longrein.ai._providers.loader import Endpoint, load

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_IMAGES_AND_PDF = ("image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf")
_SAMPLING = frozenset({"temperature", "top_p", "top_k"})


class _Vendor:
    """What is not given is read from the environment, each time that it is needed."""

    name: str
    _variables: ClassVar[str]
    _protocol: ClassVar[str]
    _address: ClassVar[str | None]
    _needs_key: ClassVar[bool] = True
    _media_types: ClassVar[Sequence[str]] = ()

    def __init__(
        self,
        model: str | None = None,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        media_types: Sequence[str] | None = None,
        max_retries: int | None = None,
        timeout: float | None = None,
    ) -> None:
        """`timeout` is for one request. `media_types` take the place of those that it declares by default."""
        self._given = {"MODEL": model, "API_KEY": api_key, "BASE_URL": base_url}
        self._headers = dict(headers or {})
        self._timeout = timeout
        self._env: Mapping[str, str] = os.environ
        self.max_retries = max_retries
        self.capabilities = _capabilities(self._media_types if media_types is None else media_types)

    @classmethod
    def _reading(cls, env: Mapping[str, str]) -> Self:
        """With all of its settings from a manager's `env`."""
        vendor = cls()
        vendor._env = env
        return vendor

    @property
    def model(self) -> str | None:
        return self._setting("MODEL")

    async def complete(self, request: Request, /) -> Completion:
        if not (model := request.context.model):
            remedy = f'Name one, as in "{request.context.provider}/MODEL", or set {self._variables}_MODEL.'
            raise ConfigurationError(f"No model is set for {request.context.provider}.", remedy)
        endpoint = self._endpoint()
        await load(endpoint.protocol)
        from longrein.ai._providers import adapter, clients

        return await adapter.complete(
            await clients.model_at(endpoint, model),
            request,
            self._settings(request, endpoint),
            timeout=self._timeout,
            key_variable=f"{self._variables}_API_KEY",
        )

    def _settings(self, request: Request, endpoint: Endpoint) -> dict[str, Any]:
        return {}

    def _more_headers(self) -> Mapping[str, str | None]:
        return {}

    def _ambient(self, suffix: str) -> str:
        """What belongs to the environment's account is not sent to an address that the code gives."""
        return "" if self._given["BASE_URL"] else self._env.get(f"{self._variables}_{suffix}", "")

    def _setting(self, suffix: str) -> str | None:
        return (self._given[suffix] or self._env.get(f"{self._variables}_{suffix}", "")).strip() or None

    def _endpoint(self) -> Endpoint:
        key, address = self._setting("API_KEY"), self._setting("BASE_URL") or self._address
        if not key and self._needs_key:
            raise ConfigurationError(
                f"There is no key for {self.name}.", f"Set {self._variables}_API_KEY, or pass api_key."
            )
        headers = (*self._more_headers().items(), *self._headers.items())
        return _checked_endpoint(
            self.name, self._variables, self._protocol, key, address, self._ambient("CUSTOM_HEADERS"), headers
        )


@functools.lru_cache(64)
def _checked_endpoint(
    vendor: str,
    variables: str,
    protocol: str,
    key: str | None,
    address: str | None,
    header_lines: str,
    headers: tuple[tuple[str, str | None], ...],
) -> Endpoint:
    if key and not re.fullmatch(r"[ -~]+", key):
        cause = f"The key for {vendor} has characters that no key has."
        raise ConfigurationError(cause, f"Copy it into {variables}_API_KEY again.")
    if not (address and re.fullmatch(r"https?://\S+", address)):
        remedy = f"Set {variables}_BASE_URL or pass base_url, starting with http:// or https://."
        raise ConfigurationError(f"There is no address for {vendor}.", remedy)
    given = (*(line.partition(":")[::2] for line in header_lines.split("\n")), *headers)
    by_name = {name.strip().lower(): (name.strip(), value.strip()) for name, value in given if value}
    if not all(re.fullmatch(r"[!-9;-~]+:[\t -~]*", ":".join(header)) for header in by_name.values()):
        cause = f"A header for {vendor} has characters that cannot be sent."
        raise ConfigurationError(cause, f"Check `headers` and {variables}_CUSTOM_HEADERS.")
    return Endpoint(protocol, address, key, tuple(by_name.values()))


class OpenAI(_Vendor):
    """OpenAI's Responses API. OpenAI is asked not to store anything, unless `store` is on."""

    name, _variables, _protocol, _address = "openai", "OPENAI", "responses", "https://api.openai.com/v1"
    _media_types = _IMAGES_AND_PDF

    def __init__(
        self,
        model: str | None = None,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        media_types: Sequence[str] | None = None,
        max_retries: int | None = None,
        timeout: float | None = None,
        store: bool = False,
        organization: str | None = None,
        project: str | None = None,
    ) -> None:
        super().__init__(
            model,
            api_key=api_key,
            base_url=base_url,
            headers=headers,
            media_types=media_types,
            max_retries=max_retries,
            timeout=timeout,
        )
        self._store, self._organization, self._project = store, organization, project

    def _settings(self, request: Request, endpoint: Endpoint) -> dict[str, Any]:
        return {"openai_store": self._store}

    def _more_headers(self) -> Mapping[str, str | None]:
        return {
            "OpenAI-Organization": self._organization or self._ambient("ORG_ID"),
            "OpenAI-Project": self._project or self._ambient("PROJECT_ID"),
        }


class Anthropic(_Vendor):
    """Anthropic's Messages API."""

    name, _variables, _protocol, _address = "anthropic", "ANTHROPIC", "messages", "https://api.anthropic.com"
    _media_types = (*_IMAGES_AND_PDF, "text/plain")

    def _settings(self, request: Request, endpoint: Endpoint) -> dict[str, Any]:
        """Later versions of the API take no sampling settings."""
        samples = request.temperature is not None or not _SAMPLING.isdisjoint(request.options)
        if not samples or any(name.lower() == "anthropic-version" for name, _ in endpoint.headers):
            return {}
        return {"extra_headers": {"anthropic-version": "2023-06-01"}}


class Gateway(_Vendor):
    """Vercel's AI Gateway, whose models are named `vendor/model`."""

    name, _variables, _protocol = "gateway", "AI_GATEWAY", "gateway"
    _address = "https://ai-gateway.vercel.sh/v1"

    def __init__(
        self,
        model: str | None = None,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        media_types: Sequence[str] | None = None,
        max_retries: int | None = None,
        timeout: float | None = None,
        team: str | None = None,
        metadata_refresh: float = 300.0,
    ) -> None:
        super().__init__(
            model,
            api_key=api_key,
            base_url=base_url,
            headers=headers,
            media_types=media_types,
            max_retries=max_retries,
            timeout=timeout,
        )
        self._team, self._refresh = team, metadata_refresh
        self._listed: tuple[float, list[dict[str, Any]]] | None = None

    async def models(self) -> list[dict[str, Any]]:
        """What the gateway says of each model. Asked for again after `metadata_refresh` seconds."""
        if self._listed is None or time.monotonic() - self._listed[0] >= self._refresh:
            endpoint = self._endpoint()
            await load(endpoint.protocol)
            from longrein.ai._providers import clients

            self._listed = time.monotonic(), await clients.list_models(endpoint)
        return self._listed[1]

    def _settings(self, request: Request, endpoint: Endpoint) -> dict[str, Any]:
        return {"openai_store": False}

    def _more_headers(self) -> Mapping[str, str | None]:
        return {"x-vercel-ai-gateway-team": self._team}


class OpenAICompatible(_Vendor):
    """Any server with OpenAI's Chat Completions, such as Ollama, llama.cpp or vLLM."""

    name, _variables, _protocol, _needs_key = "compatible", "OPENAI_COMPATIBLE", "chat", False
    _address: ClassVar[str | None] = None


class _Ollama(OpenAICompatible):
    name, _variables, _address = "ollama", "OLLAMA", "http://localhost:11434/v1"


class PydanticAI:
    """Any model of pydantic-ai's. Its client and key are yours to set up."""

    def __init__(
        self, model: "Model", *, media_types: Sequence[str] = (), max_retries: int | None = None
    ) -> None:
        self._bridged = model
        self.max_retries = max_retries
        self.capabilities = _capabilities(media_types)

    @property
    def name(self) -> str:
        return self._bridged.system

    @property
    def model(self) -> str:
        return self._bridged.model_name

    async def complete(self, request: Request, /) -> Completion:
        from longrein.ai._providers import adapter, clients

        if request.context.model != self.model:
            raise ConfigurationError(
                f"This provider has only the model {self.model}.", "Make one for each model."
            )
        for model in adapter.candidates(self._bridged):
            clients.note_request_ids(model)
        return await adapter.complete(self._bridged, request, adapter.settings_for(self._bridged))


def built_in(env: Mapping[str, str]) -> dict[str, Provider]:
    """Those that every manager has, by name."""
    return {kind.name: kind._reading(env) for kind in (OpenAI, Anthropic, Gateway, OpenAICompatible, _Ollama)}


def _capabilities(media_types: Sequence[str]) -> Capabilities:
    kinds = (media_types,) if isinstance(media_types, str) else tuple(media_types)
    return Capabilities(streaming=True, tools=True, structured_output=True, media_types=kinds)
