"""A change that touches the tests, or how they run, must also pass the tests as they were.

Those run in a copy of the tree, and each that fails there is judged: changing an expectation is ordinary
work, and loosening, removing or silencing a test is not.
"""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from longrein._core.errors import UsageError
from longrein._core.text import decode, listing, one_line
from longrein._git.trees import SUBMODULE, Change, Entry, Trees
from longrein.verify._audits.edited_tests import own_name, title_pattern
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import Module, Subject, Toolchain
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Finding, doubt
from longrein.verify._project import layout
from longrein.verify._project.named_scripts import runs_tests, with_old_scripts
from longrein.verify._project.project_file import NAME, parse_project_file
from longrein.verify._project.selection import Graph
from longrein.verify._project.survey import is_test, is_test_data, toolchain_named, toolchains_for
from longrein.verify._proof.scope import read_suites
from longrein.verify._run.runner import ModuleRun
from longrein.verify._toolchains.registry import facts_of, known

_UNUSUAL_TEST_NAMES = ("*test*", "*check*", "*spec*")  # A runner can be told to look for any name.


@dataclass(frozen=True, kw_only=True)
class _Comparison:
    doubts: Sequence[Finding] = ()
    remarks: Sequence[Finding] = ()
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
    audit = await _compare(lab, subject.base or subject.tree, subject.changes)
    lab.edited_tests, lab.with_old_tests = audit.edited, audit.old_tests
    passing = {test for run in runs for test in run.tests("passed")}
    suspect = [
        setback.tree
        for setback in subject.setbacks
        if not passing.issuperset(TestId.of(f) for f in setback.failures if f.test != f.file)
    ]
    remarks = {(found.code, found.module, found.test): found for found in audit.remarks}
    for tree in dict.fromkeys(filter(None, [subject.start, *suspect])):
        if not audit.doubts:
            audit = await _compare(lab, tree, await subject.trees.changes(tree, subject.tree))
            if tree == subject.start:  # An agent may mend the tests of its own earlier attempts.
                remarks = {(found.code, found.module, found.test): found for found in audit.remarks} | remarks
    return [*audit.doubts, *remarks.values()]


async def _compare(lab: Lab, tree: str, since: Sequence[Change]) -> _Comparison:
    subject, graph, options = lab.subject, lab.graph, lab.options
    trees, runs = subject.trees, lab.current.modules.values()
    changes = [c for c in since if not any(e and e.mode == SUBMODULE for e in (c.old, c.new))]
    toolchains = toolchains_for([*lab.workspace.files, *subject.changed])
    settings = {
        **await _hidden_settings(subject, toolchains),
        **await _old_settings(trees, changes, toolchains),
    }
    settings |= await _old_scripts(trees, [c for c in changes if c.path not in settings], graph)
    ran = {test.file for run in runs for test in run.tests("passed", "failed", "skipped")}
    unsure = {c.path: c.old for c in changes if await _may_be_test(trees, c, graph)}
    tests = {c.path: c.old for c in changes if is_test(c.path) or (c.path in unsure and c.path in ran)}
    tests |= {c.path: c.old for c in changes if is_test_data(c.path)}
    tests |= await _old_examples(trees, changes, graph)
    tests |= await _old_inline_tests(trees, [c for c in changes if c.path not in tests])
    # Old failures can be excused, so they do not settle the matter.
    decided = any(
        run.judgement.infrastructure or not all(f.preexisting for f in run.judgement.failures) for run in runs
    )
    if decided or options.allow_test_changes or options.build_only:
        return _Comparison(edited=_edited(unsure | tests))
    rerun = partial(_rerun, lab, tree, changes, settings)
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
    tree: str,
    changes: Sequence[Change],
    settings: Mapping[str, bytes | None],
    tests: Mapping[str, Entry | None],
) -> tuple[_Comparison, set[str]]:
    """With these files put back. Also gives the files that the test commands name there."""
    trees, current, edited = lab.subject.trees, lab.current.modules, _edited(tests)
    if not (edited or settings):
        return _Comparison(), set()
    variant = await _with_old(lab.subject, tests, settings)
    ran = {test.file for run in current.values() for test in run.tests("passed", "failed")}
    if not settings and ran.issuperset(edited):  # Else one of them may serve any test, as a helper does.
        if ran.issuperset(tests) and await _were_only_added_to(lab, changes, edited):
            return _Comparison(), {path for module in lab.graph.modules for path in module.test_inputs}
        variant = replace(variant, only_tests=edited)
    old_run = await lab.run(variant)
    inputs = {path for module in old_run.graph.modules for path in module.test_inputs}
    # In whichever module: a change to the settings may have renamed it.
    still_failing = {(f.file, f.test) for run in current.values() for f in run.judgement.failures}
    own_settings = {
        name: [path for path in settings if _governs(path, run.module)]
        for name, run in old_run.modules.items()
    }
    runs, lost, findings = old_run.modules, list[TestId](), list[Finding]()
    if any((f.file, f.test) not in still_failing for run in runs.values() for f in run.judgement.failures):
        from longrein.verify._audits.bent_tests import Tribunal
        from longrein.verify._audits.revision import read_revision

        fixtures = [c.path for c in changes if c.path in settings and await _is_about_fixtures(trees, c)]
        revision = await read_revision(lab, changes, tests, fixtures)
        judged = await Tribunal(lab, revision, variant, old_tree=tree).judge(
            old_run,
            is_excused=lambda test: (test.file, test.name) in still_failing,
            may_have_forms=lambda name: set(own_settings.get(name, ())) <= set(fixtures),
        )
        runs, lost, findings = judged.runs, judged.lost, judged.findings
    doubts = [found for found in findings if found.severity == "doubt"]
    for name, old in runs.items():
        if old.judgement.infrastructure and old.judgement.reason:
            doubts.append(doubt(old.judgement.reason, module=name))
    for name in dict.fromkeys(test.module for test in lost):
        whole = f"the tests of {runs[name].module.name if name in runs else name}"
        own = listing([test.name or whole for test in lost if test.module == name], 10)
        touched = list(dict.fromkeys([*own_settings.get(name, ()), *edited]))
        verb = "deletes" if {change.path for change in changes if not change.new} >= {*touched} else "edits"
        message = f"The change {verb} {listing(touched)}. Without that, {own} would fail on the new code."
        doubts.append(weakened(name, message + _why_none_ran(runs.get(name))))
    remarks = [found for found in findings if found.severity != "doubt"]
    return _Comparison(doubts=doubts, remarks=remarks, old_tests=runs), inputs


