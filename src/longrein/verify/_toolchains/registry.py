"""The toolchains, by their facts. One is loaded only for a tree that has a file of its kind."""

import functools
from collections import ChainMap
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from longrein.verify._model.facts import Facts, NeededProgram
from longrein.verify._toolchains.cargo.facts import CARGO
from longrein.verify._toolchains.cmake.facts import CMAKE
from longrein.verify._toolchains.go.facts import GO
from longrein.verify._toolchains.javascript.facts import JAVASCRIPT
from longrein.verify._toolchains.jvm.facts import GRADLE, MAVEN
from longrein.verify._toolchains.php.facts import PHP
from longrein.verify._toolchains.python.facts import PYTHON
from longrein.verify._toolchains.recipes.facts import JUST, MAKE
from longrein.verify._toolchains.ruby.facts import RUBY
from longrein.verify._toolchains.unsupported import OTHERS

TOOLCHAINS: tuple[Facts, ...] = (PYTHON, JAVASCRIPT, CARGO, GO, MAVEN, GRADLE, CMAKE, RUBY, PHP, MAKE, JUST)


def each_language() -> tuple[Facts, ...]:
    return (*TOOLCHAINS, OTHERS)


def facts_of(toolchain: str) -> Facts:
    return next((facts for facts in TOOLCHAINS if facts.name == toolchain), OTHERS)


def sources_of_others(toolchain: str) -> tuple[str, ...]:
    """The endings of the files that another toolchain builds."""
    return tuple(ending for facts in TOOLCHAINS if facts.name != toolchain for ending in facts.sources)


def known() -> Facts:
    """The lists and tables of all languages together."""
    return _merged(each_language())


def needed_programs(project: Path) -> list[NeededProgram]:
    """A package manager only if the project has its lockfile."""
    locked = {tool: name for name, tool in known().managers.items() if (project / name).exists()}
    remedy = "Install it: this project has a {}."
    return [*known().programs, *(NeededProgram(tool, remedy.format(name)) for tool, name in locked.items())]


@functools.cache
def _merged(languages: tuple[Facts, ...]) -> Facts:
    merged: dict[str, Any] = {}
    for name, empty in vars(Facts()).items():
        values = [getattr(facts, name) for facts in languages]
        if isinstance(empty, tuple):
            merged[name] = tuple(dict.fromkeys(chain(*values)))
        elif isinstance(empty, Mapping):
            merged[name] = dict(ChainMap(*reversed(values)))
    return Facts(**merged)
