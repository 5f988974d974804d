"""What a toolchain provides. It describes modules and commands; the runner executes and judges."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from longrein._core.errors import LongreinError
from longrein._core.values import Reason
from longrein._git.trees import Change, Trees
from longrein.verify._results import Failure, TestCounts

Outcome = Literal["passed", "failed", "skipped"]


class UnverifiableError(LongreinError):
    """A module cannot be checked, through no fault of the change."""

    code = "unsupported"


@dataclass(frozen=True, kw_only=True)
class Setback:
    """An earlier attempt at the same task, which failed."""

    tree: str
    failures: Sequence[Failure]


@dataclass(frozen=True, kw_only=True)
class Subject:
    """The working tree as git sees it."""

    trees: Trees
    tree: str
    changes: Sequence[Change]
    """From the base to `tree`."""
    changed: Sequence[str]
    """The paths to test for. Also a file that git ignores, or one that was changed and changed back."""
    setbacks: Sequence[Setback] = ()


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """A tree to check, and what a toolchain may use to do so."""

    root: Path
    home: Path
    """The user's own tree, with its installed environments. It differs from `root` in a copy."""
    files: Sequence[str]
    changed: Sequence[str]
    env: Mapping[str, str]
    scratch: Path
    """A new folder, so that a report in it can only come from this run."""
    state: Path
    install: bool
    build_only: bool
    only_tests: Sequence[str] = ()
    """If any, the test files of interest. A toolchain may run more."""


@dataclass(frozen=True, kw_only=True)
class Module:
    toolchain: str
    path: str
    name: str
    needs: frozenset[str] = frozenset()
    """The names of its dependencies; those of other modules are its edges."""
    suffixes: tuple[str, ...] = ()
    """Of its source files. They settle who owns a file in a folder that modules share."""
    test_inputs: frozenset[str] = frozenset()
    """Files that its test command names."""
    tests_documents: bool = False
    implied: bool = False
    """Nothing but stray source files speaks for it, so it is chosen only when one of those changes."""
    problem: Reason | None = None
    """Why it cannot be checked."""

    @property
    def id(self) -> str:
        return f"{self.toolchain}:{self.path}"


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    file: str | None
    outcome: Outcome
    message: str = ""


@dataclass(frozen=True, kw_only=True)
class Results:
    """What a test runner reported."""

    counts: TestCounts
    cases: Sequence[Case] = ()
    """Empty where it gave totals alone."""
    doubt: Reason | None = None
    """Why even a clean run proves nothing."""

    @classmethod
    def of(cls, cases: Sequence[Case], doubt: Reason | None = None) -> "Results":
        outcomes = [case.outcome for case in cases]
        counts = TestCounts(
            passed=outcomes.count("passed"),
            failed=outcomes.count("failed"),
            skipped=outcomes.count("skipped"),
        )
        return cls(counts=counts, cases=cases, doubt=doubt)


@dataclass(frozen=True, kw_only=True)
class Check:
    kind: Literal["install", "build", "test"]
    label: str
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the workspace's."""
    read: Callable[[str], Results | None] = lambda output: None
    """Called with the command's output once it has ended."""
    known_runner: bool = True
    """A known runner must report a test. Only an unknown one may pass on its exit code."""
    excuse: Callable[[int, str], Reason | None] = lambda exit_code, output: None
    """Recognises an exit code and output that are not the change's fault."""


class Toolchain(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def settings_files(self) -> Sequence[str]:
        """Patterns for the names of files that say how tests are run."""

    def survey(self, workspace: Workspace) -> Sequence[Module]: ...

    def checks(self, module: Module, workspace: Workspace) -> AsyncGenerator[Check, None]:
        """The next check is asked for only if the last one passed. May raise `UnverifiableError`."""

    def is_test(self, path: str) -> bool: ...

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        """A settings file that runs tests as `old` did: `new` itself, if that part is unchanged."""
