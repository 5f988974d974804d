"""The repository's optional longrein.toml. It can add checks, and cannot grant access."""

import shlex
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from longrein._core.settings_reader import SettingsReader

NAME = "longrein.toml"
KEYS = ("checks", "setup", "teardown", "serial", "copy", "gates")
CHECK_KEYS = ("name", "command", "kind", "path", "replace", "junit", "lcov")

_SHELL_WORDS = {"&&", "||", "|", ";", ">", ">>", "<", "&"}


@dataclass(frozen=True, kw_only=True)
class CustomCheck:
    name: str
    argv: tuple[str, ...]
    kind: Literal["test", "lint"]
    path: str
    replace: bool
    junit: str | None
    lcov: str | None


@dataclass(frozen=True, kw_only=True)
class ProjectFile:
    checks: tuple[CustomCheck, ...] = ()
    setup: tuple[str, ...] = ()
    teardown: tuple[str, ...] = ()
    serial: bool = False
    copy: tuple[str, ...] = ()
    """Ignored files that a worktree needs."""
    gates: tuple[str, ...] | None = None
    """The names of those to run, unless it is all that are found."""


def read_project_file(root: Path) -> bytes | None:
    return (root / NAME).read_bytes() if (root / NAME).is_file() else None


def parse_project_file(data: bytes | None) -> ProjectFile:
    if data is None:
        return ProjectFile()
    reader = SettingsReader(NAME)
    document = reader.parse(data)
    reader.check_keys(document, "", KEYS)
    if not isinstance(entries := document.get("checks", []), list):
        reader.fail("checks is not a list of tables.", "Start each with [[checks]], in double brackets.")
    checks = tuple(
        _check(reader, reader.table(entry, "checks"), number) for number, entry in enumerate(entries, 1)
    )
    if len({check.name for check in checks}) < len(checks):
        reader.fail("two checks have one name.", "Rename one.")
    gates = document.get("gates", True)
    return ProjectFile(
        checks=checks,
        gates=None if gates is True else reader.strings([] if gates is False else gates, "gates"),
        setup=_command(reader, document.get("setup", []), "setup"),
        teardown=_command(reader, document.get("teardown", []), "teardown"),
        serial=reader.flag(document.get("serial", False), "serial"),
        copy=tuple(
            _inside(reader, path, "copy") for path in reader.strings(document.get("copy", []), "copy")
        ),
    )


def _check(reader: SettingsReader, entry: dict[str, Any], number: int) -> CustomCheck:
    key = f"checks[{number}]"
    reader.check_keys(entry, f"{key}.", CHECK_KEYS)
    if not (argv := _command(reader, entry.get("command", []), f"{key}.command")):
        reader.fail(f"{key}.command is missing.", 'Write command = "make test", for instance.')
    replace = reader.flag(entry.get("replace", False), f"{key}.replace")
    # Nothing counts as a test unless it says so: a linter's exit code must not earn `passed`.
    kind = entry.get("kind", "test" if replace or "junit" in entry else "lint")
    if kind not in ("test", "lint"):
        reader.fail(f"{key}.kind is {kind!r}.", 'Choose "test", or "lint" for any other check.')
    reports = {
        name: _inside(reader, entry[name], f"{key}.{name}") for name in ("junit", "lcov") if name in entry
    }
    return CustomCheck(
        name=reader.text(entry.get("name", ""), f"{key}.name") or " ".join(argv),
        argv=argv,
        kind=kind,
        path=_inside(reader, entry.get("path", "."), f"{key}.path"),
        replace=replace,
        junit=reports.get("junit"),
        lcov=reports.get("lcov"),
    )


def _command(reader: SettingsReader, value: object, key: str) -> tuple[str, ...]:
    if not isinstance(value, str):
        return reader.strings(value, key)
    try:
        words = tuple(shlex.split(value))
    except ValueError as error:
        reader.fail(f"{key} cannot be split into words: {error}.", "Give it as a list.")
    if _SHELL_WORDS.intersection(words):
        reader.fail(f"{key} needs a shell, and none is used.", 'Write ["sh", "-c", "…"].')
    return words


def _inside(reader: SettingsReader, value: object, key: str) -> str:
    path = PurePosixPath(reader.text(value, key).replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        reader.fail(f"{key} leads out of the project.", "Give a path inside it.")
    return str(path)
