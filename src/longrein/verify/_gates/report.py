"""The gates that a change calls for, and what came of them."""

from dataclasses import dataclass, field

from longrein._core.concurrency import together
from longrein._core.errors import UsageError
from longrein.verify._gates.plans import is_called_for, plans_of
from longrein.verify._lab.lab import Lab
from longrein.verify._model.checkers import GatePlan
from longrein.verify._model.results import Failure, Finding, Gate
from longrein.verify._project.project_file import NAME, ProjectFile, parse_project_file
from longrein.verify._routine.reader import habits_for


@dataclass(kw_only=True)
class GateReport:
    gates: list[Gate] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)


async def check_gates(lab: Lab) -> GateReport:
    report = GateReport()
    for path, why in lab.workspace.routine.unread.items():
        message = f"It cannot be read, so its commands are left out: {why}"
        report.notes.append(Finding(code="unreadable", severity="note", message=message, path=path))
    if not (plans := await _plans(lab)):
        return report
    from longrein.verify._gates.keeper import GateKeeper

    for plan, ruling in zip(plans, await together(map(GateKeeper(lab).rule_on, plans)), strict=True):
        name = plan.checker.name
        report.failures += [failure for failure in ruling.failures if failure not in report.failures]
        if plan.is_listed:
            gate = Gate(name=name, source=plan.step.source, verdict=ruling.verdict, because=ruling.because)
            report.gates += [gate] * (gate not in report.gates)
        elif ruling.verdict == "not-run":
            message = f"{name} could not tell whether all of the change compiles. {ruling.because}"
            report.notes.append(Finding(code="not-compiled", severity="note", message=message))
    return report


def _settings(data: bytes | None) -> ProjectFile:
    try:
        return parse_project_file(data)
    except UsageError:  # The change has mended it.
        return ProjectFile()


async def _plans(lab: Lab) -> list[GatePlan]:
    subject, workspace, options = lab.subject, lab.workspace, lab.options
    failures = [failure for run in lab.current.failing for failure in run.judgement.failures]
    # An agent has enough to do. And of code that does not build, a checker only says so again.
    if any(not f.preexisting and (options.ends_early or f.test is None) for f in failures):
        return []
    plans = [plan for h in habits_for(subject.changed) if subject.base for plan in h.compiling(workspace)]
    if options.gates and not options.build_only and workspace.routine.steps:
        data = subject.project_file
        for change in (
            change for change in subject.changes if change.path == NAME and not options.allow_test_changes
        ):
            data = await subject.trees.read(change.old) if change.old else None
        plans += plans_of(workspace.routine, habits_for(workspace.files), _settings(data))
    return [plan for plan in plans if is_called_for(plan, subject.changed, workspace.files)]
