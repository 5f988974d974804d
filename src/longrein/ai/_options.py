"""What can be set for a run, and what that comes to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from longrein.ai._contract import Provider
from longrein.ai._errors import ConfigurationError
from longrein.ai._manager import Manager, Target
from longrein.ai._messages import Message


class Limits(TypedDict, total=False):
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


class RunOptions(Limits, total=False):
    model: str | Provider | None
    provider: str | Provider | None
    conversation: str | None
    messages: Sequence[Message]
    """Sent after the stored history, for this run alone."""
    context: Any


@dataclass(frozen=True, kw_only=True)
class Settings:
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
_LEAST = {"max_steps": 1, "max_output_tokens": 1, "max_retries": 0, "timeout": 1e-9}


def check_names(given: Mapping[str, object], kind: type) -> None:
    if unknown := given.keys() - kind.__annotations__.keys():
        raise TypeError(f"Unknown argument {min(unknown)!r}. Known: {', '.join(kind.__annotations__)}.")


def settle(manager: Manager, target: Target, *levels: Mapping[str, Any]) -> Settings:
    """The last level counts most."""
    values: dict[str, Any] = {name: getattr(manager, name) for name in _FROM_THE_MANAGER}
    if (retries := getattr(target.provider, "max_retries", None)) is not None:
        values["max_retries"] = retries
    options: dict[str, Any] = {}
    for level in levels:
        for name, value in level.items():
            if value is not None and name in Limits.__annotations__:
                values[name] = value
        if not (given := level.get("provider_options")):
            continue
        if not (isinstance(given, Mapping) and isinstance(given.get(target.name, {}), Mapping)):
            raise ConfigurationError("provider_options is not a mapping.", "Give one, flat or by provider.")
        flat = {key: value for key, value in given.items() if key not in (*manager.providers, target.name)}
        options |= flat | dict(given.get(target.name, {}))
    for name, least in _LEAST.items():
        if not (isinstance(values[name], (int, type(least))) and least <= values[name] < math.inf):
            number = "whole number" if isinstance(least, int) else "number"
            raise ConfigurationError(
                f"{name} is {values[name]!r}.", f"Give a {number} {'above 0' if least else 'from 0'}."
            )
    for name in ("include_raw", "include_content"):
        if not isinstance(values[name], bool):  # "false" from the environment would turn it on.
            raise ConfigurationError(f"{name} is {values[name]!r}.", "Give True or False.")
    if values.get("tool_error_mode", "report") not in ("report", "raise"):
        raise ConfigurationError(
            f"tool_error_mode is {values['tool_error_mode']!r}.", 'Choose "report" or "raise".'
        )
    values["provider_options"] = options
    return Settings(**values)
