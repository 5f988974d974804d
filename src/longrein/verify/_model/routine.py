"""What a project's own automation runs, and what a language adds to the reading of it."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Protocol, Self

if TYPE_CHECKING:
    from longrein.verify._model.checkers import Checker, GatePlan
    from longrein.verify._model.contract import Workspace

UNKNOWN = "$UNKNOWN"
"""Stands for what only a run could tell."""


@dataclass(frozen=True, kw_only=True)
class CommitHook:
    """What pre-commit adds to a command."""

    takes: Callable[[str], bool]
    """Whether a changed file sets it off."""
    gets_files: bool
    version: str | None = None
    packages: Sequence[str] = ()
    is_isolated: bool = False
    """It has an environment of its own."""


@dataclass(frozen=True, kw_only=True)
class RoutineStep:
    """One command. It is only ever read: a toolchain or a gate makes its own of what it recognises."""

    words: tuple[str, ...] = ()
    source: str
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    in_ci: bool = True
    """If not, the project only offers it, as a makefile does."""
    may_fail: bool = False
    """Its failure stops nothing."""
    refuses_rewrites: bool = False
    """A file that it changes fails the job."""
    is_run_anyway: bool = False
    """As a part of a module's own build or tests."""
    hook: CommitHook | None = None

    @property
    def program(self) -> str:
        """Without its folder and its version."""
        return re.sub(r"(?<=.)(?:@|==).*", "", self.words[0].rpartition("/")[2]) if self.words else ""

    @property
    def is_known(self) -> bool:
        return not any(re.search(r"\$(?![|)]|$)|`", word) for word in self.words)

    def running(self, *words: str) -> Self:
        return replace(self, words=words)

    def script(self, text: str, *arguments: str, file: str | None = None) -> Self:
        """Shell text, from that file, with words to add to its end."""
        source = self.source
        if file and file not in source.split(" > "):
            source = f"{source} > {file}".removeprefix(" > ")
        return replace(self, words=("sh", "-c", f"{text} {shlex.join(arguments)}".strip()), source=source)


@dataclass(frozen=True, kw_only=True)
class Routine:
    steps: Sequence[RoutineStep] = ()
    pins: Mapping[str, str] = field(default_factory=dict)
    """The versions that commands ask for, by package."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """Files that cannot be read, each with why."""

    def calling(self, recognises: Callable[[RoutineStep], object]) -> list[RoutineStep]:
        """Those of CI. If it has none, those of the first file that offers any."""
        found = [step for step in self.steps if not step.may_fail and recognises(step)]
        return [step for step in found if step.in_ci] or [s for s in found if s.source == found[0].source]


class ProjectFiles(Protocol):
    @property
    def paths(self) -> Collection[str]: ...

    def text(self, path: str) -> str:
        """Empty if there is no such file."""


Follower = Callable[[RoutineStep, ProjectFiles], Iterable[RoutineStep]]
"""The commands that a command comes to."""


class UnreadableError(ValueError):
    def __init__(self, path: str, why: object) -> None:
        super().__init__(str(why))
        self.path = path


@dataclass(frozen=True, kw_only=True)
class Habits:
    """How projects in one language automate their checks."""

    followers: Mapping[str, Follower] = field(default_factory=dict)  # By a pattern for the program.
    offers: Mapping[str, str] = field(default_factory=dict)  # By a file's name: how to have it run the tests.
    hooks: Mapping[str, str] = field(default_factory=dict)  # The command of each pre-commit hook.
    actions: Mapping[str, str] = field(default_factory=dict)  # Likewise for GitHub's, with `{input}`s.
    is_test: Callable[[RoutineStep], object] = lambda step: False
    checkers: Sequence["Checker"] = ()
    # What shows that changed code compiles, even if no test needs it to.
    compiling: "Callable[[Workspace], Iterable[GatePlan]]" = lambda workspace: ()


def launching(*subcommand: str, valued: Collection[str] = (), moving: Collection[str] = ()) -> Follower:
    """For a program that starts another. `valued` are its flags that take a value; `moving` take a folder."""

    def follow(step: RoutineStep, files: ProjectFiles) -> Iterable[RoutineStep]:
        rest = after_flags(step.words[1:], (*valued, *moving))
        if rest[: len(subcommand)] == subcommand:
            inner = after_flags(rest[len(subcommand) :], (*valued, *moving))
            places = values_of(step.words[: len(step.words) - len(inner)], *moving)
            yield replace(step, words=inner, folder=posixpath.normpath(posixpath.join(step.folder, *places)))

    return follow


def after_flags(words: Sequence[str], valued: Collection[str] = ()) -> tuple[str, ...]:
    rest = list(words)
    while rest and rest[0].startswith("-"):
        del rest[: 1 + (rest[0] in valued)]
    return tuple(rest)


def values_of(words: Sequence[str], *flags: str) -> list[str]:
    """What a command gives these flags, after `=` or as the next word."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]
    return [value for flag, value in pairwise(parts) if flag in flags]


def without_flags(
    words: Sequence[str], plain: Collection[str] = (), valued: Collection[str] = ()
) -> list[str]:
    kept, rest = [], iter(words)
    for word in rest:
        if word in valued:
            next(rest, None)
        elif word.partition("=")[0] not in (*plain, *valued):
            kept.append(word)
    return kept
