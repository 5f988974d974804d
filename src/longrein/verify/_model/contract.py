"""What a toolchain provides. It describes modules and commands; the runner executes and judges."""

import contextlib
import os
import re
import tempfile
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from longrein import _process
from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._core.values import Event, Reason
from longrein._git.trees import Change, Trees
from longrein.verify._model.identity import TestId
from longrein.verify._model.readings import Case, FileCoverage, Footprint, Results
from longrein.verify._model.results import Failure
from longrein.verify._model.routine import Routine
from longrein.verify._project.project_file import CustomCheck

_MOST_CHOSEN_TEXT = 20_000  # A command line has its limits.


class UnverifiableError(LongreinError):
    """A module cannot be checked, through no fault of the change."""

    code = "unsupported"


@dataclass(frozen=True, kw_only=True)
class Setback:
    """An earlier attempt at the same task, which failed."""

    tree: str
    failures: Sequence[Failure]


@dataclass(frozen=True, kw_only=True)
class BaseFindings:
    """What a module's tests showed on the base."""

    failures: tuple[Failure, ...] = ()
    tests_ran: bool = True
    asked: frozenset[TestId] | None = None
    """The tests that it was asked about, unless all ran."""


@dataclass(frozen=True, kw_only=True)
class Subject:
    """The working tree as git sees it."""

    trees: Trees
    tree: str
    changes: Sequence[Change]
    """From the base to `tree`."""
    changed: Sequence[str]
    """The paths to test for. Also a file that git ignores, or one that was changed and changed back."""
    base: str | None
    """The tree from before the change, if there is one."""
    project_file: bytes | None
    """longrein.toml. In a task, as it was before the agent's first turn."""
    start: str | None = None
    """The tree that a task started from, if its base is older."""
    setbacks: Sequence[Setback] = ()
    base_findings: dict[str, BaseFindings] = field(default_factory=dict)
    """For each module that has run on the base. It outlasts a run."""


class Executor(Protocol):
    @property
    def jobs(self) -> int:
        """How many commands may run at once."""

    @property
    def seconds_left(self) -> float: ...

    def with_timeout(self, seconds: float) -> "Executor": ...

    def slot(self) -> AbstractAsyncContextManager[None]: ...

    def may_write(self, path: Path) -> bool:
        """Whether confinement lets a command write there."""

    def obstacle(self, output: str) -> str | None:
        """If the output of a failure shows that confinement caused it: how, and the remedy."""

    async def execute(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        log: Path | None = None,
        merge: bool = True,
        on_output: Callable[[bytes], None] = lambda data: None,
    ) -> _process.Outcome:
        """The outcome has 32 KB of each stream; `log` and `on_output` get all of stdout."""


@dataclass(frozen=True, kw_only=True)
class ProofTrial:
    """One of the proof's many runs in one copy. It decides no verdict, so only the tests have to run."""

    altered: Collection[str]
    """The files whose tests are of interest."""
    stops_early: bool
    """At the first failure."""
    needs_builds: bool
    """If not, a toolchain whose tests may read the sources leaves its builds out, and notes so in `kept`."""
    kept: dict[object, Any]
    """What a toolchain keeps from one trial to the next."""


