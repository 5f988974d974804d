"""The user's config.toml, in the state folder. It is optional."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from longrein._core.errors import UsageError
from longrein._core.text import decode
from longrein.agents import Agent
from longrein.agents._registry import BUILT_IN

_LIMIT = 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Config:
    agents: tuple[Agent, ...] = ()
    pass_env: tuple[str, ...] = ()


def load_config(state: Path) -> Config:
    file = state / "config.toml"
    if not file.is_file():
        return Config()

    import tomllib

    reader = _Reader(file)
    try:
        if file.stat().st_size > _LIMIT:
            reader.fail("it is over 1 MB.", "Is it the right file?")
        document = tomllib.loads(decode(file.read_bytes()))
    except (OSError, tomllib.TOMLDecodeError, RecursionError) as error:
        reader.fail(f"{error}.", "Correct it; strings need quotes.")
    reader.check_keys(document, "", ("agents", "pass_env"))
    named = reader.table(document.get("agents", {}), "agents")
    return Config(
        agents=tuple(reader.agent(name, entry) for name, entry in named.items()),
        pass_env=reader.strings(document.get("pass_env", []), "pass_env"),
    )


class _Reader:
    def __init__(self, file: Path) -> None:
        self._file = file

    def agent(self, name: str, value: object) -> Agent:
        from longrein.agents import AcpAgent

        key = f"agents.{name}"
        if any(agent.name == name for agent in BUILT_IN):
            self.fail(f"{key} has the name of a built-in agent.", "Give it another.")
        entry = self.table(value, key)
        self.check_keys(entry, f"{key}.", ("command", "args", "env"))
        command = entry.get("command", [])
        words = self.strings([command] if isinstance(command, str) else command, f"{key}.command")
        if not words or not words[0].strip():
            self.fail(f"{key}.command is missing.", 'Name the program, as in command = "my-agent".')
        env = self.table(entry.get("env", {}), f"{key}.env")
        return AcpAgent(
            name=name,
            command=words[0],
            args=(*words[1:], *self.strings(entry.get("args", []), f"{key}.args")),
            env={variable: self.text(item, f"{key}.env.{variable}") for variable, item in env.items()},
        )

    def table(self, value: object, key: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            self.fail(f"{key} is not a table.", f"Start it with [{key}].")
        return value

    def strings(self, value: object, key: str) -> tuple[str, ...]:
        if not isinstance(value, list):
            self.fail(f"{key} is not a list.", 'Write it as ["one", "two"].')
        return tuple(self.text(item, key) for item in value)

    def text(self, value: object, key: str) -> str:
        if not isinstance(value, str | int):
            self.fail(f"{key} holds {value!r}, which is not text.", "Put it in quotes.")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def check_keys(self, entry: Mapping[str, object], prefix: str, known: tuple[str, ...]) -> None:
        for key in entry.keys() - known:
            from difflib import get_close_matches

            close = get_close_matches(key.lower(), known, n=1)
            self.fail(
                f"{prefix}{key} is not a setting.",
                f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}.",
            )

    def fail(self, cause: str, remedy: str) -> NoReturn:
        raise UsageError(f"{self._file}: {cause}", remedy, code="config")
