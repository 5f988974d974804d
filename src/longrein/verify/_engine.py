"""One verification: survey, choose, run, audit, conclude and prove."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from longrein._core.text import listing
from longrein._core.values import reason_for
from longrein.verify._audits.registry import findings_of, run_audits
from longrein.verify._audits.sparse import not_checked_out
from longrein.verify._lab.lab import Lab
from longrein.verify._lab.workspace import opened, prepared
from longrein.verify._model.contract import Module, Subject, UnverifiableError
from longrein.verify._model.options import Options
from longrein.verify._model.results import Finding, Verification, doubt
from longrein.verify._model.verdict import without_a_run
from longrein.verify._project.project_file import example_check
from longrein.verify._project.readers import with_readers
from longrein.verify._project.survey import survey
from longrein.verify._proof.grading import with_proof
from longrein.verify._proof.scope import ProofScope, read_scope
from longrein.verify._run.conclusion import conclude
from longrein.verify._run.runner import Run, run_modules

_NO_TESTS = f"Found no project with tests. Name its test command in longrein.toml:\n{example_check('.')}"
_NO_PROJECT = Finding(code="unsupported", severity="doubt", message=_NO_TESTS)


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
        idle = _inert(changed) if only_prose else _NO_PROJECT
        choices = with_readers(graph, graph.choose(changed, everything=options.everything), workspace)
        lab = Lab(subject=subject, workspace=workspace, graph=graph, options=options, choices=tuple(choices))
        absent = await findings_of(not_checked_out, lab)
        if only_prose and not (choices or absent):
            return without_a_run(idle, changed)
        trace.owners = [module for path in changed for module in graph.owners(path)]
        if options.resume_with is not None:
            choices = [choice for choice in choices if choice.module.path in options.resume_with]
        failed_last = {failure.module for setback in subject.setbacks[-1:] for failure in setback.failures}
        choices.sort(key=lambda choice: choice.module.id not in failed_last)
        scope = await read_scope(lab) if options.proof and not options.build_only else ProofScope()
        lab.workspace = workspace = replace(workspace, traced=scope.traced)
        async with prepared(subject, workspace) as setup:
            modules = [choice.module for choice in choices]
            began = time.monotonic()
            trace.run = lab.current = await run_modules(modules, graph, workspace, options)
            took = time.monotonic() - began
            await run_audits(lab)
            verification = conclude(graph, choices, lab.current.modules, [*lab.findings, *absent], idle)
            if options.proof and verification.verdict == "passed":
                verification = await with_proof(verification, lab, scope, tests_took=took)
    return replace(
        verification,
        changed_files=changed,
        commands=(*setup[:1], *lab.current.commands, *setup[1:]),
        flaky=tuple(lab.flaky),
        edited_tests=tuple(lab.edited_tests),
        coverage=lab.coverage,
        confined=confined if lab.current.commands else None,
    )


def _inert(changed: Sequence[str]) -> Finding:
    return Finding(code="inert", severity="note", message=f"Nothing to test in {listing(changed)}.")
