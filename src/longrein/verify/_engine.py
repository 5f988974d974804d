"""One verification: survey, choose, run, audit, check the gates, conclude and prove."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace

from longrein._core.text import listing
from longrein._core.values import reason_for
from longrein.verify._audits.registry import findings_of, run_audits
from longrein.verify._audits.sparse import not_checked_out
from longrein.verify._gates.report import GateReport, check_gates
from longrein.verify._lab.lab import Lab
from longrein.verify._lab.workspace import opened, prepared
from longrein.verify._model.contract import Module, Subject, UnverifiableError
from longrein.verify._model.identity import TestId
from longrein.verify._model.options import Options
from longrein.verify._model.results import Finding, Verification, doubt
from longrein.verify._model.verdict import without_a_run
from longrein.verify._project.readers import with_readers
from longrein.verify._project.survey import survey
from longrein.verify._proof.grading import with_proof
from longrein.verify._proof.scope import ProofScope, read_scope
from longrein.verify._run.causes import explained
from longrein.verify._run.conclusion import conclude
from longrein.verify._run.history import RunHistory
from longrein.verify._run.runner import Run
from longrein.verify._triage.first_run import FirstRun


@dataclass(kw_only=True)
class Trace:
    """How a verification came about, for a report that needs more than its result."""

    owners: Sequence[Module] = ()
    run: Run = field(default_factory=Run)


async def verify(subject: Subject, options: Options, trace: Trace | None = None) -> Verification:
    try:
        return await _verify(subject, options, trace or Trace())
    except UnverifiableError as error:
        return without_a_run(doubt(reason_for(error)), subject.changed)


async def _verify(subject: Subject, options: Options, trace: Trace) -> Verification:
    async with opened(subject, options) as (workspace, confined):
        graph, changed = await survey(workspace), tuple(subject.changed)
        only_prose = not options.everything and all(map(graph.is_inert, changed))
        idle = _inert(changed) if only_prose else None
        choices = with_readers(graph, graph.choose(changed, everything=options.everything), workspace)
        lab = Lab(subject=subject, workspace=workspace, graph=graph, options=options, choices=tuple(choices))
        absent = await findings_of(not_checked_out, lab)
        if only_prose and not (choices or absent):
            return _concluded(lab, await check_gates(lab), [], idle)
        trace.owners = [module for path in changed for module in graph.owners(path)]
        if options.resume_with is not None:
            choices = [choice for choice in choices if choice.module.path in options.resume_with]
        failed_last = {failure.module for setback in subject.setbacks[-1:] for failure in setback.failures}
        lab.choices = sorted(choices, key=lambda choice: choice.module.id not in failed_last)
        scope = await read_scope(lab) if options.proof and not options.build_only else ProofScope()
        lab.workspace = workspace = replace(workspace, traced=scope.traced)
        async with prepared(subject, workspace) as setup, _with_history(lab):
            first = FirstRun(lab)
            is_whole = await first.run()
            trace.run = lab.current
            if is_whole:
                await run_audits(lab)
            verification = _concluded(lab, await check_gates(lab) if is_whole else GateReport(), absent, idle)
            if options.proof and verification.verdict == "passed":
                verification = await with_proof(verification, lab, scope, tests_took=first.seconds)
    return replace(
        verification,
        commands=(*setup[:1], *lab.current.commands, *setup[1:]),
        confined=confined if lab.current.commands else None,
    )


def _concluded(lab: Lab, gates: GateReport, more: Sequence[Finding], idle: Finding | None) -> Verification:
    findings, run = [*lab.findings, *more, *gates.notes], lab.current
    return replace(
        conclude(
            lab.graph, lab.choices, run.modules, findings, lab.workspace, refused=gates.failures, idle=idle
        ),
        changed_files=tuple(lab.subject.changed),
        commands=tuple(run.commands),
        flaky=tuple(explained(failure, lab.workspace) for failure in lab.flaky),
        edited_tests=tuple(lab.edited_tests),
        coverage=lab.coverage,
        gates=tuple(gates.gates),
    )


@contextlib.asynccontextmanager
async def _with_history(lab: Lab) -> AsyncIterator[None]:
    """A worktree shares that of its project."""
    project = lab.subject.trees.repository.origin or lab.workspace.root
    lab.history = history = RunHistory.read(project, lab.options.state)
    yield
    failures = [failure for run in lab.current.failing for failure in run.judgement.failures]
    history.failed = [*map(TestId.of, failures)]
    history.old = [TestId.of(failure) for failure in failures if failure.preexisting]
    if lab.options.investigate and not lab.options.build_only:
        history.write(project, lab.options.state)


def _inert(changed: Sequence[str]) -> Finding:
    return Finding(code="inert", severity="note", message=f"Nothing to test in {listing(changed)}.")
