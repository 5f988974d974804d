"""An application's providers, limits and listeners."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from longrein.ai._model.contract import Provider
from longrein.ai._model.errors import ConfigurationError
from longrein.ai._model.events import RunEvent
from longrein.ai._model.stores import ConversationStore
from longrein.ai._providers.vendors import built_in
from longrein.ai._run.callbacks import is_async

Listener = Callable[[RunEvent], object]

_log = logging.getLogger("longrein.ai")


@dataclass(kw_only=True)
class Manager:
    """An application's providers, store, listeners and default options.

    With no arguments it has the built-in providers, which read the environment when they are used.
    """

    providers: Mapping[str, Provider] = field(default_factory=dict)
    """By the name that model strings start with. They are added to the built-in ones, or replace them."""
    default: str | None = None
    """The provider for a run that names none; else $AI_DEFAULT_PROVIDER, else openai."""
    store: ConversationStore | None = None
    listeners: Sequence[Listener] = ()
    max_steps: int = 8
    max_output_tokens: int = 4096
    timeout: float = 60.0
    """Seconds for a whole run, tools included."""
    max_retries: int = 2
    include_raw: bool = False
    include_content: bool = False
    env: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    """What the built-in providers read in place of the environment."""

    def __post_init__(self) -> None:
        self.providers = built_in(self.env) | dict(self.providers)
        self.listeners = tuple(map(_plain, self.listeners))

    def extend(self, name: str, provider: Provider) -> None:
        """Add a provider under the name that model strings will start with, or replace one."""
        self.providers = {**self.providers, name: provider}

    def listen(self, listener: Listener) -> Listener:
        """Also a decorator. A listener is a plain function, and should be quick."""
        self.listeners = (*self.listeners, _plain(listener))
        return listener


@dataclass(frozen=True)
class Target:
    name: str
    provider: Provider
    model: str | None


_application: list[Manager] = []
stand_ins: list[Callable[[Provider, type], Provider]] = []
"""The fakes that are on. The last one answers every run, given its provider and its assistant's class."""


def configure(manager: Manager) -> Manager:
    """Make this the manager of every assistant that is given none."""
    _application[:] = [manager]
    return manager


def application_manager() -> Manager:
    return _application[0] if _application else configure(Manager())


def choose(
    manager: Manager, asker: type, *levels: tuple[str | Provider | None, str | Provider | None]
) -> Target:
    """Each level is a provider and a model, and the first counts most. A model stays with its provider."""
    chosen: str | Provider | None = None
    model: str | None = None
    for provider, named in (_split(manager, *level) for level in levels):
        if chosen is None or provider in (None, chosen):
            chosen, model = chosen or provider, model or named
    default = manager.default or manager.env.get("AI_DEFAULT_PROVIDER", "").strip() or "openai"
    chosen = chosen or default
    if isinstance(chosen, str) and chosen not in manager.providers:
        remedy = (
            f"Name one of {', '.join(manager.providers)}, as in anthropic/MODEL or in AI_DEFAULT_PROVIDER."
        )
        if model and default in manager.providers:  # The slash may be part of the model's own name.
            remedy = f"If that is a model of {default}, write {default}/{chosen}/{model}. {remedy}"
        raise ConfigurationError(f"No provider is called {chosen!r}.", remedy)
    name, found = (chosen, manager.providers[chosen]) if isinstance(chosen, str) else (chosen.name, chosen)
    return Target(name, stand_ins[-1](found, asker) if stand_ins else found, model or found.model)


def tell(listeners: Sequence[Listener], event: RunEvent) -> None:
    for listener in listeners:
        try:
            listener(event)
        except Exception:
            _log.exception("A listener failed on %s.", event.type)


def _plain(listener: Listener) -> Listener:
    if is_async(listener):
        raise ConfigurationError("A listener is async, and would never run.", "Give a plain function.")
    return listener


def _split(
    manager: Manager, provider: str | Provider | None, model: str | Provider | None
) -> tuple[str | Provider | None, str | None]:
    for name, given in (("provider", provider), ("model", model)):
        if not (given is None or isinstance(given, str) or hasattr(given, "complete")):
            cause = f"{name} is a {type(given).__name__}, which is no provider."
            raise ConfigurationError(cause, "Give a string; wrap a pydantic-ai model in ai.PydanticAI.")
    if model is not None and not isinstance(model, str):
        return model, None
    if provider is not None or not model:
        return provider, model or None
    prefix, slash, rest = model.partition("/")
    return (prefix, rest or None) if slash or prefix in manager.providers else (None, model)
