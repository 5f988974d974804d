"""What the user is told at the end of a turn: one line, and whatever they must not miss."""

from longrein._core.text import counted, listing, one_line
from longrein._hooks.protocol import nothing_verified
from longrein._tasks.model.report import Report
from longrein.verify._internal import summarize

_SIGNS = {"passed": "✓", "failed": "✗", "unverified": "?", "skipped": "-"}
_ALWAYS_TOLD = ("unconfined", "set-aside", "gaps-left", "still-failing")
_REMEDY = "commit it"


def about(report: Report) -> list[str]:
    notices = [one_line(notice.message, 600) for notice in report.notices if notice.code in _ALWAYS_TOLD]
    verification = report.verification
    if report.status != "completed" or verification is None:
        because = one_line(report.error.message, 600) if report.error else f"Task {report.id} was cancelled."
        return [nothing_verified(because), *notices]
    if not verification.changed_files:
        others = (each.message for each in report.notices if each.code == "edited-meanwhile")
        return [*notices, *(nothing_verified(one_line(message, 600)) for message in others)]
    summary = summarize(verification, remedy=_REMEDY)
    parts = [f"{_SIGNS[summary.verdict]} {summary.headline}", *summary.facts]
    if summary.failures:
        parts.append(listing([one_line(failure.title, 100) for failure in summary.failures], 3))
    elif summary.verdict != "passed":
        parts += (one_line(reason.message, 300) for reason in summary.reasons[:1])
    elif summary.gaps:
        parts.append(
            one_line(summary.gaps[0], 120) + f" and {len(summary.gaps) - 1} more" * (len(summary.gaps) > 1)
        )
    if rounds := len(report.attempts) - 1:
        parts.append(counted(rounds, "fix round"))
    return [" · ".join([*parts, f"task {report.id}"]), *notices]
