"""The new and edited tests, on the code from before the change."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longrein._git.trees import Change
from longrein.verify._audits.edited_tests import title_pattern
from longrein.verify._lab.bench import Bench
from longrein.verify._lab.lab import Lab
from longrein.verify._model.identity import TestId
from longrein.verify._project import layout
from longrein.verify._project.survey import is_test, is_test_data
from longrein.verify._proof.scope import ProofScope, read_suites
from longrein.verify._syntax.wording import squeezed
from longrein.verify._toolchains.registry import known


@dataclass(frozen=True, kw_only=True)
class OnOldCode:
    failing: Sequence[str] = ()
    """Not for want of a name, or of compiling."""
    needless: TestId | None = None
    """A new test, if every new and edited one passes there."""


@dataclass(frozen=True, kw_only=True)
class _EditedTests:
    path: str
    new: Sequence[str]
    """The titles of the tests that it gained."""
    edited: Sequence[str]


async def on_old_code(lab: Lab, scope: ProofScope, bench: Bench, unreliable: set[TestId]) -> OnOldCode:
    files = [found for change in lab.subject.changes if (found := await _edited_tests(change, lab, scope))]
    passing = [test for run in lab.current.modules.values() for test in run.tests("passed") if test.is_single]
    new = [test for file in files for test in _called(file.new, file.path, passing)]
    tests = [*new, *(test for file in files for test in _called(file.edited, file.path, passing))]
    # A table or a helper may have changed, outside any test.
    whole = {file.path for file in files if not (file.new or file.edited)} - {test.file for test in tests}
    tests += (test for test in passing if test.file in whole and is_test(test.file or ""))
    # So may a snapshot or a golden file. The audit of old tests has found whose it is.
    bent = {(found.module, found.test) for found in lab.findings if found.code == "expectation-changed"}
    tests += (test for test in passing if (test.module, test.name) in bent)
    if not (tests := [test for test in dict.fromkeys(tests) if test not in unreliable]):
        return OnOldCode()
    reading = await bench.run("the new tests, on the old code", await _old_code(lab), tests)
    missing_name = "|".join({file.grammar.missing_name for file in scope.new})
    failed = {TestId.of(f) for f in reading.failures if not re.search(missing_name, f.message)}
    all_pass = reading.is_clean and all(test in reading.passed for test in tests)
    return OnOldCode(
        failing=[str(test.name) for test in tests if test in failed],
        needless=new[0] if new and all_pass else None,
    )


async def _edited_tests(change: Change, lab: Lab, scope: ProofScope) -> _EditedTests | None:
    may_hold_tests = is_test(change.path) or any(file.path == change.path for file in scope.new)
    if not (may_hold_tests and change.new and (suites := await read_suites(change, lab.subject.trees))):
        return None
    old, new = suites
    titles, bodies = {test.title for test in old.tests}, {squeezed(test.body) for test in old.tests}
    differing = [test.title for test in new.tests if squeezed(test.body) not in bodies]
    return _EditedTests(
        path=change.path,
        new=[title for title in differing if title not in titles],
        edited=[title for title in differing if title in titles],
    )


def _called(titles: Sequence[str], path: str, tests: Sequence[TestId]) -> Iterator[TestId]:
    """A runner adds groups and rows to a title. Some name only the program that a test is built into."""
    own = [test for test in tests if test.file == path]
    for title in titles:
        pattern = title_pattern(title)
        found = [test for test in own if pattern.search(str(test.name))]
        is_inline = path.endswith(tuple(known().with_tests_of))
        yield from found or (test for test in tests if is_inline and pattern.search(str(test.name)))


async def _old_code(lab: Lab) -> dict[str, bytes | None]:
    """With the new tests, their data, and the dependencies that are installed."""
    trees, files = lab.subject.trees, dict[str, bytes | None]()
    for change in lab.subject.changes:
        path, entries = change.path, (change.old, change.new)
        is_kept = (
            is_test(path)
            or is_test_data(path)
            or layout.is_fixture(path)
            or layout.named(path, known().manifests + known().lockfiles)
        )
        if is_kept or layout.is_inert(path) or any(e and not e.mode.startswith("100") for e in entries):
            continue
        files[path] = old = await trees.read(change.old) if change.old else None
        if (
            old is not None
            and change.new
            and (join := known().with_tests_of.get(f".{path.rpartition('.')[2]}"))
        ):
            files[path] = join(old, await trees.read(change.new))
    return files
