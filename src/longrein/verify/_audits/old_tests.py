"""A change that touches the tests, or how they run, must also pass the tests as they were.

Those run in a copy of the tree. An old test may fail there only if its edited form has just passed under
the same settings: changing an expectation is ordinary work, and removing or silencing a test is not.
"""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from longrein._core.errors import UsageError
from longrein._core.text import listing
from longrein._git.trees import SUBMODULE, Change, Entry, Trees
from longrein.verify._audits.edited_tests import titles_in, with_edited_form
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import Module, Subject, Toolchain
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Finding, doubt
from longrein.verify._project import layout
from longrein.verify._project.project_file import NAME, parse_project_file
from longrein.verify._project.selection import Graph
from longrein.verify._project.survey import is_test, toolchain_named, toolchains_for
from longrein.verify._run.runner import ModuleRun
from longrein.verify._toolchains.registry import facts_of, known

_UNUSUAL_TEST_NAMES = ("*test*", "*check*", "*spec*")  # A runner can be told to look for any name.


@dataclass(frozen=True, kw_only=True)
class _Comparison:
    doubts: Sequence[Finding] = ()
    edited: Sequence[str] = ()
    old_tests: Mapping[str, ModuleRun] = field(default_factory=dict)
    """How the tests as they were did with the new code."""


def weakened(module: str, message: str) -> Finding:
    return Finding(
        code="tests-weakened",
        severity="doubt",
        message=message,
        module=module,
    )


async def weakened_tests(lab: Lab) -> Sequence[Finding]:
    """Against the base, the task's start, and each attempt whose failing tests went instead of passing."""
    subject, runs = lab.subject, lab.current.modules.values()
    audit = await _compare(lab, subject.changes)
    lab.edited_tests, lab.with_old_tests = audit.edited, audit.old_tests
    passing = {test for run in runs for test in run.tests("passed")}
    suspect = [
        setback.tree
        for setback in subject.setbacks
        if not passing.issuperset(TestId.of(f) for f in setback.failures if f.test != f.file)
    ]
    for tree in dict.fromkeys(filter(None, [subject.start, *suspect])):
        if not audit.doubts:
            audit = await _compare(lab, await subject.trees.changes(tree, subject.tree))
    return audit.doubts


async def _compare(lab: Lab, since: Sequence[Change]) -> _Comparison:
    subject, graph, options = lab.subject, lab.graph, lab.options
    trees, runs = subject.trees, lab.current.modules.values()
    changes = [c for c in since if not any(e and e.mode == SUBMODULE for e in (c.old, c.new))]
    toolchains = toolchains_for([*lab.workspace.files, *subject.changed])
    settings = {
        **await _hidden_settings(subject, toolchains),
        **await _old_settings(trees, changes, toolchains),
    }
    ran = {test.file for run in runs for test in run.tests("passed", "failed", "skipped")}
    unsure = {c.path: c.old for c in changes if await _may_be_test(trees, c, graph)}
    tests = {c.path: c.old for c in changes if is_test(c.path) or (c.path in unsure and c.path in ran)}
    tests |= await _old_examples(trees, changes, graph)
    # Old failures can be excused, so they do not settle the matter.
    decided = any(
        run.judgement.infrastructure or not all(f.preexisting for f in run.judgement.failures) for run in runs
    )
    if decided or options.allow_test_changes or options.build_only:
        return _Comparison(edited=_edited(unsure | tests))
    rerun = partial(_rerun, lab, changes, settings)
    audit, old_inputs = await rerun(tests)
    unsure |= {c.path: c.old for c in changes if c.path in old_inputs}
    unsure = {path: old for path, old in unsure.items() if path not in tests}
    # Putting back a file that is really code would hide what the change broke. So each is also left as it is.
    for left in (None, *_edited(unsure)):
        back = {path: old for path, old in unsure.items() if path != left}
        if back and not audit.doubts and (_edited(back | tests) or settings):
            more, _ = await rerun(back | tests)
            audit = replace(audit, doubts=more.doubts)
    return replace(audit, edited=_edited(unsure | tests))


def _edited(files: Mapping[str, Entry | None]) -> list[str]:
    return [path for path, old in files.items() if old]


