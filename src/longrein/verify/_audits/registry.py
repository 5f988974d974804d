"""The audits, in the order in which they run. Each sees what those before it found."""

from collections.abc import Awaitable, Callable, Iterable

from longrein._core.errors import LongreinError
from longrein._core.text import one_line
from longrein._core.values import Reason, reason_for
from longrein.verify._audits.blame import flaky_tests, old_failures, upset_by_tracing
from longrein.verify._audits.copy_faults import copy_faults
from longrein.verify._audits.coverage import changed_lines_run
from longrein.verify._audits.nested import untested_projects
from longrein.verify._audits.old_tests import weakened_tests
from longrein.verify._audits.skips import newly_skipped
from longrein.verify._lab.lab import Lab
from longrein.verify._model.results import Finding, doubt

Audit = Callable[[Lab], Awaitable[Iterable[Finding]]]

AUDITS: tuple[Audit, ...] = (
    upset_by_tracing,
    old_failures,
    flaky_tests,
    copy_faults,
    weakened_tests,
    newly_skipped,
    untested_projects,
    changed_lines_run,
)


async def run_audits(lab: Lab) -> None:
    for audit in AUDITS:
        lab.findings += await findings_of(audit, lab)


async def findings_of(audit: Audit, lab: Lab) -> list[Finding]:
    """One that breaks is a doubt: it must neither pass for clean, nor cost the evidence of the run."""
    try:
        return list(await audit(lab))
    except LongreinError as error:
        return [doubt(reason_for(error))]
    except Exception as error:
        message = f"The audit of {audit.__name__.replace('_', ' ')} broke: {one_line(repr(error))}"
        return [doubt(Reason(code="system" if isinstance(error, OSError) else "internal", message=message))]
