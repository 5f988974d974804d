"""One verification: survey, choose, run, and conclude."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from longrein._core.text import listing
from longrein._core.values import Reason, reason_for
from longrein.verify._audits.blame import mark_preexisting, retry
from longrein.verify._audits.copy_faults import discount_copy_faults
from longrein.verify._audits.coverage import changed_lines, over_changes
from longrein.verify._audits.old_tests import Audit, audit_tests
from longrein.verify._audits.skips import audit_skips
from longrein.verify._audits.sparse import not_checked_out
from longrein.verify._lab.workspace import opened, prepared
from longrein.verify._model.contract import Module, Subject, UnverifiableError
from longrein.verify._model.options import Options
from longrein.verify._model.results import Coverage, ModuleResult, Verdict, Verification
from longrein.verify._project.nested import untested_projects
from longrein.verify._project.project_file import example_check
from longrein.verify._project.readers import with_readers
from longrein.verify._project.selection import Choice, Graph
from longrein.verify._run.runner import ModuleRun, Run, cases_of, run_modules
from longrein.verify._toolchains.registry import is_test, survey

_NO_TESTS = f"Found no project with tests. Name its test command in longrein.toml:\n{example_check('.')}"
_NO_PROJECT = Verification(verdict="unverified", reasons=(Reason(code="unsupported", message=_NO_TESTS),))


@dataclass(kw_only=True)
class Trace:
    """How a verification came about, for a report that needs more than its result."""

    owners: Sequence[Module] = ()
    run: Run = field(default_factory=Run)


async def verify(subject: Subject, options: Options, trace: Trace | None = None) -> Verification:
    try:
        return await _verify(subject, options, trace or Trace())
    except UnverifiableError as error:
        return Verification(
            verdict="unverified", changed_files=tuple(subject.changed), reasons=(reason_for(error),)
        )


async def _verify(subject: Subject, options: Options, trace: Trace) -> Verification:
    async with opened(subject, options) as (workspace, confined):
        graph = await survey(workspace)
        changed = tuple(subject.changed)
        only_prose = not options.everything and all(map(graph.is_inert, changed))
        choices = with_readers(graph, graph.choose(changed, everything=options.everything), workspace)
        absent = await not_checked_out(subject, workspace, choices, everything=options.everything)
        if only_prose and not (choices or absent):
            return _skipped(changed)
        trace.owners = [module for path in changed for module in graph.owners(path)]
        if options.resume_with is not None:
            choices = [choice for choice in choices if choice.module.path in options.resume_with]
        failed_last = {failure.module for setback in subject.setbacks[-1:] for failure in setback.failures}
        choices.sort(key=lambda choice: choice.module.id not in failed_last)
        async with prepared(subject, workspace) as setup:
            run = await run_modules([choice.module for choice in choices], graph, workspace, options)
            trace.run, flaky = run, []
            if options.investigate:
                await mark_preexisting(run, subject, workspace, options)
                flaky = await retry(run, graph, workspace, options)
                await discount_copy_faults(run, subject, workspace, options)
            audit = await audit_tests(subject, workspace, graph, list(run.modules.values()), options)
            audit = await audit_skips(audit, subject, workspace, list(run.modules.values()), options)
    cases = (case for ran in run.modules.values() for case in cases_of(ran))
    tests_run = {case.file for case in cases if case.file and case.outcome != "skipped"}
    gaps = [*absent, *untested_projects(graph, workspace, tests_run)]
    verification = replace(
        _conclude(graph, choices, run, audit, gaps, _skipped(changed) if only_prose else _NO_PROJECT),
        changed_files=changed,
        commands=(*setup[:1], *run.commands, *audit.commands, *setup[1:]),
        flaky=tuple(flaky),
        edited_tests=tuple(audit.edited),
        confined=confined if run.commands else None,
    )
    if workspace.coverage:
        return _with_coverage(verification, await _coverage(subject, graph, run), options.fail_under)
    return verification


def _skipped(changed: tuple[str, ...]) -> Verification:
    reason = Reason(code="inert", message=f"Nothing to test in {listing(changed)}.")
    return Verification(verdict="skipped", changed_files=changed, reasons=(reason,))


async def _coverage(subject: Subject, graph: Graph, run: Run) -> Coverage:
    reported = {report.path for report in run.coverage}
    changed = {}
    for change in subject.changes:
        is_source = any(change.path.endswith(module.suffixes) for module in graph.owners(change.path))
        if change.new and (is_source or change.path in reported) and not is_test(change.path):
            changed[change.path] = changed_lines(await subject.trees.hunks(change))
    return over_changes(run.coverage, changed)


def _with_coverage(verification: Verification, coverage: Coverage, fail_under: float | None) -> Verification:
    verification = replace(verification, coverage=coverage)
    if fail_under is None:
        return verification
    verdict: Verdict
    if coverage.percent is not None and coverage.percent < fail_under:
        verdict, message = (
            "failed",
            f"{coverage.percent:.1f}% of the changed lines ran, under {fail_under:g}%.",
        )
    elif unknown := [file.path for file in coverage.files if file.no_data]:
        verdict, message = "unverified", f"There is no coverage data for {listing(unknown)}."
    else:
        return verification
    verdict = "failed" if verification.verdict == "failed" else verdict
    return replace(
        verification,
        verdict=verdict,
        reasons=(*verification.reasons, Reason(code="coverage", message=message)),
    )


def _without_a_pass(graph: Graph, choices: Sequence[Choice], runs: Sequence[ModuleRun]) -> list[Reason]:
    """Were its old failures excused, a module would still need a test that passed."""
    proving = {run.module.id for run in runs if run.results and run.results.counts.passed}
    proving |= {run.module.id for run in runs if run.judgement.evidence == "exit-code"}
    unproven = [
        run.module.name
        for choice, run in zip(choices, runs, strict=True)
        if any(failure.test for failure in run.judgement.failures) and (choice.changed or not proving)
        if proving.isdisjoint([run.module.id, *(user.id for user, _ in graph.dependents(run.module))])
    ]
    return [Reason(code="no-tests", message=f"No test of {listing(unproven)} passed.")] if unproven else []


def _conclude(
    graph: Graph,
    choices: Sequence[Choice],
    whole: Run,
    audit: Audit,
    gaps: Sequence[Reason],
    idle: Verification,
) -> Verification:
    """`idle` is the result if no test ran, and nothing went wrong."""
    runs = [whole.modules[choice.module.id] for choice in choices]
    tested = {
        run.module.id
        for run in runs
        if run.judgement.verdict == "passed" and run.judgement.evidence != "none"
    }
    tested_builds = {(run.module.toolchain, run.module.build_root) for run in runs if run.module.id in tested}
    reasons = [*(reason for _, reason in audit.doubts), *gaps]
    modules = []
    for choice, run in zip(choices, runs, strict=True):
        module, judgement = run.module, run.judgement
        needs_proof = choice.changed or (
            choice.wide and (module.toolchain, module.build_root) not in tested_builds
        )
        excused = judgement.merely_untested and (
            not needs_proof or any(user.id in tested for user, _ in graph.dependents(module))
        )
        if judgement.reason and not excused:
            hint = f" Name its test command in longrein.toml:\n{example_check(module.path)}"
            reasons.append(
                replace(judgement.reason, message=judgement.reason.message + hint)
                if judgement.reason.code == "unsupported"
                else judgement.reason
            )
        doubted = any(module_id == module.id for module_id, _ in audit.doubts)
        modules.append(
            ModuleResult(
                id=module.id,
                toolchain=module.toolchain,
                path=module.path,
                name=module.name,
                because=choice.because,
                verdict="unverified" if doubted else judgement.verdict,
                evidence=judgement.evidence,
                tests=run.results.tests if run.results else None,
            )
        )
    failures = tuple(failure for run in runs for failure in run.judgement.failures)
    if all(failure.preexisting for failure in failures):  # Those can be excused, and must hide nothing.
        reasons += (run.judgement.incomplete for run in runs if run.judgement.incomplete)
        reasons += [] if reasons else _without_a_pass(graph, choices, runs)
    if not failures and (blocked := [run.module.name for run in runs if run.judgement.blocked]):
        reasons.append(Reason(code="no-tests", message=f"The tests of {listing(blocked)} did not run."))
    if not (tested or failures or reasons):
        return replace(idle, modules=tuple(modules))
    verdict: Verdict = "failed" if failures else "unverified" if reasons else "passed"
    return Verification(
        verdict=verdict, reasons=tuple(dict.fromkeys(reasons)), modules=tuple(modules), failures=failures
    )
