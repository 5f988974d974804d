"""Projects under tests, examples and the like. They are no modules, and no other's tests vouch for them."""

import os
import re
from collections.abc import Collection, Iterator

from longrein._core.values import Reason
from longrein.verify import _layout
from longrein.verify._contract import Workspace
from longrein.verify._project_file import example_check
from longrein.verify._registry import is_test
from longrein.verify._selection import Graph

_DECLARES_A_PROJECT = {
    "package.json": rb'"scripts"\s*:',
    **_layout.PYTHON_MANIFESTS,
    "pom.xml": rb"<project",
    "build.gradle": rb"\S",
    "build.gradle.kts": rb"\S",
}
_FOUND_ANYWHERE = {"Cargo.toml": rb"\S", "go.mod": rb"\S"}
"""These make a module in any folder whose files git lists."""


def untested_projects(graph: Graph, workspace: Workspace, tests_run: Collection[str]) -> Iterator[Reason]:
    """A reason for each such project that changed, unless one of these test files is its own."""
    folders = {folder for path in workspace.changed if (folder := _project_around(path, graph, workspace))}
    for folder in sorted(folders):
        if not (any(_layout.contains(folder, file) for file in tests_run) or _is_input(folder, workspace)):
            message = f"{folder} is a project of its own, and no test of it ran."
            hint = f"Name its test command in longrein.toml:\n{example_check(folder)}"
            yield Reason(code="unsupported", message=f"{message} {hint}")


def _project_around(path: str, graph: Graph, workspace: Workspace) -> str | None:
    owners = graph.owners(path)
    if graph.is_inert(path) or any(owner.role == "suite" for owner in owners):
        return None
    inner = _is_stray_repository(path, workspace)
    for folder in _layout.upwards(path if inner else _layout.folder_of(path)):
        if (_layout.may_be_module(folder) and folder != path) or any(
            owner.path == folder for owner in owners
        ):
            break
        if _layout.is_sample(f"{folder}/") or _layout.is_vendored(f"{folder}/"):
            continue
        signs = _DECLARES_A_PROJECT | (_FOUND_ANYWHERE if inner else {})
        if any(workspace.file_has(f"{folder}/{name}", sign) for name, sign in signs.items()):
            return None if _layout.is_inert(_layout.relative(path, folder)) else folder
    return None


def _is_stray_repository(path: str, workspace: Workspace) -> bool:
    """Git lists none of its files. Unlike a submodule, it is not known to be a dependency."""
    declared = rb"(?m)^\s*path\s*=\s*%b\s*$" % re.escape(os.fsencode(path))
    return os.path.lexists(workspace.root / path / ".git") and not workspace.file_has(".gitmodules", declared)


def _is_input(folder: str, workspace: Workspace) -> bool:
    """Whether it is there for other tests to read. Among tests, either sign will do."""
    inside = (_layout.relative(path, folder) for path in workspace.files if _layout.contains(folder, path))
    testless = not (workspace.file_has(f"{folder}/package.json", rb'"test"\s*:') or any(map(is_test, inside)))
    if _layout.in_test_folder(f"{folder}/"):
        return testless or _is_named_by_tests(folder, workspace)
    return testless and _is_named_by_tests(folder, workspace)


def _is_named_by_tests(folder: str, workspace: Workspace) -> bool:
    """By its own name, or by that of a folder of samples around it."""
    around = [up.rpartition("/")[2] for up in _layout.upwards(folder) if not _layout.may_be_module(up)]
    names = [name for name in around if not _layout.in_test_folder(f"{name}/")]
    quoted = rf"""["'`/](?:{"|".join(map(re.escape, names))})["'`/]""".encode(errors="replace")
    others = (path for path in workspace.files if not _layout.contains(folder, path) and is_test(path))
    return bool(names) and any(workspace.file_has(path, quoted) for path in others)
