"""From what each module's checks showed, and what the audits found, to a verification."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein.verify._model.contract import Workspace
from longrein.verify._model.results import Failure, Finding, ModuleResult, Verification, doubt, finding_of
from longrein.verify._model.verdict import verdict_of, with_findings
from longrein.verify._project.advice import name_a_check
from longrein.verify._project.selection import Choice, Graph
from longrein.verify._run.causes import explained
from longrein.verify._run.runner import ModuleRun


def conclude(
    graph: Graph,
    choices: Sequence[Choice],
    by_id: Mapping[str, ModuleRun],
    audited: Sequence[Finding],
    workspace: Workspace,
    *,
    refused: Sequence[Failure],
    idle: Finding | None,
) -> Verification:
    """`refused` are the failures of gates. `idle` says why no test had to run, if none had to."""
    runs = [by_id[choice.module.id] for choice in choices]
    tested = [run for run in runs if run.judgement.verdict == "passed" and run.judgement.evidence != "none"]
    failures = (*(explained(f, workspace) for run in runs for f in run.judgement.failures), *refused)
    findings = [*audited, *_unproven_modules(graph, choices, runs, tested, workspace)]
    if all(failure.preexisting for failure in failures):  # Those can be excused, and must hide nothing.
        findings += (doubt(why, module=run.module.id) for run in runs if (why := run.judgement.incomplete))
        if verdict_of(findings, tested=True) == "passed":
            findings += map(doubt, _without_a_pass(graph, choices, runs))
    if not failures and (blocked := [run.module.name for run in runs if run.judgement.blocked]):
        findings.append(
            doubt(Reason(code="no-tests", message=f"The tests of {listing(blocked)} did not run."))
        )
    findings = [*map(finding_of, failures), *findings]
    if verdict_of(findings, tested=bool(tested)) == "skipped":
        findings.append(idle or _no_project(workspace))
    doubted = {finding.module for finding in audited if finding.severity == "doubt"}
    modules = tuple(
        _result(choice, run, is_doubted=run.module.id in doubted)
        for choice, run in zip(choices, runs, strict=True)
    )
    unjudged = Verification(verdict=verdict_of((), tested=bool(tested)), modules=modules)
    return replace(with_findings(unjudged, findings), failures=failures)


def _no_project(workspace: Workspace) -> Finding:
    message = f"Found no project with tests. {name_a_check('.', workspace)}"
    return Finding(code="unsupported", severity="doubt", message=message)


def _unproven_modules(
    graph: Graph,
    choices: Sequence[Choice],
    runs: Sequence[ModuleRun],
    tested: Sequence[ModuleRun],
    workspace: Workspace,
) -> Iterator[Finding]:
    tested_ids = {run.module.id for run in tested}
    tested_builds = {(run.module.toolchain, run.module.build_root) for run in tested}
    for choice, run in zip(choices, runs, strict=True):
        module, reason = run.module, run.judgement.reason
        needs_proof = choice.changed or (
            choice.wide and (module.toolchain, module.build_root) not in tested_builds
        )
        excused = run.judgement.merely_untested and (
            not needs_proof or any(user.id in tested_ids for user, _ in graph.dependents(module))
        )
        if reason and not excused:
            is_a_project = reason.code == "unsupported" and (workspace.root / module.path).is_dir()
            hint = f" {name_a_check(module.path, workspace)}" if is_a_project else ""
            yield doubt(replace(reason, message=reason.message + hint), module=module.id)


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


def _result(choice: Choice, run: ModuleRun, *, is_doubted: bool) -> ModuleResult:
    module = run.module
    return ModuleResult(
        id=module.id,
        toolchain=module.toolchain,
        path=module.path,
        name=module.name,
        because=choice.because,
        verdict="unverified" if is_doubted else run.judgement.verdict,
        evidence=run.judgement.evidence,
        tests=run.results.tests if run.results else None,
    )
