"""A task's short report, and the exit code that goes with it."""

from collections.abc import Sequence

from longrein._cli.console import Console, Style
from longrein._cli.evidence import (
    VERDICT_STYLES,
    file_names,
    row,
    show_evidence,
    show_failures,
    verification_exit_code,
)
from longrein._core.text import listing, one_line
from longrein._core.values import Usage
from longrein._tasks.report import Candidate, Report

_STATUS_EXIT_CODES = {"error": 4, "cancelled": 130}


def exit_code(report: Report, *, allow_preexisting: bool = False) -> int:
    verification = report.attempts[-1].verification if report.attempts else None
    by_verdict = (
        verification_exit_code(verification, allow_preexisting=allow_preexisting) if verification else 0
    )
    return _STATUS_EXIT_CODES.get(report.status, by_verdict)


def outcome(report: Report | Candidate) -> tuple[str, Style]:
    if report.status != "completed":
        return report.status, "red" if report.status == "error" else "yellow"
    return (report.verdict, VERDICT_STYLES[report.verdict]) if report.verdict else ("not verified", "yellow")


def show_report(console: Console, report: Report) -> None:
    verification = report.attempts[-1].verification if report.attempts else None
    show_failures(console, verification.failures if verification else ())
    console.gap()
    if report.candidates:
        _show_race(console, report.candidates)
    row(console, "Verdict", outcome(report), " (undone since)" if report.undone else "")
    if report.error:
        row(console, "Error", report.error.message)
    if len(report.attempts) > 1:
        verdicts = [
            attempt.verification.verdict if attempt.verification else "unfinished"
            for attempt in report.attempts
        ]
        row(console, "Attempts", " → ".join(verdicts))
    changed_back = verification and verification.changed_files
    row(
        console,
        "Files",
        file_names(report.changed_files) or ("none: every edit was taken back" if changed_back else "none"),
    )
    if verification:
        show_evidence(console, verification)
    if report.refused and not (report.error and report.error.code == "refused"):
        row(console, "Refused", listing([*map(one_line, report.refused)]))
    for number, item in enumerate(report.recalled):
        row(console, "" if number else "Recalled", f"{item.kind}: {one_line(item.title, console.width - 24)}")
    if usage := _describe_usage(report.usage, report.billing):
        row(console, "Usage", usage)
    row(
        console,
        "Task",
        report.id,
        (f" ({report.seconds:.1f} s)" if report.seconds is not None else "", "dim"),
    )
    if report.branch:
        row(console, "Branch", report.branch, (" (applied)" if report.applied else "", "dim"))
        if report.worktree is None:
            row(console, "Next", f"git fetch origin {report.branch}")
        elif report.changed_files and not report.applied:
            row(console, "Next", f"longrein tasks apply {report.id}", (" (or diff, pr, discard)", "dim"))
    if report.continue_command:
        row(console, "Continue", f'{report.continue_command} "…"')


def _show_race(console: Console, candidates: Sequence[Candidate]) -> None:
    console.line((f"  {'Agent':<10}{'Verdict':<13}{'Diff':<13}{'Time':>8}{'Cost':>10}  Task", "bold"))
    for candidate in candidates:
        word, style = outcome(candidate)
        cost, size = candidate.usage.cost_usd, f"+{candidate.lines_added} -{candidate.lines_removed}"
        console.line(
            f"{'*' if candidate.won else ' '} {candidate.agent:<10}",
            (f"{word:<13}", style),
            f"{size:<13}{candidate.seconds or 0:>6.1f} s",
            f"{'unknown' if cost is None else f'${cost:.4f}':>10}  {candidate.id}",
        )
    console.gap()


def _describe_usage(usage: Usage, billing: str | None) -> str:
    if usage.input_tokens is None or usage.output_tokens is None:
        return ""
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    if usage.cost_usd is not None and billing and billing.startswith("subscription"):
        cost += " at API prices, covered by the subscription"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {cost}"
