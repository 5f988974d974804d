"""Tests skip themselves at run time, so a change to the code alone can switch one off."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein.verify._audits.old_tests import Audit
from longrein.verify._lab.copies import copy_of
from longrein.verify._model.contract import Subject, Workspace
from longrein.verify._model.options import Options
from longrein.verify._run.runner import ModuleRun, Run, cases_of, run_modules
from longrein.verify._toolchains.registry import survey

_Test = tuple[str, str]
"""Its file and its name."""


async def audit_skips(
    audit: Audit, subject: Subject, workspace: Workspace, runs: Sequence[ModuleRun], options: Options
) -> Audit:
    """A test that is skipped, as it is now or as it was, must not have passed on the base."""
    if audit.doubts or options.allow_test_changes or not (subject.base and subject.changed):
        return audit
    skipped = {
        run.module.id: tests
        for run in runs
        if all(f.preexisting for f in run.judgement.failures)
        if (tests := _skipped(run, audit.old_tests.get(run.module.id), workspace.files))
    }
    if not skipped:
        return audit
    base = replace(await copy_of(subject.trees, subject.base, workspace), is_base=True)
    before = await _run_only(skipped, base, options)
    lost = {name: _among(_passed(run), skipped[name]) for name, run in before.modules.items()}
    commands = [*audit.commands, *before.commands]
    if any(lost.values()):  # It may be the copy that makes the difference, by having no .git for one.
        after = await _run_only(skipped, await copy_of(subject.trees, subject.tree, workspace), options)
        lost = {name: tests - _passed(after.modules.get(name)) for name, tests in lost.items()}
        commands += after.commands
    doubts = [(name, _doubt(sorted(test for _, test in tests))) for name, tests in lost.items() if tests]
    return replace(audit, commands=commands, doubts=doubts)


def _skipped(now: ModuleRun, as_they_were: ModuleRun | None, files: Collection[str]) -> set[_Test]:
    """A file that was skipped whole goes by its own name, and so does a table none of whose rows passed."""
    passing = _passed(now)
    functions = {_function(name) for _, name in passing}
    skipped = set()
    for case in (*cases_of(now), *cases_of(as_they_were)):
        if case.outcome != "skipped" or not (case.file and case.name) or (case.file, case.name) in passing:
            continue
        if now.module.toolchain != "python" and case.name != case.file:
            continue  # No other runner can be told which tests to run, and most suites skip some.
        if case.name == case.file:  # Or a folder, whose conftest.py skipped.
            skipped |= {(file, file) for file in files if file.startswith(f"{case.file}/")}
        skipped.add((case.file, case.name if _function(case.name) in functions else _function(case.name)))
    return skipped


async def _run_only(skipped: Mapping[str, set[_Test]], copy: Workspace, options: Options) -> Run:
    files, names = zip(*(test for tests in skipped.values() for test in tests), strict=True)
    copy = replace(copy, only_tests=sorted({*files}), only_names=sorted({*names}))
    graph = await survey(copy)
    modules = [module for module in graph.modules if module.id in skipped]
    return await run_modules(modules, graph, copy, options, kind="base-test")


def _passed(run: ModuleRun | None) -> set[_Test]:
    return {(str(case.file), str(case.name)) for case in cases_of(run) if case.outcome == "passed"}


def _among(tests: set[_Test], skipped: set[_Test]) -> set[_Test]:
    """Only pytest can be told to run no others."""
    return {
        (file, name)
        for file, name in tests
        if skipped & {(file, name), (file, _function(name)), (file, file)}
    }


def _function(test: str) -> str:
    file, colons, name = test.partition("::")
    return file + colons + name.partition("[")[0]


def _doubt(lost: Sequence[str]) -> Reason:
    message = f"These tests passed before the change, and are now skipped: {listing(lost, 10)}."
    return Reason(code="tests-weakened", message=f"{message} If that is intended, pass --allow-test-changes.")