INSTALLED = "installed"
"""The key in a workspace's `notes` for a table of what a toolchain found installed, if it knows."""
SHELL_VARIABLES = "shell variables"
"""Likewise for a table, by module, of the variables with which its tests could be run by hand."""
SKIPPED_BUILDS = "skipped builds"
"""The key for that note: "all", or "some" if the altered files are still sure to be compiled."""


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """A tree to check, and what a toolchain may use to do so."""

    root: Path
    project: Path
    """The user's own tree, with its installed environments. It differs from `root` in a copy."""
    is_base: bool = False
    """It is a copy that holds the code from before the change."""
    about: str = ""
    """What sets a run here apart from the one that decides, for the labels of its checks."""
    has_base: bool = False
    """So what a toolchain's habits say to compile will be."""
    files: Sequence[str]
    changed: Sequence[str]
    env: Mapping[str, str]
    scratch: Path
    """A new folder, so that a report in it can only come from this run."""
    notes: dict[object, Any] = field(default_factory=dict)
    """From one run to the next, copies included. Unlike `scratch`, it is out of the tests' reach."""
    state: Path
    install: bool
    build_only: bool
    only_tests: Sequence[str] = ()
    """If any, the test files of interest. A toolchain may run more."""
    only: Collection[TestId] = ()
    """Likewise for tests. A file stands for all its tests, and a table for its rows.

    In a trial, the likeliest to fail come first.
    """
    is_hurried: bool = False
    """Nothing but the outcome of those tests is of interest."""
    coverage: bool = False
    traced: Mapping[str, Collection[int]] = field(default_factory=dict)
    """For source files, the first lines of the statements to watch for the proof, if that is cheap."""
    trial: ProofTrial | None = None
    custom_checks: Sequence[CustomCheck] = ()
    routine: Routine = field(default_factory=Routine)
    """What the project's own automation ran before the change."""
    executor: Executor
    on_event: Callable[[Event], object]

    @property
    def is_copy(self) -> bool:
        return self.root != self.project

    @property
    def wants_only_tests(self) -> bool:
        """What else a test command does may be left out."""
        return bool(self.trial or self.only_tests or self.is_hurried)

    def chosen_in(self, *modules: "Module") -> list[TestId]:
        """The single tests that a command for these modules may keep to. Empty if it has to run all."""
        ids = {module.id for module in modules}
        chosen = sorted((test for test in self.only if test.module in ids), key=repr)
        fits = sum(len(str(test.name)) for test in chosen) <= _MOST_CHOSEN_TEXT
        are_single = all(test.is_single for test in chosen)
        return chosen if fits and are_single and ids == {test.module for test in chosen} else []

    def name_of(self, folder: str) -> str:
        """The same in a copy, and never `.`."""
        return (self.project / folder).name

    def unchecked(self, toolchain: str, path: str, problem: Reason, **traits: Any) -> "Module":
        """A module that cannot be checked. It owns its files, so that no other's tests vouch for them."""
        return Module(toolchain=toolchain, path=path, name=self.name_of(path), problem=problem, **traits)

    def file_has(self, path: str, pattern: bytes) -> bool:
        """Whether the file exists, and matches the regular expression."""
        with contextlib.suppress(OSError, ValueError):
            return re.search(pattern, (self.root / path).read_bytes()) is not None
        return False

    def from_top(self, path: str | Path) -> str:
        """An absolute path as one from `root`. It starts with `..` if it lies outside."""
        return os.path.relpath(self.root / path, self.root)

    async def ask(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str] | None = None,
        *,
        code_for: Callable[[str], str] = lambda said: "manifest",
    ) -> str:
        """The stdout of a build tool that is asked for its model. Raises `UnverifiableError`."""
        log = Path(tempfile.mkdtemp(dir=self.scratch), "stdout")
        try:
            async with self.executor.slot():
                outcome = await self.executor.execute(
                    argv, cwd=self.root / folder, env={**self.env, **(env or {})}, log=log, merge=False
                )
        except _process.CannotStartError as error:
            raise UnverifiableError(error.cause, error.remedy, code="missing-tool") from None
        label = f"`{Path(argv[0]).name}` in {folder}"
        if outcome.exit_code is None:
            raise UnverifiableError(f"{label} ran out of time.", "Raise the timeout.", code="timeout")
        if outcome.exit_code != 0:
            said = one_line(outcome.output[-600:], 600)
            remedy = self.executor.obstacle(outcome.output) or ""
            raise UnverifiableError(f"{label} cannot read the project: {said}", remedy, code=code_for(said))
        return log.read_bytes().decode(errors="replace")