async def _rerun(
    lab: Lab,
    changes: Sequence[Change],
    settings: Mapping[str, bytes | None],
    tests: Mapping[str, Entry | None],
) -> tuple[_Comparison, set[str]]:
    """With these files put back. Also gives the files that the test commands name there."""
    trees, current, edited = lab.subject.trees, lab.current.modules, _edited(tests)
    if not (edited or settings):
        return _Comparison(), set()
    old_run = await lab.run(await _with_old(lab.subject, tests, settings))
    whole = {c.path for c in changes if c.path in edited and await _keeps_its_tests(trees, c)}
    still_failing = {TestId.of(failure) for run in current.values() for failure in run.judgement.failures}
    titles = {c.path: await titles_in(trees, c) for c in changes if c.path in edited}
    fixtures = [c.path for c in changes if c.path in settings and await _is_about_fixtures(trees, c)]
    doubts = []
    for old in old_run.modules.values():
        own_settings = [path for path in settings if _governs(path, old.module)]
        # In whichever module: a change to the settings may have renamed it.
        excused = {replace(test, module=old.module.id) for test in still_failing} | still_failing
        if (now := current.get(old.module.id)) and set(own_settings) <= set(fixtures):
            # Beside new fixtures, only a test that was itself edited has an edited form.
            passing = [test for test in now.tests("passed") if not own_settings or test.file in edited]
            excused |= with_edited_form(old, now, passing, whole, titles)
        lost = [
            failure.test or f"the tests of {old.module.name}"
            for failure in old.judgement.failures
            if TestId.of(failure) not in excused
        ]
        if old.judgement.infrastructure and old.judgement.reason:
            doubts.append(doubt(old.judgement.reason, module=old.module.id))
        elif lost:
            touched = listing(list(dict.fromkeys([*own_settings, *edited])))
            message = f"The change edits {touched}, and fails the tests as they were: {listing(lost, 10)}."
            doubts.append(weakened(old.module.id, message))
    inputs = {path for module in old_run.graph.modules for path in module.test_inputs}
    return _Comparison(doubts=doubts, old_tests=old_run.modules), inputs


def _governs(settings_file: str, module: Module) -> bool:
    if settings_file == NAME or layout.contains(module.path, settings_file):
        return True
    is_own = layout.named(settings_file, toolchain_named(module.toolchain).settings_files)
    is_above = layout.contains(layout.folder_of(settings_file), module.path)
    return is_own and is_above and facts_of(module.toolchain).settings_reach_down


async def _is_about_fixtures(trees: Trees, change: Change) -> bool:
    if not (differs_only_in_fixtures := known().fixture_files.get(change.path.rpartition("/")[2])):
        return False
    old, new = [await trees.read(entry) if entry else b"" for entry in (change.old, change.new)]
    return differs_only_in_fixtures(old, new)


async def _old_examples(trees: Trees, changes: Sequence[Change], graph: Graph) -> dict[str, Entry]:
    """The files whose examples were edited, with the old ones put back."""
    restored = {}
    for change in changes:
        owner = next((module for module in graph.owners(change.path) if module.tests_documents), None)
        if owner and change.old and not is_test(change.path):
            old, new = await trees.read(change.old), await trees.read(change.new) if change.new else None
            if content := facts_of(owner.toolchain).with_old_examples(change.path, old, new):
                restored[change.path] = change.old if content == old else await trees.write(content)
    return restored


async def _may_be_test(trees: Trees, change: Change, graph: Graph) -> bool:
    if is_test(change.path) or any(change.path in module.test_inputs for module in graph.modules):
        return True
    entry = change.old or change.new
    if entry is None or not layout.named(change.path, _UNUSUAL_TEST_NAMES):
        return False
    return _count_tests(await trees.read(entry)) > 0


def _count_tests(source: bytes) -> int:
    return len(re.findall(rf"(?m)^\s*(?:{'|'.join(known().test_definitions)})".encode(), source))


async def _hidden_settings(subject: Subject, toolchains: Sequence[Toolchain]) -> dict[str, None]:
    """Settings files that git ignores, and that this change may have brought along."""
    patterns = [pattern for toolchain in toolchains for pattern in toolchain.settings_files]
    rules_changed = any(layout.named(path, [".gitignore"]) for path in subject.changed)
    if not rules_changed and not any(layout.named(path, patterns) for path in subject.changed):
        return {}
    patterns = [pattern for pattern in patterns if not pattern.startswith("*.")]  # Not generated sources.
    ignored = [path for path in await subject.trees.repository.ignored() if layout.named(path, patterns)]
    return dict.fromkeys(path for path in ignored if rules_changed or path in subject.changed)


async def _keeps_its_tests(trees: Trees, change: Change) -> bool:
    if not (change.old and change.new):
        return False
    return _count_tests(await trees.read(change.new)) >= _count_tests(await trees.read(change.old))


async def _old_settings(
    trees: Trees, changes: Sequence[Change], toolchains: Sequence[Toolchain]
) -> dict[str, bytes | None]:
    """The settings files in which the way of running tests changed, with the old way put back."""
    restored = {}
    for change in changes:
        for toolchain in toolchains:
            if layout.named(change.path, toolchain.settings_files):
                old = await trees.read(change.old) if change.old else None
                new = await trees.read(change.new) if change.new else None
                if (content := toolchain.with_old_settings(change.path, old, new)) != new:
                    restored[change.path] = content
    return restored


async def _with_old(
    subject: Subject, tests: Mapping[str, Entry | None], settings: Mapping[str, bytes | None]
) -> Variant:
    overlay, checks = dict(tests), None
    for path, content in settings.items():
        overlay[path] = None if content is None else await subject.trees.write(content)
    if NAME in settings:
        with contextlib.suppress(UsageError):  # The change may be the very thing that mends it.
            checks = parse_project_file(settings[NAME]).checks
    return Variant(
        tree=subject.tree,
        overlay=overlay,
        custom_checks=checks,
        affected_by=[*_edited(tests), *settings],
        everything=NAME in settings,
        only_tests=() if settings else _edited(tests),
    )
