"""The user's config.toml, in the state folder. It is optional."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from longrein._core.settings_reader import SettingsReader

if TYPE_CHECKING:  # `longrein verify` reads the config too, and needs no agent.
    from longrein.agents import Agent

_OF_THE_DAEMON = ("commands", "limits", "notifications", "plugins", "projects", "telegram", "voice")


@dataclass(frozen=True, kw_only=True)
class Config:
    agents: tuple["Agent", ...] = ()
    pass_env: tuple[str, ...] = ()
    confine: Literal["auto", "require", "off"] = "auto"
    memory_sources: tuple[str, ...] = ()
    """Those that are synced besides the usual ones."""


def load_config(state: Path) -> Config:
    file = state / "config.toml"
    if not file.is_file():
        return Config()

    reader = SettingsReader(file)
    return config_from(reader, reader.parse(file.read_bytes()))


def config_from(reader: SettingsReader, document: Mapping[str, Any]) -> Config:
    reader.check_keys(document, "", ("agents", "memory", "pass_env", "verify", *_OF_THE_DAEMON))
    memory = reader.table(document.get("memory", {}), "memory")
    reader.check_keys(memory, "memory.", ("sources",))
    named = reader.table(document.get("agents", {}), "agents")
    verify = reader.table(document.get("verify", {}), "verify")
    reader.check_keys(verify, "verify.", ("confine",))
    if (confine := verify.get("confine", "auto")) not in ("auto", "require", "off"):
        reader.fail(f"verify.confine is {confine!r}.", 'Choose "auto", "require" or "off".')
    return Config(
        agents=tuple(_agent(reader, name, entry) for name, entry in named.items()),
        pass_env=reader.strings(document.get("pass_env", []), "pass_env"),
        confine=confine,
        memory_sources=reader.strings(memory.get("sources", []), "memory.sources"),
    )


def over(config: Config, base: Config) -> Config:
    """What one file leaves at its default comes from the other."""
    return replace(
        base, **{name: value for name, value in vars(config).items() if value != getattr(Config, name)}
    )


def _agent(reader: SettingsReader, name: str, value: object) -> "Agent":
    from longrein.agents import AcpAgent
    from longrein.agents._registry import BUILT_IN

    key = f"agents.{name}"
    if name == "builtin" or any(agent.name == name for agent in BUILT_IN):
        reader.fail(f"{key} has the name of a built-in agent.", "Give it another.")
    entry = reader.table(value, key)
    reader.check_keys(entry, f"{key}.", ("command", "args", "env"))
    command = entry.get("command", [])
    words = reader.strings([command] if isinstance(command, str) else command, f"{key}.command")
    if not words or not words[0].strip():
        reader.fail(f"{key}.command is missing.", 'Name the program, as in command = "my-agent".')
    env = reader.table(entry.get("env", {}), f"{key}.env")
    return AcpAgent(
        name=name,
        command=words[0],
        args=(*words[1:], *reader.strings(entry.get("args", []), f"{key}.args")),
        env={variable: reader.text(item, f"{key}.env.{variable}") for variable, item in env.items()},
    )
