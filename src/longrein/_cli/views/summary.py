"""A task's short report, and the exit code that goes with it."""

from collections.abc import Iterable, Iterator, Sequence

from longrein._cli.terminal.console import Console, Style
from longrein._cli.views.evidence import (
    VERDICT_STYLES,
    command_row,
    file_names,
    row,
    rows,
    show_evidence,
    show_failures,
    show_verdict,
)
from longrein._core.text import one_line
from longrein._tasks.model.plans import APPROVAL
from longrein._tasks.model.report import Attempt, Candidate, Report
from longrein._tasks.views.phrases import describe_cost, describe_usage, outcome_in_full, outcome_of
from longrein.verify._internal import exit_code_of, summarize

_STATUS_EXIT_CODES = {"error": 4, "cancelled": 130}
_NEVER_BEGAN = ("login", "missing-tool")
_UNRECORDED = ("interrupted", "state")


def exit_code(report: Report, *, allow_preexisting: bool = False) -> int:
    verification = report.verification
    by_verdict = exit_code_of(verification, allow_preexisting=allow_preexisting) if verification else 0
    return _STATUS_EXIT_CODES.get(report.status, by_verdict)


def outcome(report: Report | Candidate) -> tuple[str, Style]:
    word = outcome_of(report)
    return outcome_in_full(report), VERDICT_STYLES.get(word, "red" if word == "error" else "yellow")


def show_report(console: Console, report: Report) -> None:
    verification = report.verification
    if summary := summarize(verification) if verification else None:
        show_failures(console, summary)
    console.gap()
    if report.candidates:
        _show_race(console, report.candidates)
    if summary and summary.verdict == outcome_of(report):
        show_verdict(console, summary, _aside(report))
    else:
        row(console, "Verdict" if report.status == "completed" else "Status", outcome(report), _aside(report))
        rows(console, "Gaps", summary.gaps if summary else ())
    if report.error:
        row(console, "Error", report.error.message)
    if len(report.attempts) > 1:
        row(console, "Attempts", " → ".join(map(verdict_of, report.attempts)))
    nothing = "none: every edit was taken back" if verification and verification.changed_files else "none"
    if report.error and report.error.code in _UNRECORDED and report.access != "readonly":
        nothing = f"not on record: see `longrein tasks diff {report.id}`"
    row(console, "Files", file_names(report.changed_files) or nothing)
    if summary:
        show_evidence(console, summary)
    if review := report.review:
        rows(
            console,
            "Review",
            [
                f"by {review.agent}, as advice" + ": no remarks" * (not review.remarks),
                *map(str, review.remarks),
            ],
        )
    if not (report.error and report.error.code == "refused"):
        rows(console, "Refused", [one_line(request) for request in report.refused])
    room = console.width - 24
    rows(console, "Recalled", [f"{item.kind}: {one_line(item.title, room)}" for item in report.recalled])
    if usage := describe_usage(report.usage, report.billing):
        row(console, "Usage", usage)
    row(console, "Task", report.id, ("" if report.seconds is None else f" ({report.seconds:.1f} s)", "dim"))
    if report.branch:
        row(console, "Branch", report.branch, (" (applied)" * (report.applied and not report.undone), "dim"))
    for number, (command, remark) in enumerate(_next_steps(report)):
        command_row(console, "" if number else "Next", command, (remark and f" ({remark})", "dim"))
    if report.is_plan and report.status == "completed" and report.continue_command:
        command_row(console, "Carry out", f'{report.continue_command} "{APPROVAL}"')
    elif report.continue_command and not (report.error and report.error.code in _NEVER_BEGAN):
        command_row(console, "Continue", f'{report.continue_command} "…"')


def show_turn(console: Console, report: Report) -> None:
    """In a chat, only what is news."""
    verification = report.verification
    if verification and verification.changed_files and report.status == "completed":
        show_failures(console, summary := summarize(verification))
        console.gap()
        show_verdict(
            console, summary, "" if summary.measures else f" · {summary.total}" * bool(summary.total)
        )
        rows(console, "Why", [reason.message for reason in summary.reasons])
        rows(console, "Notes", summary.notes)
    elif report.status != "completed" or (report.changed_files and not verification):
        console.gap()
        row(console, "Status", outcome(report), f". {report.error.message}" if report.error else "")
    if report.changed_files:
        row(console, "Files", file_names(report.changed_files), (f" (task {report.id})", "dim"))
    if report.branch and report.changed_files:
        command_row(console, "Next", f"longrein tasks apply {report.id}")


def verdict_of(attempt: Attempt) -> str:
    return summarize(attempt.verification).headline if attempt.verification else "not verified"


def column_for(words: Iterable[str]) -> int:
    """Wider only if there is a grade to show."""
    return max([13, *(len(word) + 2 for word in words if word.startswith("passed"))])


def _aside(report: Report) -> str:
    if report.is_plan:
        return " (a plan: nothing changed)"
    if report.undone:
        return " (undone since)"
    return " (nothing changed)" if outcome_of(report) == "skipped" and not report.changed_files else ""


def _next_steps(report: Report) -> Iterator[tuple[str, str]]:
    if report.branch and report.worktree is None:
        yield f"git fetch origin {report.branch}", ""
    elif not report.changed_files or report.undone or report.applied:
        return
    elif report.branch:
        yield f"longrein tasks apply {report.id}", "or diff, pr, discard"
    elif outcome_of(report) in ("failed", "cancelled", "error"):
        yield f"longrein tasks diff {report.id}", "or undo: the edits are in your tree"
    if any(other.changed_files for other in report.candidates if other.id != report.id):
        yield f"longrein tasks discard --others {report.id}", "their worktrees are kept"


def _show_race(console: Console, candidates: Sequence[Candidate]) -> None:
    width = column_for(map(outcome_in_full, candidates))
    console.line((f"  {'Agent':<10}{'Verdict':<{width}}{'Diff':<13}{'Time':>8}{'Cost':>10}  Task", "bold"))
    for candidate in candidates:
        word, style = outcome(candidate)
        size = f"+{candidate.lines_added} -{candidate.lines_removed}"
        console.line(
            f"{'*' if candidate.won else ' '} {candidate.agent:<10}",
            (f"{word:<{width}}", style),
            f"{size:<13}{candidate.seconds or 0:>6.1f} s",
            f"{describe_cost(candidate.usage):>10}  {candidate.id}",
        )
    console.gap()
