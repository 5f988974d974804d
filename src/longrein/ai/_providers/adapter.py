"""One step on any pydantic-ai model."""

import asyncio
import contextlib
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, cast

from pydantic_ai import direct
from pydantic_ai.messages import ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from longrein.ai._model import errors
from longrein.ai._model.contract import Completion, Request
from longrein.ai._providers import clients, failures, translation
from longrein.ai._run.schemas import open_mappings

_VENDORS: Mapping[str | None, str] = {
    "OpenAIResponsesModel": "openai",
    "OpenAIChatModel": "openai",
    "AnthropicModel": "anthropic",
}


async def complete(
    model: Model,
    request: Request,
    defaults: Mapping[str, Any],
    *,
    timeout: float | None = None,
    key_variable: str | None = None,
) -> Completion:
    provider, api = request.context.provider, _api(model)
    if "AnthropicModel" in map(_api, candidates(model)):
        request = translation.without_blanks(request)
    arguments: dict[str, Any] = {
        "messages": translation.to_messages(request, flags_errors=api == "AnthropicModel"),
        "model_settings": _settings(_VENDORS.get(api), request, defaults),
        "model_request_parameters": _parameters(model, request),
    }
    ids: list[str] = []
    noting, limit = clients.answered_by.set(ids), None if timeout is None else asyncio.timeout(timeout)
    try:
        async with limit or contextlib.nullcontext():
            if request.on_text is None:
                response = await direct.model_request(model, **arguments)
            else:
                async with direct.model_request_stream(model, **arguments) as stream:
                    response = await _relay(stream, request.on_text)
    except Exception as error:
        if limit and limit.expired():
            cause = f"The provider {provider} took over {timeout:g} s."
            raise errors.RunTimeoutError(cause, "Raise the provider's `timeout`.") from None
        raise failures.normalized(error, provider, key_variable, ids[-1] if ids else None) from error
    finally:
        clients.answered_by.reset(noting)
    request_id = ids[-1] if ids else None
    if response.state == "suspended":  # Asking again would only pause, and be paid for, again.
        raise errors.UnsupportedCapabilityError(
            f"The provider {provider} paused its answer, and a paused answer cannot be continued here.",
            "Leave the provider's own tools and its background mode out of `provider_options`.",
            request_id=request_id,
        )
    if _broke_off(model, response, streamed=request.on_text is not None):
        raise errors.ProviderConnectionError(
            f"The answer of {provider} broke off.", "Try again.", request_id=request_id
        )
    return translation.to_completion(response, request_id, include_raw=request.include_raw)


def settings_for(model: Model) -> dict[str, Any]:
    """For a model whose client we did not make: it too must not retry on its own, nor store by default."""
    models = candidates(model)
    wanted = {"max_retries": 0} if all(map(_api, models)) else {}
    for each in models:
        if _api(each) == "OpenAIResponsesModel" and "openai_store" not in (each.settings or {}):
            wanted["openai_store"] = False
    return wanted


def candidates(model: Model) -> list[Model]:
    """The model, or those that it falls back on."""
    if isinstance(inner := _unwrapped(model), FallbackModel):
        return [each for member in inner.models for each in candidates(member)]
    return [model]


async def _relay(stream: StreamedResponse, on_text: Callable[[str], None]) -> ModelResponse:
    async for event in stream:
        if type(event) is PartDeltaEvent and type(event.delta) is TextPartDelta:
            on_text(event.delta.content_delta)
        elif isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
            on_text(event.part.content)
        else:
            on_text("")
    return stream.get()


def _broke_off(model: Model, response: ModelResponse, *, streamed: bool) -> bool:
    """The library returns the text so far without complaint, and for Chat Completions makes up an end."""
    said_why = (
        "finish_reason" in (response.provider_details or {}) or response.finish_reason == "content_filter"
    )
    if response.state != "complete":
        return True
    if said_why or not streamed:
        return False
    models = candidates(model)
    answering = [each for each in models if each.system == response.provider_name] or models
    return "OpenAIChatModel" in map(_api, answering)


def _settings(vendor: str | None, request: Request, defaults: Mapping[str, Any]) -> ModelSettings:
    """The library gets the options that it knows, with or without a prefix; the rest go into the body."""
    settings = {**defaults, "max_tokens": request.max_output_tokens}
    if request.temperature is not None:
        settings["temperature"] = request.temperature
    body = {}
    for name, value in request.options.items():
        known = _setting_names(vendor)
        if f"{vendor}_{name}" in known and (name not in known or isinstance(value, Mapping)):
            settings[f"{vendor}_{name}"] = value
        elif name in known or vendor is None:
            settings[name] = value
        else:
            body[name] = value
    if body:
        settings["extra_body"] = {**settings.get("extra_body", {}), **body}
    return cast(ModelSettings, settings)


def _api(model: Model) -> str | None:
    return _api_of(type(_unwrapped(model)))


def _unwrapped(model: Model) -> Model:
    while isinstance(model, WrapperModel):
        model = model.wrapped
    return model


@functools.cache
def _api_of(kind: type) -> str | None:
    """By name, since importing a class would load its vendor's SDK."""
    return next((base.__name__ for base in kind.__mro__ if base.__name__ in _VENDORS), None)


@functools.cache
def _setting_names(vendor: str | None) -> frozenset[str]:
    names = {"openai": "OpenAIResponsesModelSettings", "anthropic": "AnthropicModelSettings"}
    kind = getattr(sys.modules[f"pydantic_ai.models.{vendor}"], names[vendor]) if vendor else ModelSettings
    return frozenset(kind.__annotations__)


def _parameters(model: Model, request: Request) -> ModelRequestParameters:
    tools = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=dict(tool.schema))
        for tool in request.tools
    ]
    if request.output_schema is None:
        return ModelRequestParameters(function_tools=tools)
    models = candidates(model)
    native = all(each.profile.get("supports_json_schema_output", False) for each in models)
    free_form = next(open_mappings(request.output_schema), None)
    if free_form and native and "AnthropicModel" in map(_api, models):
        raise errors.UnsupportedCapabilityError(
            f"In `output`, {free_form} may have any keys, and this provider would leave it empty.",
            "Make it a list of objects with a key and a value.",
        )
    output = OutputObjectDefinition(
        dict(request.output_schema), name="output", strict=False if free_form else None
    )
    return ModelRequestParameters(
        function_tools=tools, output_mode="native" if native else "prompted", output_object=output
    )
