"""Whether a failure is the change's doing: it may be flaky, or have been there before."""

import re
from dataclasses import replace

from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Failure, Finding
from longrein.verify._project import layout
from longrein.verify._run.judge import Judgement
from longrein.verify._toolchains.registry import known


async def old_failures(lab: Lab) -> list[Finding]:
    """Mark each failure by a run of its module on the base, unless this task already has one."""
    subject, failing = lab.subject, lab.current.failing
    if not (lab.options.investigate and failing and subject.base):
        return []
    # The base would run with the change's dependencies, and could fail for their sake alone.
    if any(layout.named(path, known().lockfiles) for path in subject.changed):
        return []
    if _base_would_borrow_the_change(lab.workspace):
        return []
    on_base = subject.base_findings
    if subject.base == subject.tree and not subject.changed:
        on_base.update((run.module.id, (run.judgement.failures, True)) for run in failing)
    elif unknown := {module_run.module.id for module_run in failing} - on_base.keys():
        old = await lab.run(Variant(tree=subject.base, is_base=True, modules=unknown))
        on_base.update(dict.fromkeys(unknown, ((), True)))  # A module that is new had no failure.
        for module_id, found in old.modules.items():
            ran = (
                found.judgement.evidence != "none"
                or found.judgement.verdict == "passed"
                or found.judgement.merely_untested
            )
            # If the base's tests loaded the change's code, their failures say nothing about the base.
            misled = found.judgement.incomplete is not None and found.judgement.incomplete.code == "install"
            on_base[module_id] = ((), False) if misled else (found.judgement.failures, ran)
    for module_run in failing:
        before, tests_ran = on_base[module_run.module.id]
        marked = [
            replace(f, preexisting=_was_there(f, before, tests_ran)) for f in module_run.judgement.failures
        ]
        module_run.judgement = replace(module_run.judgement, failures=tuple(marked))
    return []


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
    """Run each module with a newly failing test once more, and let off the tests that then pass.

    The whole module, since a test that only fails after another one would pass alone.
    """
    if not lab.options.investigate:
        return []
    run = lab.current
    suspects = [
        module_run
        for module_run in run.failing
        if any(TestId.of(f).is_single and not f.preexisting for f in module_run.judgement.failures)
    ]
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
    return []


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


def _was_there(failure: Failure, before: tuple[Failure, ...], tests_ran: bool) -> bool | None:
    if TestId.of(failure) in map(TestId.of, before):
        # A command that failed as a whole on both sides may have done so for two reasons.
        return True if failure.test or any(_gist(old) == _gist(failure) for old in before) else None
    return False if tests_ran else None


def _gist(failure: Failure) -> str:
    """Without what differs from run to run: numbers, and the folders of absolute paths."""
    return re.sub(r"\d+|/[\w./@+-]*/", "", failure.message)
