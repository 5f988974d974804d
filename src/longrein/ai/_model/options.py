"""What can be set for a run, and what that comes to."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from longrein.ai._manager import Manager, Target
from longrein.ai._model.contract import Provider, RunContext
from longrein.ai._model.errors import ConfigurationError
from longrein.ai._model.messages import Message
from longrein.ai._model.stores import ConversationStore
from longrein.ai._run.tools import ToolLike

_T = TypeVar("_T")
_FixedOrComputed: TypeAlias = (
    Callable[[], Awaitable[_T] | _T] | Callable[[RunContext], Awaitable[_T] | _T] | _T
)


class SharedOptions(TypedDict, total=False):
    """For an assistant or for one run. The run's count most, then the assistant's, then the manager's."""

    max_steps: int
    max_output_tokens: int
    timeout: float
    max_retries: int
    temperature: float | None
    tool_error_mode: Literal["report", "raise"]
    include_raw: bool
    include_content: bool
    provider_options: Mapping[str, Any]


class AssistantOptions(SharedOptions, total=False):
    """The keyword arguments of `Assistant`, for a subclass that passes them on."""

    provider: str | Provider | None
    name: str | None
    instructions: _FixedOrComputed[str] | None
    messages: _FixedOrComputed[Sequence[Message]] | None
    tools: _FixedOrComputed[Sequence[ToolLike]] | None
    store: ConversationStore | None
    manager: Manager | None


class RunOptions(SharedOptions, total=False):
    """The keyword arguments of `prompt`, `prompt_sync` and `stream`."""

    model: str | Provider | None
    provider: str | Provider | None
    conversation: str | None
    messages: Sequence[Message]
    """Sent after the stored history, for this run alone."""
    context: Any


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    max_steps: int
    max_output_tokens: int
    timeout: float
    max_retries: int
    include_raw: bool
    include_content: bool
    provider_options: Mapping[str, Any]
    temperature: float | None = None
    tool_error_mode: Literal["report", "raise"] = "report"


_FROM_THE_MANAGER = (
    "max_steps",
    "max_output_tokens",
    "timeout",
    "max_retries",
    "include_raw",
    "include_content",
)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) and _is_number(value)


_VALID: Mapping[str, tuple[Callable[[Any], bool], str]] = {
    "max_steps": (lambda value: _is_whole(value) and value > 0, "a whole number above 0"),
    "max_output_tokens": (lambda value: _is_whole(value) and value > 0, "a whole number above 0"),
    "max_retries": (_is_whole, "a whole number from 0"),
    "timeout": (lambda value: _is_number(value) and value > 0, "a number above 0"),
    "temperature": (_is_number, "a number from 0"),
    # "false" from the environment would turn these on.
    "include_raw": (lambda value: isinstance(value, bool), "True or False"),
    "include_content": (lambda value: isinstance(value, bool), "True or False"),
    "tool_error_mode": (lambda value: value in ("report", "raise"), '"report" or "raise"'),
}


def check_names(given: Mapping[str, object], kind: type) -> None:
    if unknown := given.keys() - kind.__annotations__.keys():
        raise TypeError(f"Unknown argument {min(unknown)!r}. Known: {', '.join(kind.__annotations__)}.")


def settle(manager: Manager, target: Target, *levels: Mapping[str, Any]) -> RunSettings:
    """The last level counts most."""
    values: dict[str, Any] = {name: getattr(manager, name) for name in _FROM_THE_MANAGER}
    if (retries := getattr(target.provider, "max_retries", None)) is not None:
        values["max_retries"] = retries
    provider_options: dict[str, Any] = {}
    for level in levels:
        values |= {name: value for name, value in level.items() if value is not None and name in _VALID}
        if given := level.get("provider_options"):
            provider_options |= _options_for(target.name, given, manager)
    for name, value in values.items():
        is_valid, wanted = _VALID[name]
        if not is_valid(value):
            raise ConfigurationError(f"{name} is {value!r}.", f"Give {wanted}.")
    return RunSettings(**values, provider_options=provider_options)


def _options_for(provider: str, given: object, manager: Manager) -> dict[str, Any]:
    """Those that are given flat, then those under the provider's name."""
    if not (isinstance(given, Mapping) and isinstance(own := given.get(provider, {}), Mapping)):
        raise ConfigurationError("provider_options is not a mapping.", "Give one, flat or by provider.")
    flat = {
        name: value for name, value in given.items() if name != provider and name not in manager.providers
    }
    return flat | dict(own)
