"""Putting the bot's tables into config.toml, and leaving the rest as the user wrote it."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longrein._config import Config, ProjectSettings, Settings, config_file, parse_settings
from longrein._core.errors import UsageError
from longrein._core.settings_reader import SettingsReader, settings_text
from longrein._core.tables import table
from longrein._core.text import well_formed
from longrein._setup.files import write_private

_TABLES = ("telegram", "projects", "commands")


@dataclass(frozen=True, kw_only=True)
class BotTables:
    token: str = field(repr=False)
    users: Sequence[int]
    projects: Sequence[ProjectSettings]
    commands: Mapping[str, str]


class ConfigFile:
    def __init__(self, state: Path) -> None:
        self.path = config_file(state)

    def tables_to_replace(self) -> list[str]:
        """Raises if what would be kept has an error, so that nobody answers questions in vain."""
        text, document = self._read()
        parse_settings(self.path, _without(text, (*_TABLES, "github", "schedules")).encode(), {}, Config())
        return [name for name in _TABLES if name in document]

    def write(self, tables: BotTables) -> Settings:
        return self._write(_without(self._read()[0], _TABLES), *_render(tables))

    def settings(self) -> Settings:
        return parse_settings(self.path, self._read()[0].encode(), os.environ, Config())

    def add_github(self, names: Sequence[str], new: Sequence[ProjectSettings], token: str | None) -> Settings:
        text, document = self._read()
        github = {**table(document.get("github")), **({"token": token} if token else {})}
        had = self.settings().channels.get("github")
        github["projects"] = [*dict.fromkeys((*(had.projects if had else ()), *names))]
        lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in github.items())
        return self._write(_without(text, ["github"]), *map(_project, new), "\n".join(["[github]", *lines]))

    def _write(self, kept: str, *added: str) -> Settings:
        text = "\n\n".join(filter(None, [kept.rstrip("\n"), *added])) + "\n"
        if text != well_formed(text):
            raise UsageError("A name or a path is not UTF-8, which TOML needs.", "Rename it.")
        settings = parse_settings(self.path, text.encode(), os.environ, Config())
        write_private(self.path, text.encode())
        return settings

    def _read(self) -> tuple[str, Mapping[str, object]]:
        data = self.path.read_bytes() if self.path.exists() else b""
        document = SettingsReader(self.path).parse(data)
        return settings_text(data), document


def _render(tables: BotTables) -> Iterator[str]:
    yield f"[telegram]\nbot_token = {_quoted(tables.token)}\nallowed_users = {list(tables.users)}"
    yield from map(_project, tables.projects)
    if tables.commands:
        yield _table("commands", tables.commands)


def _project(project: ProjectSettings) -> str:
    path = re.sub(r"(?<=\s)\Z", "/", str(project.path))  # Space around a value is dropped on reading.
    return _table(
        f"projects.{_key(project.name)}", {"path": path, "agent": project.agent, "access": project.access}
    )


def _table(header: str, values: Mapping[str, str | None]) -> str:
    lines = (f"{_key(name)} = {_quoted(value)}" for name, value in values.items() if value is not None)
    return "\n".join([f"[{header}]", *lines])


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too, which also wants one for DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _without(text: str, tables: Collection[str]) -> str:
    """A comment goes or stays with the statement below it, but the file's first always stays."""
    kept, comments, table = "", "", None
    for number, (statement, name) in enumerate(_statements(text)):
        if name is None:
            comments += statement
            continue
        table = name if statement.lstrip().startswith("[") else table
        if (table or name) not in tables:
            kept += comments + statement
        elif number == comments.count("\n"):
            kept += comments
        comments = ""
    return kept + comments


def _statements(text: str) -> Iterator[tuple[str, str | None]]:
    """Each header, assignment or comment of valid TOML, with the first part of its key."""
    statement = ""
    for line in text.split("\n"):
        statement += line + "\n"
        try:
            name = next(iter(tomllib.loads(statement)), None)
        except tomllib.TOMLDecodeError:  # The value goes on in the next line.
            continue
        yield statement, name
        statement = ""
