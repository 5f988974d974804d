"""The modules of a Python repository, and the commands that check each."""

import contextlib
import tomllib
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path, PurePosixPath

from longrein._core.text import decode, listing
from longrein.verify._model.contract import (
    INSTALLED,
    SHELL_VARIABLES,
    BuildJob,
    Check,
    Module,
    UnverifiableError,
    Workspace,
)
from longrein.verify._project import layout
from longrein.verify._toolchains.python import discovery, interpreters
from longrein.verify._toolchains.python.automation import invocations
from longrein.verify._toolchains.python.automation.invocations import RunnerStart
from longrein.verify._toolchains.python.commands import PythonCommands, SharedByModules
from longrein.verify._toolchains.python.edits import with_old_pytest_tables
from longrein.verify._toolchains.python.environment import Provision
from longrein.verify._toolchains.python.modules import find_modules
from longrein.verify._toolchains.python.project import (
    PYTEST_FILES,
    SHARED_FILES,
    pytest_section,
    read_project,
    settings_for_pytest,
)

_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")


class Python:
    name = "python"
    settings_files = (*PYTEST_FILES, *SHARED_FILES)

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        return find_modules(workspace)

    async def checks(
        self, job: BuildJob, workspace: Workspace
    ) -> AsyncGenerator[Check | Sequence[Check], None]:
        kept = workspace.trial.kept.setdefault((self.name, job.root), {}) if workspace.trial else {}
        everyone = kept["modules"] = kept.get("modules") or find_modules(workspace)
        owned = layout.files_by_folder([module.path for module in everyone], workspace.files)
        suites = [_PythonSuite(module, owned[module.path], workspace) for module in job.test]
        if workspace.trial and (shared := kept.get("shared")):
            _drop_stale_bytecode(workspace.root / path for path in workspace.changed)
            for stage in _stages(
                [(s, PythonCommands(shared, s.module, everyone, workspace)) for s in suites]
            ):
                yield stage
            return
        members = [module for module in everyone if module.build_root == job.root and not module.problem]
        try:
            projects = {
                path: read_project(workspace.root / path) for path in (job.root, *(m.path for m in members))
            }
        except tomllib.TOMLDecodeError as error:
            raise UnverifiableError(
                f"The pyproject.toml in {job.root} is not valid TOML: {error}.", code="manifest"
            ) from None
        others = [module.path for module in everyone if module.path not in projects and not module.problem]
        pytest = any(suite.runner == "pytest" for suite in suites)
        provision = Provision(job.root, projects, workspace, pytest=pytest, others=others)
        async for install in provision.installs():
            yield install

        _drop_stale_bytecode(workspace.root / path for path in workspace.files if path.endswith(".py"))
        installed = await provision.installed()
        interpreters.note_use(job.root, provision.environment, workspace)
        workspace.notes.setdefault(INSTALLED, {}).setdefault(job.root, sorted(installed.versions.items()))
        shared = SharedByModules.of(provision.environment, installed, [*projects.values()], workspace)
        kept["shared"] = shared
        pairs = [(suite, PythonCommands(shared, suite.module, everyone, workspace)) for suite in suites]
        workspace.notes.setdefault(SHELL_VARIABLES, {}).update({s.module.id: c.variables for s, c in pairs})
        yield [
            command.syntax(suite.sources)
            for suite, command in pairs
            if suite.sources and not (workspace.trial or workspace.is_hurried)
        ]
        if workspace.build_only:
            return
        for stage in _stages(pairs):
            yield stage
        own = {path for suite in suites for path in owned[suite.module.path]}
        if native := [path for path in workspace.changed if path in own and path.endswith(_COMPILED)]:
            raise UnverifiableError(
                f"longrein does not rebuild extension modules, so no test ran {listing(native)}."
            )

    def is_test(self, path: str) -> bool:
        return discovery.named_as_test(path) or layout.in_test_folder(path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        name = PurePosixPath(path).name
        if (
            name in SHARED_FILES
            and len({pytest_section(name, decode(data or b"")) for data in (old, new)}) == 1
        ):
            return new
        return with_old_pytest_tables(old, new) if name == "pyproject.toml" else old


class _PythonSuite:
    """One project's files, and how its tests are run."""

    def __init__(self, module: Module, files: Sequence[str], workspace: Workspace) -> None:
        self.module = module
        self._workspace = workspace
        self._project = read_project(workspace.root / module.path)
        self._start = discovery.pytest_folder(module.path, workspace)
        if self._start != module.path:
            self._project = replace(
                self._project, pytest_settings=settings_for_pytest(workspace.root / self._start)
            )
        self._tests = discovery.test_files(files, workspace)
        self.runner, self._invocations = self._choose(files)
        chosen = {test.file or "" for test in workspace.only if test.module == module.id}
        self._chosen_files = workspace.only_tests or sorted(chosen)
        wanted = files if workspace.build_only else set(files).intersection(workspace.changed)
        self.sources = sorted(path for path in wanted if path.endswith(".py") and not layout.is_sample(path))

    def checks(self, commands: PythonCommands) -> Iterator[Check]:
        # A trial's files have all run before, and may be sources with doctests.
        are_known = self._workspace.trial or self._workspace.is_hurried
        only = self._chosen_files
        only = only if set(only) <= set(self._workspace.files if are_known else self._tests) else ()
        if self.runner == "pytest":
            unusual = [path for path in self._tests if not layout.named(path, discovery.PYTEST_NAMES)]
            for how in self._invocations:
                if not only or any(map(how.reaches, only)):
                    settings = self._project.pytest_settings
                    yield commands.pytest(only, how, settings=settings, unusual=unusual, start=self._start)
        elif self.runner == "django":
            yield from map(commands.script, self._invocations)
        elif self._tests:
            yield commands.unittest(only or self._tests, self._invocations[0])

    def _choose(self, files: Sequence[str]) -> tuple[discovery.Runner, list[RunnerStart]]:
        """As the project's own automation starts them, where that can be told."""
        workspace, path = self._workspace, self.module.path
        runner = discovery.choose_runner(self._project, files, self._tests, workspace)
        steps = invocations.steps_in(path, workspace) if self._start == path else []
        if own := invocations.own_starts(steps, workspace):
            if workspace.file_has(layout.join(path, own[0].script[0]), rb"\bpytest\b"):
                return "pytest", own
            if not self._project.pytest_settings:
                return "django", own
        found = invocations.of_pytest(steps, self._tests, workspace)
        if runner == "pytest" or any(each.has_doctests for each in found):
            return "pytest", found
        return runner, [RunnerStart(script=("manage.py", "test", "--noinput"), env=found[0].env)]


def _stages(pairs: Sequence[tuple[_PythonSuite, PythonCommands]]) -> Iterator[list[Check]]:
    """Modules side by side, and the commands of one in turn."""
    return ([*filter(None, stage)] for stage in zip_longest(*(suite.checks(each) for suite, each in pairs)))


def _drop_stale_bytecode(sources: Iterator[Path]) -> None:
    """Python trusts a .pyc whose source has the same size and second, as after a quick `+` to `-` edit."""
    for folder in {source.parent for source in sources}:
        for compiled in folder.glob("__pycache__/*.pyc"):
            with contextlib.suppress(OSError):
                source = folder / f"{compiled.name.partition('.')[0]}.py"
                if compiled.stat().st_mtime_ns <= source.stat().st_mtime_ns:
                    compiled.unlink()
