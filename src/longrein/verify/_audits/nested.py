"""Projects under tests, examples and the like. They are no modules, and no other's tests vouch for them."""

import os
import re
from collections.abc import Mapping

from longrein.verify._lab.lab import Lab
from longrein.verify._model.contract import Workspace
from longrein.verify._model.results import Finding
from longrein.verify._project import layout
from longrein.verify._project.advice import name_a_check
from longrein.verify._project.selection import Graph
from longrein.verify._project.survey import is_test
from longrein.verify._toolchains.registry import known


async def untested_projects(lab: Lab) -> list[Finding]:
    """A doubt for each such project that changed, unless one of the test files that ran is its own."""
    graph, workspace, doubts = lab.graph, lab.workspace, []
    tests = (test for run in lab.current.modules.values() for test in run.tests("passed", "failed"))
    tests_run = {test.file for test in tests if test.file}
    folders = {folder for path in workspace.changed if (folder := _project_around(path, graph, workspace))}
    for folder in sorted(folders):
        if not (any(layout.contains(folder, file) for file in tests_run) or _is_input(folder, workspace)):
            message = f"{folder} is a project of its own, and no test of it ran."
            hint = name_a_check(folder, workspace)
            doubts.append(
                Finding(code="unsupported", severity="doubt", message=f"{message} {hint}", path=folder)
            )
    return doubts


def _project_around(path: str, graph: Graph, workspace: Workspace) -> str | None:
    owners = graph.owners(path)
    if graph.is_inert(path) or any(owner.role == "suite" for owner in owners):
        return None
    inner = _is_stray_repository(path, workspace)
    for folder in layout.upwards(path if inner else layout.folder_of(path)):
        if (layout.may_be_module(folder) and folder != path) or any(owner.path == folder for owner in owners):
            break
        if layout.is_sample(f"{folder}/") or layout.is_vendored(f"{folder}/"):
            continue
        if _holds(folder, {**known().declarations, **(known().found_anywhere if inner else {})}, workspace):
            return None if layout.is_inert(layout.relative(path, folder)) else folder
    return None


def _holds(folder: str, signs: Mapping[str, bytes], workspace: Workspace) -> bool:
    return any(workspace.file_has(f"{folder}/{name}", sign) for name, sign in signs.items())


def _is_stray_repository(path: str, workspace: Workspace) -> bool:
    """Git lists none of its files. Unlike a submodule, it is not known to be a dependency."""
    declared = rb"(?m)^\s*path\s*=\s*%b\s*$" % re.escape(os.fsencode(path))
    return os.path.lexists(workspace.root / path / ".git") and not workspace.file_has(".gitmodules", declared)


def _is_input(folder: str, workspace: Workspace) -> bool:
    """Whether it is there for other tests to read. Among tests, either sign will do."""
    inside = (layout.relative(path, folder) for path in workspace.files if layout.contains(folder, path))
    testless = not (_holds(folder, known().test_declarations, workspace) or any(map(is_test, inside)))
    if layout.in_test_folder(f"{folder}/"):
        return testless or _is_named_by_tests(folder, workspace)
    return testless and _is_named_by_tests(folder, workspace)


def _is_named_by_tests(folder: str, workspace: Workspace) -> bool:
    """By its own name, or by that of a folder of samples around it."""
    around = [up.rpartition("/")[2] for up in layout.upwards(folder) if not layout.may_be_module(up)]
    names = [name for name in around if not layout.in_test_folder(f"{name}/")]
    quoted = rf"""["'`/](?:{"|".join(map(re.escape, names))})["'`/]""".encode(errors="replace")
    others = (path for path in workspace.files if not layout.contains(folder, path) and is_test(path))
    return bool(names) and any(workspace.file_has(path, quoted) for path in others)
