"""What the user is told at the end of a turn: one line, and whatever they must not miss."""

from longrein._core.text import counted, listing, one_line
from longrein._hooks.protocol import nothing_verified
from longrein._tasks.model.report import Report
from longrein.verify._internal import summarize

_SIGNS = {"passed": "✓", "failed": "✗", "unverified": "?", "skipped": "-"}
_ALWAYS_TOLD = ("unconfined", "set-aside", "gaps-left", "still-failing", "branch-moved")
_REMEDY = "commit it"


def about(report: Report) -> list[str]:
    notices = [one_line(notice.message, 600) for notice in report.notices if notice.code in _ALWAYS_TOLD]
    verification = report.verification
    if report.status != "completed" or verification is None:
        return [nothing_verified(_why_not(report)), *notices]
    others = [one_line(each.message, 600) for each in report.notices if each.code == "edited-meanwhile"]
    if not verification.changed_files:
        return [*notices, *map(nothing_verified, others)]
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
    return [" · ".join([*parts, f"task {report.id}"]), *notices, *others]


def _why_not(report: Report) -> str:
    if report.error is None:
        return f"Task {report.id} was cancelled."
    if report.error.code == "branch-moved":
        return "The checkout moved to other commits during the checks."
    return one_line(report.error.message, 600)