@dataclass(frozen=True, kw_only=True)
class Module:
    toolchain: str
    path: str
    name: str
    needs: frozenset[str] = frozenset()
    """The names of its dependencies; those of other modules are its edges."""
    imports: frozenset[str] = frozenset()
    """Modules that its sources import undeclared. A change to one selects it, but builds nothing first."""
    may_run: frozenset[str] = frozenset()
    """Modules that its tests may start as programs. A change to one selects it, but it vouches for none."""
    mentions: frozenset[str] = frozenset()
    """Files and folders that its sources name. Likewise for these, and for the modules that they lie in."""
    root: str | None = None
    """Where its build is run from, if that is a folder above. Modules with one root are checked together."""
    shared_files: tuple[str, ...] = ()
    """Patterns, from the root, for the files that every module of its build depends on."""
    inputs: frozenset[str] = frozenset()
    """Files that it reads, outside its folder or looking like prose."""
    exact: bool = False
    """Its edges are complete, so nothing is guessed from one module's lying inside another."""
    role: Literal["code", "suite", "lint"] = "code"
    """A suite tests all that is below it. A lint runs when any of that changes, and proves nothing."""
    suffixes: tuple[str, ...] = ()
    """Of its source files. They settle who owns a file in a folder that modules share."""
    test_inputs: frozenset[str] = frozenset()
    """Files that its test command names. Each may be a test, or the code under test."""
    command_words: frozenset[str] = frozenset()
    """Of its test command, and of the shell scripts that this runs."""
    shell_scripts: frozenset[str] = frozenset()
    """The paths of those scripts, and of its makefiles."""
    goes_on_after_tests: bool = False
    """Its test command has more to do after a runner, which a failing test would prevent."""
    runs_alone: tuple[str, ...] = ()
    """Patterns, from the top, for the test files of its suite that it can run for much less than all."""
    tests_documents: bool = False
    implied: bool = False
    """Nothing but stray source files speaks for it, so it is chosen only when one of those changes."""
    is_last_resort: bool = False
    """It counts only where no toolchain has a module."""
    problem: Reason | None = None
    """Why it cannot be checked."""

    @property
    def id(self) -> str:
        return f"{self.toolchain}:{self.path if self.role == 'code' else self.name}"

    @property
    def build_root(self) -> str:
        return self.root or self.path


@dataclass(frozen=True, kw_only=True)
class BuildJob:
    """The work for one build."""

    root: str
    test: Sequence[Module]
    build: Sequence[Module]
    """Those to test and all that they need in this build, each after what it needs."""
    undeclared: Sequence[Module] = ()
    """Needed though no manifest says so. To be built before the rest, in this order."""


@dataclass(frozen=True, kw_only=True)
class Check:
    kind: Literal["install", "build", "lint", "test"]
    label: str
    label_names_module: bool = False
    argv: Sequence[str]
    modules: Sequence[Module] = ()
    """Those that it builds or tests. By default, all that the job is to test."""
    folder: str | None = None
    """Where it runs. By default, the job's root."""
    log: Path | None = None
    """A file to get its whole output, for a runner that reports there."""
    live: Path | None = None
    """A file that grows while it runs. By default, its log."""
    spots: Callable[[str], Case | None] | None = None
    """The failure that a line of that file tells of."""
    coverage: Callable[[], Iterable[FileCoverage]] = tuple
    footprints: Callable[[], Iterable[Footprint]] | None = None
    """Given only if the command was altered to leave them."""
    undeclared: Callable[[str], Iterable[str]] = lambda output: ()
    """The names of modules that a failure's output says were missing."""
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

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        """Never raises: a project that cannot be modelled is one module with a `problem`."""

    def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check | Sequence[Check], None]:
        """Checks yielded together run in parallel. Nothing is asked for after a failed install or build.

        May raise `UnverifiableError`.
        """

    def is_test(self, path: str) -> bool: ...

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        """A settings file that runs tests as `old` did: `new` itself, if that part is unchanged."""
