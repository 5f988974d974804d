"""A change that touches the tests, or how they run, must also pass the tests as they were.

Those run in a copy of the tree. An old test may fail there only if its edited form has just passed under
the same settings: changing an expectation is ordinary work, and removing or silencing a test is not.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._git.trees import SUBMODULE, Change, Entry, Trees
from longrein.verify import _layout
from longrein.verify._contract import Workspace
from longrein.verify._registry import TOOLCHAINS, survey
from longrein.verify._runner import ModuleRun, Runner
from longrein.verify._selection import Graph

_TEST_DEFINITION = rb"\bdef test|\b(?:it|test)(?:\.each)?\s*\("


@dataclass(frozen=True, kw_only=True)
class Audit:
    runs: Sequence[ModuleRun] = ()
    doubts: Sequence[tuple[str, Reason]] = ()
    """Each with the id of its module."""


async def audit_tests(
    trees: Trees,
    tree: str,
    changes: Sequence[Change],
    workspace: Workspace,
    graph: Graph,
    runs: Sequence[ModuleRun],
    runner: Runner,
) -> Audit:
    changes = [c for c in changes if not any(entry and entry.mode == SUBMODULE for entry in (c.old, c.new))]
    settings = await _old_settings(trees, changes)
    inputs = {path for module in graph.modules for path in module.test_inputs}
    tests = {
        change.path: change.old
        for change in changes
        if change.path in inputs or any(toolchain.is_test(change.path) for toolchain in TOOLCHAINS)
    }
    edited = [path for path, old in tests.items() if old]
    if not (edited or settings):
        return Audit()
    copy = await _copy_with(trees, tree, workspace, tests, settings)
    old_graph = survey(copy)
    chosen = [choice.module for choice in old_graph.choose([*edited, *settings])]
    old_runs = await runner.run(chosen, replace(copy, only_tests=() if settings else edited))
    current = {run.module.id: run for run in runs}
    whole = {c.path for c in changes if c.path in edited and await _keeps_its_tests(trees, c)}
    doubts = []
    for old in old_runs:
        own_settings = [path for path in settings if _layout.contains(old.module.path, path)]
        if reason := _doubt(old, current.get(old.module.id), edited, own_settings, whole):
            doubts.append((old.module.id, reason))
    return Audit(runs=old_runs, doubts=doubts)


def _doubt(
    old: ModuleRun, now: ModuleRun | None, edited: Sequence[str], settings: Sequence[str], whole: set[str]
) -> Reason | None:
    if old.finding.verdict != "failed":
        return old.finding.reason if old.finding.infrastructure else None
    cases = now.results.cases if now and now.results else ()
    passing = {(case.file, case.name) for case in cases if case.outcome == "passed"}
    skipped = {case.file for case in cases if case.outcome == "skipped"}
    # An old file that no longer even loads, after a rename for instance, is judged by its new form.
    passing |= {(case.file, case.file or "") for case in cases if case.file in whole - skipped}
    lost = [
        failure.test or f"the tests of {old.module.name}"
        for failure in old.finding.failures
        if settings or (failure.file, failure.test) not in passing
    ]
    if not lost:
        return None
    message = (
        f"The change edits {listing([*settings, *edited])}, and fails the tests as they were: "
        f"{listing(lost, 10)}. If that is intended, pass --allow-test-changes."
    )
    return Reason(code="tests-weakened", message=message)


async def _keeps_its_tests(trees: Trees, change: Change) -> bool:
    if not (change.old and change.new):
        return False
    old, new = await trees.read(change.old), await trees.read(change.new)
    return len(re.findall(_TEST_DEFINITION, new)) >= len(re.findall(_TEST_DEFINITION, old))


async def _old_settings(trees: Trees, changes: Sequence[Change]) -> dict[str, bytes | None]:
    """The settings files in which the way of running tests changed, with the old way put back."""
    restored = {}
    for change in changes:
        for toolchain in TOOLCHAINS:
            if _layout.named(change.path, toolchain.settings_files):
                old = await trees.read(change.old) if change.old else None
                new = await trees.read(change.new) if change.new else None
                if (content := toolchain.with_old_settings(change.path, old, new)) != new:
                    restored[change.path] = content
    return restored


async def _copy_with(
    trees: Trees,
    tree: str,
    workspace: Workspace,
    tests: Mapping[str, Entry | None],
    settings: Mapping[str, bytes | None],
) -> Workspace:
    root = workspace.scratch / "base-tests" / workspace.root.name
    root.mkdir(parents=True)
    entries = dict(tests)
    for path, content in settings.items():
        entries[path] = None if content is None else await trees.write(content)
    await trees.check_out(await trees.graft(tree, entries), root)
    submodules = [path for path in workspace.files if (workspace.root / path).is_dir()]
    for path in [*await trees.repository.ignored(), *submodules]:
        _borrow(workspace.root / path, root / path)
    files = {*workspace.files, *entries} - {path for path, entry in entries.items() if entry is None}
    return replace(workspace, root=root, files=sorted(files), install=False)


def _borrow(original: Path, link: Path) -> None:
    """Tests need what git does not hold, too: installed packages, generated files, submodules."""
    if original.name == "__pycache__" or not link.parent.is_dir() or link.is_symlink():
        return
    if link.is_dir() and not any(link.iterdir()):
        link.rmdir()
    if not link.exists():
        link.symlink_to(original)
