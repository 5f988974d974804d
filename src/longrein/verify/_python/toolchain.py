"""The modules of a Python repository, and the commands that check each."""

import contextlib
import sys
import tomllib
from collections.abc import AsyncGenerator, Iterator, Sequence
from pathlib import Path, PurePosixPath

from longrein._core.text import decode, listing
from longrein._core.values import Reason
from longrein.verify import _layout
from longrein.verify._contract import Check, Job, Module, UnverifiableError, Workspace
from longrein.verify._python import discovery
from longrein.verify._python.commands import Commands
from longrein.verify._python.environment import find_environment, installs
from longrein.verify._python.project import (
    PYTEST_FILES,
    SHARED_FILES,
    pytest_section,
    read_project,
)

_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")


class Python:
    name = "python"
    settings_files = (*PYTEST_FILES, *SHARED_FILES)

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        folders = discovery.project_folders(workspace)
        modules = [self._module(folder, workspace) for folder in folders]
        if strays := [path for path in _outside(folders, workspace.files) if path.endswith(".py")]:
            modules.append(self._module(".", workspace, implied=not discovery.test_files(strays, workspace)))
        return modules

    async def checks(self, job: Job, workspace: Workspace) -> AsyncGenerator[Check, None]:
        (module,) = job.test
        project = read_project(workspace.root / module.path)
        below = [folder for folder in discovery.project_folders(workspace) if folder != module.path]
        inner = [folder for folder in below if _layout.contains(module.path, folder)]
        own = [path for path in _outside(inner, workspace.files) if _layout.contains(module.path, path)]
        tests = discovery.test_files(own, workspace)
        runner = discovery.choose_runner(project, own, tests, workspace)
        environment = await find_environment(module, project, workspace, pytest=runner == "pytest")
        for install in installs(environment, project, workspace, pytest=runner == "pytest"):
            yield install

        changed = sorted(set(own).intersection(workspace.changed))
        sources = [path for path in (own if workspace.build_only else changed) if path.endswith(".py")]
        _drop_stale_bytecode(workspace.root / path for path in workspace.files if path.endswith(".py"))
        commands = Commands(environment, module, workspace, inner)
        if sources := [path for path in sources if not _layout.is_sample(path)]:
            yield commands.syntax(sources)
        if workspace.build_only:
            return
        packages = sorted(set(_top_packages(sources, workspace)))
        only = workspace.only_tests if set(workspace.only_tests) <= set(tests) else ()
        if runner == "pytest":
            unusual = [path for path in tests if not _layout.named(path, discovery.PYTEST_NAMES)]
            yield commands.pytest(only, packages, settings=project.pytest_settings, also=unusual)
        elif runner == "django":
            yield commands.django()
        elif tests:
            yield commands.unittest(only or tests, packages)
        if native := [path for path in changed if path.endswith(_COMPILED)]:
            cause = (
                f"longrein does not rebuild extension modules, so the tests did not run {listing(native)}."
            )
            raise UnverifiableError(cause, "Rebuild and test it yourself.")

    def is_test(self, path: str) -> bool:
        return discovery.named_as_test(path) or _layout.in_test_folder(path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        name = PurePosixPath(path).name
        if (
            name in SHARED_FILES
            and len({pytest_section(name, decode(data or b"")) for data in (old, new)}) == 1
        ):
            return new
        return old

    def _module(self, folder: str, workspace: Workspace, *, implied: bool = False) -> Module:
        name, needs, documents, problem = (workspace.home / folder).name, frozenset[str](), False, None
        try:
            project = read_project(workspace.root / folder)
            name, needs, documents = project.name, project.needs, "doctest" in project.pytest_settings
        except tomllib.TOMLDecodeError as error:
            message = f"{_layout.join(folder, 'pyproject.toml')} is not valid TOML: {error}."
            problem = Reason(code="manifest", message=message)
        return Module(
            toolchain=self.name,
            path=folder,
            name=name,
            needs=needs,
            suffixes=(".py", ".pyi"),
            tests_documents=documents,
            implied=implied,
            problem=problem,
        )


def _outside(folders: Sequence[str], paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not any(_layout.contains(folder, path) for folder in folders)]


def _top_packages(sources: Sequence[str], workspace: Workspace) -> Iterator[str]:
    """The importable packages that hold these files."""
    for path in sources:
        top = None
        for folder in _layout.upwards(_layout.folder_of(path)):
            if folder == "." or not (workspace.root / folder / "__init__.py").exists():
                break
            top = PurePosixPath(folder).name
        if top and top not in sys.stdlib_module_names and not _layout.in_test_folder(path):
            yield top


def _drop_stale_bytecode(sources: Iterator[Path]) -> None:
    """Python trusts a .pyc whose source has the same size and second, as after a quick `+` to `-` edit."""
    for folder in {source.parent for source in sources}:
        for compiled in folder.glob("__pycache__/*.pyc"):
            with contextlib.suppress(OSError):
                source = folder / f"{compiled.name.partition('.')[0]}.py"
                if compiled.stat().st_mtime_ns <= source.stat().st_mtime_ns:
                    compiled.unlink()
