"""Where the build tools keep their caches, by the user's own settings and never by a project's."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longrein import _process
from longrein._core.tables import table
from longrein._core.text import decode
from longrein.verify._confinement.mounts import real
from longrein.verify._model.facts import ANY_TOOL, CacheQuestion, ToolCaches
from longrein.verify._toolchains.registry import each_language, known
from longrein.verify._toolchains.reports.junit import read_xml
from longrein.verify._toolchains.reports.report_files import parse_yaml

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_COMMON = ToolCaches(ANY_TOOL, ("$HOME/.cache", "$XDG_CACHE_HOME"))


@dataclass(frozen=True)
class Cache:
    tool: str
    folder: Path

    @property
    def kept(self) -> list[Path]:
        """What has to stay read-only in it."""
        return [self.folder / name for own in known().caches if own.tool == self.tool for name in own.kept]


class UserSettings:
    """The user's own settings files. One that a check could have written, or a broken one, is empty."""

    def __init__(self, env: Mapping[str, str], is_the_users: Callable[[Path], bool]) -> None:
        self.env = env
        self.home = Path(env["HOME"])
        self._is_the_users = is_the_users

    def text(self, file: Path) -> str:
        with contextlib.suppress(OSError):
            return decode(file.read_bytes()) if self._is_the_users(file) else ""
        return ""

    def xml(self, file: Path) -> "Element | None":
        return read_xml(file) if self._is_the_users(file) else None

    def yaml(self, file: Path) -> dict[str, Any]:
        with contextlib.suppress(ValueError):
            return table(parse_yaml(text)) if (text := self.text(file)) else {}
        return {}

    def program(self, name: str) -> Path | None:
        return real(Path(found)) if (found := _process.find_program(name, self.env)) else None

    def expanded(self, value: str) -> Path:
        values = {**self.env, "user.home": self.env["HOME"]}
        variable = r"\$\{(?:env\.)?([\w.]+)\}|\$(\w+)"
        return Path(re.sub(variable, lambda found: values.get(found[1] or found[2], found[0]), value.strip()))


def questions_for(files: Iterable[str]) -> list[CacheQuestion]:
    names = {path.rpartition("/")[2] for path in files}
    return [question for question in known().questions if not names.isdisjoint(question.asked_for)]


def in_environment(env: Mapping[str, str]) -> Iterator[Cache]:
    """The default places, and those that a variable names."""
    for own in (_COMMON, *known().caches):
        for place in own.places:
            variable, _, below = place.removeprefix("$").partition("/")
            if env.get(variable):
                yield Cache(own.tool, Path(env[variable], below))
        yield from (Cache(own.tool, Path(folder)) for folder in own.in_options(env))


def in_settings(settings: UserSettings) -> Iterator[Cache]:
    for own in known().caches:
        yield from (Cache(own.tool, settings.expanded(text)) for text in own.in_settings(settings) if text)


def tools_of(argv: Sequence[str], env: Mapping[str, str]) -> set[str]:
    """Those whose caches are worth creating for a command."""
    program, caches = Path(argv[0]).name, [own for own in known().caches if own.tool]
    for facts in each_language():
        if (used := facts.caches_used(program, argv)) is not None:
            return used
    started = {own.tool for own in caches if program in (own.tool, *own.started_by)}
    # A script may start any tool that is installed.
    installed = (own.tool for own in caches if _process.find_program(own.runs_on or own.tool, env))
    return {ANY_TOOL, *(started or installed)}