async def _were_only_added_to(lab: Lab, changes: Sequence[Change], paths: Sequence[str]) -> bool:
    """If so, the verdict's own run was one of the tests as they were."""
    runs, by_path = lab.current.modules.values(), {change.path: change for change in changes}
    if not all(map(is_test, paths)):  # Code may hold tests too.
        return False
    troubled = {test.file for run in runs for test in run.tests("failed", "skipped")}
    for path in paths:
        suites = await read_suites(by_path[path], lab.subject.trees) if path not in troubled else []
        if not (suites and suites[1].only_adds_to(suites[0])):
            return False
        old, new = (suite.tests for suite in suites)
        added = [title_pattern(test.title) for test in new[len(old) :]]
        passed = [own_name(test) for run in runs for test in run.tests("passed") if test.file == path]
        # One that runs first could prepare the ground for the old ones.
        are_new = [any(title.search(name) for title in added) for name in passed]
        if are_new != sorted(are_new) or are_new.count(False) < len(old) or are_new.count(True) < len(added):
            return False
    return True


def _why_none_ran(run: ModuleRun | None) -> str:
    """Nothing else would show it, and the cause may be a mere package that has gone."""
    said = (failure.message for failure in run.judgement.failures if not failure.test) if run else ()
    errors = (line for text in said for line in re.findall(r"(?m)\b\w+(?:Error|Exception): .*", text))
    return next((f" The error is {one_line(line, 200).rstrip('.')}." for line in errors), "")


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


async def _old_inline_tests(trees: Trees, changes: Sequence[Change]) -> dict[str, Entry]:
    """The new code with its old tests. If any were edited then all go back, since they may share helpers."""
    restored, is_edited = {}, False
    for change in changes:
        ending = f".{change.path.rpartition('.')[2]}"
        if change.old and change.new and (join := known().with_tests_of.get(ending)):
            old, new = await trees.read(change.old), await trees.read(change.new)
            is_edited |= known().edits_tests[ending](old, new)
            if (content := join(new, old)).split() != join(new, new).split():
                restored[change.path] = content
    return {path: await trees.write(content) for path, content in restored.items() if is_edited}


async def _old_scripts(trees: Trees, changes: Sequence[Change], graph: Graph) -> dict[str, bytes]:
    """The manifests with a changed script that a test command reaches, as through a shell script."""
    restored = {}
    for change in changes:
        runners = known().script_runners.get(change.path.rpartition("/")[2], ())
        callers = (m for m in graph.modules if m.role != "lint" and not m.command_words.isdisjoint(runners))
        called = {w for m in callers if layout.contains(m.path, change.path) for w in m.command_words}
        if called and change.old and change.new:
            old, new = await trees.read(change.old), await trees.read(change.new)
            if content := with_old_scripts(old, new, called):
                restored[change.path] = content
    return restored


async def _may_be_test(trees: Trees, change: Change, graph: Graph) -> bool:
    if is_test(change.path) or any(change.path in module.test_inputs for module in graph.modules):
        return True
    if change.old and any(change.path in module.shell_scripts for module in graph.modules):
        return runs_tests(decode(await trees.read(change.old)))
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
    )
