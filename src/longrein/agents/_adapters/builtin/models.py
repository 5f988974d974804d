"""Which model the built-in agent uses, and whose key pays."""

from collections.abc import Mapping
from dataclasses import dataclass

from longrein.agents._model.contract import AgentError

# What each provider's variables start with, in the order in which a default is chosen.
_PROVIDERS = {
    "anthropic": "ANTHROPIC",
    "openai": "OPENAI",
    "gateway": "AI_GATEWAY",
    "compatible": "OPENAI_COMPATIBLE",
    "ollama": "OLLAMA",
}
VARIABLES = (*(f"{start}_*" for start in _PROVIDERS.values()), "AI_DEFAULT_PROVIDER")


@dataclass(frozen=True)
class Model:
    provider: str
    name: str

    def __str__(self) -> str:
        return f"{self.provider}/{self.name}"

    @property
    def self_hosted(self) -> bool:
        return self.provider in ("compatible", "ollama")

    @property
    def key(self) -> str:
        """The variable that holds it."""
        return f"{_PROVIDERS[self.provider]}_API_KEY"

    def billing(self, env: Mapping[str, str]) -> str | None:
        return f"API key ({self.key})" if env.get(self.key, "").strip() else None


def names_provider(string: str) -> bool:
    provider, slash, _ = string.partition("/")
    return bool(slash) and provider in _PROVIDERS


def default(env: Mapping[str, str]) -> Model | None:
    """That of the first provider with both a key and a model."""
    preferred = env.get("AI_DEFAULT_PROVIDER", "").strip()
    models = (_configured(name, env) for name in sorted(_PROVIDERS, key=lambda name: name != preferred))
    return next((model for model in models if model.name and model.billing(env)), None)


def settle(string: str | None, env: Mapping[str, str]) -> Model:
    if not string:
        if model := default(env):
            return model
        remedy = "Give --model PROVIDER/MODEL, or set a pair such as ANTHROPIC_API_KEY and ANTHROPIC_MODEL."
        raise AgentError("builtin has no model.", remedy, code="model")
    if not names_provider(string):
        remedy = f"Start it with one of: {', '.join(f'{name}/' for name in _PROVIDERS)}."
        raise AgentError(f"The model {string!r} names no provider.", remedy, code="model")
    provider, _, name = string.partition("/")
    model = Model(provider, name) if name else _configured(provider, env)
    if not model.name:
        remedy = f"Write {provider}/MODEL, or set {_PROVIDERS[provider]}_MODEL."
        raise AgentError(f"No model is set for {provider}.", remedy, code="model")
    if not (model.self_hosted or model.billing(env)):
        raise AgentError(f"builtin has no key for {provider}.", f"Set {model.key}.", code="login")
    return model


def _configured(provider: str, env: Mapping[str, str]) -> Model:
    return Model(provider, env.get(f"{_PROVIDERS[provider]}_MODEL", "").strip())
