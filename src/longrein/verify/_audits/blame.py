"""Whether a failure is the change's doing: it may be flaky, or have been there before."""

import re
from collections.abc import Sequence
from dataclasses import replace

from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import BaseFindings, Module, Workspace
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Failure, Finding
from longrein.verify._project import layout
from longrein.verify._run.judge import Judgement
from longrein.verify._run.runner import ModuleRun
from longrein.verify._toolchains.registry import known

_MOST_RETRIED = 20


async def old_failures(lab: Lab) -> list[Finding]:
    """Mark each failure by how its test does on the base.

    A test may fail alone for want of the others, so only a whole run there lets all failures be old ones.
    """
    failing = lab.current.failing
    failures = [failure for run in failing for failure in run.judgement.failures]
    if not set(lab.history.old).issuperset(map(TestId.of, failures)):
        await ask_the_base(lab, failing, narrowly=True)
        if not all(failure.preexisting for run in failing for failure in run.judgement.failures):
            return []
    await ask_the_base(lab, failing, narrowly=False)
    return []


async def ask_the_base(lab: Lab, failing: Sequence[ModuleRun], *, narrowly: bool) -> None:
    """About the tests that failed, or their whole modules, unless this task has the answer."""
    subject, on_base = lab.subject, lab.subject.base_findings
    if not (lab.options.investigate and failing and subject.base):
        return
    # The base would run with the change's dependencies, and could fail for their sake alone.
    if any(layout.named(path, known().lockfiles) for path in subject.changed):
        return
    if _base_would_borrow_the_change(lab.workspace):
        return
    if subject.base == subject.tree and not subject.changed:
        on_base.update((run.module.id, BaseFindings(failures=run.judgement.failures)) for run in failing)
    added = {change.path for change in subject.changes if not change.old}
    questions: dict[str, set[TestId] | None] = {}
    for run in failing:
        tests = {TestId.of(failure) for failure in run.judgement.failures}
        has = on_base.setdefault(run.module.id, BaseFindings(asked=frozenset())).asked
        if has is not None and not (narrowly and all(test.name for test in tests)):
            questions[run.module.id] = None
        elif has is not None and (unasked := {test for test in tests - has if test.file not in added}):
            questions[run.module.id] = unasked
    whole = [name for name, tests in questions.items() if tests is None]
    only = [test for tests in questions.values() for test in tests or ()]
    for variant in (
        Variant(tree=subject.base, modules=whole),
        Variant(tree=subject.base, only=only, is_hurried=True),
    ):
        if names := {*variant.modules, *(test.module for test in variant.only)}:
            old = await lab.run(replace(variant, is_base=True))
            on_base.update(
                (name, _learnt(on_base[name], old.modules.get(name), questions[name], lab)) for name in names
            )
    for run in failing:
        marked = [
            replace(f, preexisting=_was_there(f, on_base[run.module.id])) for f in run.judgement.failures
        ]
        run.judgement = replace(run.judgement, failures=tuple(marked))


def _learnt(before: BaseFindings, run: ModuleRun | None, asked: set[TestId] | None, lab: Lab) -> BaseFindings:
    if run is None:  # A module that is new had no failure.
        return BaseFindings()
    judgement = run.judgement
    # If the base's tests loaded the change's code, their failures say nothing about the base.
    if judgement.incomplete and judgement.incomplete.code == "install":
        return BaseFindings(tests_ran=False)
    ran = judgement.evidence != "none" or judgement.verdict == "passed" or judgement.merely_untested
    # Some runners cannot be kept to chosen tests.
    if asked is None or _ran_all(run, lab.current.modules[run.module.id], asked):
        return BaseFindings(failures=judgement.failures, tests_ran=ran)
    # A threshold of coverage may fail a command of which only some tests were wanted.
    failures = (f for f in judgement.failures if (f.test or not ran) and f not in before.failures)
    return BaseFindings(
        failures=(*before.failures, *failures),
        tests_ran=ran or (judgement.reason is not None and not judgement.infrastructure),
        asked=frozenset(asked).union(before.asked or ()),
    )


def _ran_all(on_base: ModuleRun, now: ModuleRun, asked: set[TestId]) -> bool:
    every = {*now.tests("passed", "failed")}
    return every > asked and every <= {*on_base.tests("passed", "failed", "skipped")}


