"""Tests skip themselves at run time, so a change to the code alone can switch one off."""

import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace

from longrein._core.text import listing
from longrein.verify._audits.edited_tests import table_of
from longrein.verify._audits.old_tests import weakened
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import INSTALLED
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Finding
from longrein.verify._run.runner import ModuleRun
from longrein.verify._toolchains.registry import facts_of


async def newly_skipped(lab: Lab) -> list[Finding]:
    """A test that is skipped, as it is now or as it was, must not have passed on the base."""
    subject, is_settled = lab.subject, any(finding.severity == "doubt" for finding in lab.findings)
    if is_settled or lab.options.allow_test_changes or not (subject.base and subject.changed):
        return []
    skipped = {
        test
        for name, run in lab.current.modules.items()
        if all(failure.preexisting for failure in run.judgement.failures)
        for test in _skipped(run, lab.with_old_tests.get(name), lab.workspace.files)
    }
    if not skipped:
        return []
    installed = zlib.crc32(repr(sorted(lab.workspace.notes.get(INSTALLED, {}).items())).encode())
    base, tree = (f"{each} {installed}" for each in (subject.base, subject.tree))
    # For the change that will have this tree as its base. A tree does not hold ignored files.
    if set(subject.changed) <= {change.path for change in subject.changes}:
        as_now = (_skipped(run, None, lab.workspace.files) for run in lab.current.modules.values())
        lab.history.note_skipped(tree, {test for tests in as_now for test in tests})
    if not (skipped := skipped.difference(lab.history.skipped.get(base, ()))):
        return []
    before = await lab.run(Variant(tree=subject.base, is_base=True, only=skipped))
    lost = {test for test in before.passed if skipped & {test, table_of(test), replace(test, name=test.file)}}
    if not (lost or any(run.judgement.infrastructure for run in before.modules.values())):
        lab.history.note_skipped(base, skipped)
    if lost:  # It may be the copy that makes the difference, by having no .git for one.
        lost -= (await lab.run(Variant(tree=subject.tree, only=skipped))).passed
    names = {module: sorted(str(t.name) for t in lost if t.module == module) for module in before.modules}
    return [
        weakened(module, f"These tests passed before the change, and are now skipped: {listing(own, 10)}.")
        for module, own in names.items()
        if own
    ]


def _skipped(now: ModuleRun, as_they_were: ModuleRun | None, files: Collection[str]) -> Iterator[TestId]:
    """A table none of whose rows passed goes by its own name."""
    passing = set(now.tests("passed"))
    tables = set(map(table_of, passing))
    for test in {*now.tests("skipped"), *(as_they_were.tests("skipped") if as_they_were else ())} - passing:
        if not (test.file and test.name):
            continue
        if not test.is_single:  # A file, or a whole folder.
            yield test
            yield from (replace(test, file=f, name=f) for f in files if f.startswith(f"{test.file}/"))
        elif facts_of(now.module.toolchain).compares_skips:
            yield test if table_of(test) in tables else table_of(test)
