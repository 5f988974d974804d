"""What a toolchain says of a linter, a formatter or a type checker."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep

Words = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Complaint:
    path: str
    """As the program printed it."""
    line: int | None
    message: str


@dataclass(frozen=True, kw_only=True)
class CheckerProgram:
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    flags: Sequence[str] = ()
    """To follow its subcommand."""
    remark: str = ""
    """How it differs from the project's."""
    around: Callable[[], AbstractContextManager[object]] = nullcontext
    """What clears up after it."""


@dataclass(frozen=True, kw_only=True)
class Printout:
    text: str
    arguments: Sequence[str]
    folder: str
    workspace: Workspace


Reader = Callable[[Printout], Iterable[Complaint]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Checker:
    name: str
    calls: Callable[[RoutineStep], Sequence[str] | None]
    """If the step starts it, the arguments that the step gives."""
    endings: Words
    """Of the files whose change calls for it."""
    find: Callable[["GatePlan", Workspace], Awaitable[CheckerProgram]]
    """May raise `UnverifiableError`."""
    read: Reader
    """Only what would make it fail."""
    subcommand: Words = ()
    adds: Callable[[Sequence[str]], Sequence[str]] = lambda arguments: ()
    """The flags that have it write nothing, and print what `read` reads."""
    adds_last: Words = ()
    """Likewise, for those that have to follow its arguments."""
    drops: Words = ()
    drops_valued: Words = ()
    rewrites: Callable[[Sequence[str]], bool] = lambda arguments: False
    """Whether it mends what it finds, in place of failing."""
    never_fails_with: Words = ()
    settings: Words = ()
    """Patterns for the names of the files that may silence it."""
    style: Words = ()
    """Likewise for a formatter's, which a change is free to edit."""
    writes: Callable[[Sequence[str]], bool] = lambda arguments: False
    """Whether it cannot be kept from writing, and so has to run in a copy."""
    variables: Words = ()
    """Those of its step that it gets."""
    expands_patterns: bool = False
    takes_files: bool = True
    """From pre-commit."""
    builds: bool = False
    """In the tree, so no two such may run at once."""
    fails_quietly: bool = False
    """Its exit code may be 0 all the same."""
    prints_formatted: Callable[[Sequence[str], str], Sequence[str]] | None = None
    """For a formatter that names no lines: the arguments that print one file as it should be."""


@dataclass(frozen=True, kw_only=True)
class GatePlan:
    checker: Checker
    step: RoutineStep
    arguments: Sequence[str] = ()
    is_listed: bool = True
    """If not, it is no command of the project's, and only shows that the change compiles."""


def called(*start: str) -> Callable[[RoutineStep], Sequence[str] | None]:
    """For a checker that a command starts with these words."""

    def arguments(step: RoutineStep) -> Sequence[str] | None:
        return step.words[len(start) :] if (step.program, *step.words[1 : len(start)]) == start else None

    return arguments


def having(*flags: str) -> Callable[[Sequence[str]], bool]:
    return lambda arguments: any(word.partition("=")[0] in flags for word in arguments)


def lacking(*flags: str) -> Callable[[Sequence[str]], bool]:
    return lambda arguments: not having(*flags)(arguments)


def always(*flags: str) -> Callable[[Sequence[str]], Sequence[str]]:
    return lambda arguments: flags


def matching(*patterns: str) -> Reader:
    """Each has the groups `path`, `line` and `message`, and starts at the start of a line."""

    def read(printout: Printout) -> Iterator[Complaint]:
        for found in (found for one in patterns for found in re.finditer(f"(?m)^{one}", printout.text)):
            line = found.groupdict().get("line")
            yield Complaint(path=found["path"], line=int(line) if line else None, message=found["message"])

    return read


PLACE = r"(?P<path>[^\s:][^:\n]*):(?P<line>\d{1,9})(?::\d+)*"
UNFORMATTED = "It is not formatted."


def read_diff(printout: Printout) -> Iterator[Complaint]:
    """Of a formatter, in the unified form."""
    for part in re.split(r"(?m)^--- .*\n\+\+\+ ", printout.text)[1:]:
        header, _, body = part.partition("\n")
        yield from in_hunks(header.partition("\t")[0].strip(), body)


def in_hunks(path: str, body: str) -> Iterator[Complaint]:
    """One for each line that would change, or before which one would be added."""
    line, last = 0, " "
    for text in body.split("\n"):
        if hunk := re.match(r"@@ -(\d{1,9})", text):
            line, last = int(hunk[1]), " "
        elif line and text[:1] in ("-", "+", " "):
            if text[0] == "-" or (text[0] == "+" and last == " "):
                yield Complaint(path=path, line=line, message=UNFORMATTED)
            line, last = line + (text[0] != "+"), text[0]
