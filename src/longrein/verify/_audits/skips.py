"""Tests skip themselves at run time, so a change to the code alone can switch one off."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from longrein._core.text import listing
from longrein.verify._audits.old_tests import weakened
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.results import Finding
from longrein.verify._run.runner import ModuleRun, cases_of

_Test = tuple[str, str]
"""Its file and its name."""


async def newly_skipped(lab: Lab) -> list[Finding]:
    """A test that is skipped, as it is now or as it was, must not have passed on the base."""
    subject, is_settled = lab.subject, any(finding.severity == "doubt" for finding in lab.findings)
    if is_settled or lab.options.allow_test_changes or not (subject.base and subject.changed):
        return []
    skipped = {
        name: tests
        for name, run in lab.current.modules.items()
        if all(f.preexisting for f in run.judgement.failures)
        if (tests := _skipped(run, lab.with_old_tests.get(name), lab.workspace.files))
    }
    if not skipped:
        return []
    files, names = zip(*(test for tests in skipped.values() for test in tests), strict=True)
    changed = Variant(
        tree=subject.tree, modules=skipped, only_tests=sorted({*files}), only_names=sorted({*names})
    )
    before = await lab.run(replace(changed, tree=subject.base, is_base=True))
    lost = {name: _among(_passed(run), skipped[name]) for name, run in before.modules.items()}
    if any(lost.values()):  # It may be the copy that makes the difference, by having no .git for one.
        after = await lab.run(changed)
        lost = {name: tests - _passed(after.modules.get(name)) for name, tests in lost.items()}
    return [_finding(name, sorted(test for _, test in tests)) for name, tests in lost.items() if tests]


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


def _finding(module: str, lost: Sequence[str]) -> Finding:
    return weakened(
        module, f"These tests passed before the change, and are now skipped: {listing(lost, 10)}."
    )
