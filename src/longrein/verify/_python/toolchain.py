"""The modules of a Python repository, and the commands that check each."""

import contextlib
import re
import sys
import tomllib
from collections.abc import AsyncGenerator, Iterator, Sequence
from pathlib import Path, PurePosixPath

from longrein._core.text import decode, listing
from longrein._core.values import Reason
from longrein.verify import _layout
from longrein.verify._contract import Check, Module, UnverifiableError, Workspace
from longrein.verify._python.commands import Commands
from longrein.verify._python.environment import find_environment, installs
from longrein.verify._python.project import (
    PYTEST_FILES,
    SHARED_FILES,
    Project,
    pytest_section,
    read_project,
)

_MANIFESTS = ("pyproject.toml", "setup.py")
_TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "test.py")
_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd")
_PYTEST_STYLE = (
    rb"(?m)^(?:\s*(?:import|from) pytest\b|(?:async )?def test|class Test\w*(?:\((?:object)?\))?:)"
)


class Python:
    name = "python"
    settings_files = (*PYTEST_FILES, *SHARED_FILES)

    def survey(self, workspace: Workspace) -> Sequence[Module]:
        sources = [path for path in workspace.files if path.endswith(".py")]
        files = set(sources)
        folders = [
            folder
            for folder in _layout.folders_with(workspace.files, _MANIFESTS)
            # In a package, setup.py is a module like any other.
            if folder == "." or _layout.join(folder, "__init__.py") not in files
            if any(_layout.contains(folder, path) for path in sources)
        ]
        modules = [self._module(folder, workspace) for folder in folders]
        if strays := [path for path in sources if not any(_layout.contains(f, path) for f in folders)]:
            has_tests = any(_layout.named(path, _TEST_FILES) for path in strays)
            if has_tests or not modules:
                modules.append(self._module(".", workspace, implied=not has_tests))
        return modules

    async def checks(self, module: Module, workspace: Workspace) -> AsyncGenerator[Check, None]:
        folder = workspace.root / module.path
        project = read_project(folder)
        inner = [
            m.path
            for m in self.survey(workspace)
            if m.path != module.path and _layout.contains(module.path, m.path)
        ]
        own = [
            p
            for p in workspace.files
            if _layout.contains(module.path, p) and not any(_layout.contains(i, p) for i in inner)
        ]
        tests = [path for path in own if _layout.named(path, _TEST_FILES) and not _layout.is_sample(path)]
        pytest = _uses_pytest(project, own, [workspace.root / path for path in tests])
        environment = await find_environment(module, project, workspace, pytest=pytest)
        for install in installs(environment, project, workspace, pytest=pytest):
            yield install

        changed = sorted(set(own).intersection(workspace.changed))
        sources = [p for p in (own if workspace.build_only else changed) if p.endswith(".py")]
        _drop_stale_bytecode(workspace.root / path for path in workspace.files if path.endswith(".py"))
        commands = Commands(environment, module, workspace, inner)
        if sources := [path for path in sources if not _layout.is_sample(path)]:
            yield commands.syntax(sources)
        if workspace.build_only:
            return
        packages = sorted(set(_top_packages(sources, workspace)))
        only = [path for path in workspace.only_tests if path in tests]
        only = only if len(only) == len(workspace.only_tests) else []
        if pytest:
            yield commands.pytest(only, packages, project.pytest_settings)
        elif tests:
            yield commands.unittest(only or tests, packages)
        if native := [path for path in changed if path.endswith(_COMPILED)]:
            cause = (
                f"longrein does not rebuild extension modules, so the tests did not run {listing(native)}."
            )
            raise UnverifiableError(cause, "Rebuild and test it yourself.")

    def is_test(self, path: str) -> bool:
        return _layout.named(path, _TEST_FILES) or _layout.in_test_folder(path)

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


def _uses_pytest(project: Project, files: Sequence[str], tests: Sequence[Path]) -> bool:
    if (
        project.pytest_settings
        or "pytest" in project.needs
        or any(_layout.named(f, ["conftest.py"]) for f in files)
    ):
        return True
    # unittest would pass over plain test functions without a word.
    return any(file.is_file() and re.search(_PYTEST_STYLE, file.read_bytes()) for file in tests)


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