async def upset_by_tracing(lab: Lab) -> list[Finding]:
    """A traced module that went wrong as a whole runs again untraced. `flaky_tests` does that for a test."""
    upset = [
        run.module
        for run in lab.current.modules.values()
        if run.footprints is not None and _went_wrong_as_a_whole(run.judgement)
    ]
    lab.current.modules |= await lab.run_again(upset) if lab.options.investigate else {}
    return []


def _went_wrong_as_a_whole(judgement: Judgement) -> bool:
    if judgement.failures:
        return not any(TestId.of(failure).is_single for failure in judgement.failures)
    return judgement.doubted and not judgement.infrastructure


async def flaky_tests(lab: Lab) -> list[Finding]:
    """Run the tests that newly fail once more, and let off those that then pass.

    One that only fails after another passes alone, too. So it has to pass in a run of its whole module.
    """
    if not lab.options.investigate:
        return []
    run = lab.current
    suspects = await _passing_alone(lab)
    # Those that another's failure kept from being judged get their chance, too.
    blocked = [m for m in run.modules.values() if suspects and (m.judgement.blocked or m.judgement.doubted)]
    again = await lab.run_again([other.module for other in (*suspects, *blocked)])
    run.modules |= {other.module.id: again[other.module.id] for other in blocked}
    for first in suspects:
        second = again[first.module.id]
        passed = second.passed
        still = tuple(failure for failure in first.judgement.failures if TestId.of(failure) not in passed)
        # Only a run that passed as a whole can take the place of one that failed.
        if still or second.judgement.verdict == "passed":
            let_off = [failure for failure in first.judgement.failures if failure not in still]
            if first.footprints is not None and not still:
                let_off, first.footprints = await _pass_when_traced(let_off, first.module, lab), None
            lab.flaky += let_off
            first.judgement, first.results = (
                (replace(first.judgement, failures=still), first.results)
                if still
                else (second.judgement, second.results)
            )
    # What fails only among the others may have done so on the base.
    await ask_the_base(lab, [first for first in suspects if first.judgement.failures], narrowly=False)
    return []


async def _passing_alone(lab: Lab) -> list[ModuleRun]:
    """The modules that are worth a second whole run."""
    new = {
        run.module.id: [
            TestId.of(f) for f in run.judgement.failures if TestId.of(f).is_single and not f.preexisting
        ]
        for run in lab.current.failing
    }
    runs = [run for run in lab.current.failing if new[run.module.id]]
    partial = [
        run for run in runs if len(run.tests("passed", "failed")) > len(new[run.module.id][:_MOST_RETRIED])
    ]
    only = [test for run in partial for test in new[run.module.id][:_MOST_RETRIED]]
    alone = await lab.run_again([run.module for run in partial], only=only)

    def is_settled(module: str) -> bool:
        still = {TestId.of(failure) for failure in alone[module].judgement.failures}
        fails = [test in still for test in new[module][:_MOST_RETRIED]]
        return all(fails) or (any(fails) and len(new[module]) > _MOST_RETRIED)

    return [run for run in runs if not (run.module.id in alone and is_settled(run.module.id))]


async def _pass_when_traced(failures: list[Failure], module: Module, lab: Lab) -> list[Failure]:
    """One that fails again is not flaky: the tracing upsets it."""
    again = (await lab.run_again([module], traced=True))[module.id]
    return [failure for failure in failures if TestId.of(failure) in again.passed]


def _base_would_borrow_the_change(workspace: Workspace) -> bool:
    """Git holds no old form of an inner repository or an ignored file, so a copy gets the new."""
    root, listed = workspace.root, set(workspace.files)
    present = (
        path for path in workspace.changed if (root / path).exists() and not (root / path).is_symlink()
    )
    return any(path not in listed or (root / path).is_dir() for path in present)


def _was_there(failure: Failure, base: BaseFindings) -> bool | None:
    before = base.failures
    if TestId.of(failure) in map(TestId.of, before):
        # A command that failed as a whole on both sides may have done so for two reasons.
        return True if failure.test or any(_gist(old) == _gist(failure) for old in before) else None
    return False if base.tests_ran else None


def _gist(failure: Failure) -> str:
    """Without what differs from run to run: numbers, and the folders of absolute paths."""
    return re.sub(r"\d+|/[\w./@+-]*/", "", failure.message)
