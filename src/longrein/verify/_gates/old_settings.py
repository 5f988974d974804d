"""The settings of a checker that a change has edited, and so could have silenced it with."""

import configparser
import contextlib
import json
import tomllib
from collections.abc import Mapping

from longrein._core.tables import table
from longrein._core.text import decode
from longrein._git.trees import Entry
from longrein.verify._model.checkers import Checker
from longrein.verify._model.contract import Subject
from longrein.verify._project import layout
from longrein.verify._toolchains.registry import known


async def edited_settings(checker: Checker, subject: Subject) -> Mapping[str, Entry | None]:
    """Each as it was."""
    edited = {}
    for change in (change for change in subject.changes if layout.named(change.path, checker.settings)):
        sides = [await subject.trees.read(entry) if entry else b"" for entry in (change.old, change.new)]
        old, new = (_its_part(change.path, decode(side), checker.name.split()[0]) for side in sides)
        if old != new:
            edited[change.path] = change.old
    return edited


def _its_part(path: str, text: str, tool: str) -> object:
    """Of a file that many tools share, what stands under the name of this one."""
    if not layout.named(path, known().manifests) or tool in path.rpartition("/")[2]:
        return text
    with contextlib.suppress(ValueError, RecursionError, configparser.Error):
        if path.endswith(".toml"):
            return table(tomllib.loads(text), "tool", tool)
        if path.endswith(".json"):
            return {
                key: value for key, value in table(json.loads(text or "{}")).items() if key.startswith(tool)
            }
        (parser := configparser.ConfigParser(interpolation=None, strict=False)).read_string(text)
        return {name: dict(section) for name, section in parser.items() if name.startswith(tool)}
    return text
