"""The short reports at the end, and the exit codes that go with them."""

import textwrap
from collections.abc import Sequence

from longrein._cli.console import Console, Span, Style
from longrein._core.text import counted, listing, one_line
from longrein._core.values import Usage
from longrein._tasks.report import Report
from longrein.verify import Coverage, Failure, TestCounts, Verdict, Verification

VERDICT_STYLES: dict[Verdict, Style] = {
    "passed": "green",
    "failed": "red",
    "unverified": "yellow",
    "skipped": "dim",
}
_VERDICT_EXIT_CODES: dict[Verdict, int] = {
    "passed": 0,
    "skipped": 0,
    "failed": 1,
    "unverified": 3,
}

_STATUS_EXIT_CODES = {"error": 4, "cancelled": 130}
_FAILURES_SHOWN = 10
_MESSAGE_LINES = 12


def exit_code(report: Report, *, allow_preexisting: bool = False) -> int:
    verification = report.attempts[-1].verification if report.attempts else None
    by_verdict = (
        verification_exit_code(verification, allow_preexisting=allow_preexisting) if verification else 0
    )
    return _STATUS_EXIT_CODES.get(report.status, by_verdict)


def verification_exit_code(verification: Verification, *, allow_preexisting: bool) -> int:
    failures = verification.failures
    if not (allow_preexisting and failures and all(failure.preexisting for failure in failures)):
        return _VERDICT_EXIT_CODES[verification.verdict]
    # As if those failures were not there: whatever else stands in the way of a pass still does.
    blocked = any(module.verdict == "unverified" and module.tests is None for module in verification.modules)
    unproven = blocked or any(failure.test is None for failure in failures)
    return 3 if unproven or any(reason.code != "no-base" for reason in verification.reasons) else 0


def outcome(report: Report) -> tuple[str, Style]:
    if report.status != "completed":
        return report.status, "red" if report.status == "error" else "yellow"
    return (report.verdict, VERDICT_STYLES[report.verdict]) if report.verdict else ("not verified", "yellow")


def show_report(console: Console, report: Report) -> None:
    verification = report.attempts[-1].verification if report.attempts else None
    _show_failures(console, verification.failures if verification else ())
    console.gap()
    _row(console, "Verdict", outcome(report), " (undone since)" if report.undone else "")
    if report.error:
        _row(console, "Error", report.error.message)
    if len(report.attempts) > 1:
        verdicts = [
            attempt.verification.verdict if attempt.verification else "unfinished"
            for attempt in report.attempts
        ]
        _row(console, "Attempts", " → ".join(verdicts))
    changed_back = verification and verification.changed_files
    _row(
        console,
        "Files",
        _files(report.changed_files) or ("none: every edit was taken back" if changed_back else "none"),
    )
    if verification:
        _show_evidence(console, verification)
    if report.refused and not (report.error and report.error.code == "refused"):
        _row(console, "Refused", listing([*map(one_line, report.refused)]))
    if usage := _describe_usage(report.usage, report.billing):
        _row(console, "Usage", usage)
    _row(
        console,
        "Task",
        report.id,
        (f" ({report.seconds:.1f} s)" if report.seconds is not None else "", "dim"),
    )
    if report.continue_command:
        _row(console, "Continue", f'{report.continue_command} "…"')


def show_verification(console: Console, verification: Verification) -> None:
    _show_failures(console, verification.failures)
    console.gap()
    _row(console, "Verdict", (verification.verdict, VERDICT_STYLES[verification.verdict]))
    _row(console, "Files", _files(verification.changed_files) or "none differ from the base")
    _show_evidence(console, verification)


def describe_counts(counts: TestCounts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def describe_failure(failure: Failure) -> str:
    return (failure.test or failure.module) + (" (already failing before)" if failure.preexisting else "")


def describe_coverage(coverage: Coverage) -> list[str]:
    percent = coverage.percent
    lines = ["no changed line has data" if percent is None else f"{int(percent)}% of the changed lines ran"]
    for file in coverage.files:
        if file.no_data or file.missed:
            missed = "no data" if file.no_data else f"missed line {listing([*map(str, file.missed)], 12)}"
            lines.append(f"{one_line(file.path)}: {missed}")
    return lines


def _show_evidence(console: Console, verification: Verification) -> None:
    for number, module in enumerate(verification.modules):
        found = describe_counts(module.tests) if module.tests else "none ran"
        if module.evidence == "exit-code":
            found = "passed on its exit code alone"
        _row(
            console,
            "" if number else "Tests",
            f"{one_line(module.name)}: {found}",
            (f" ({one_line(module.because)})", "dim"),
        )
    if verification.flaky:
        _row(
            console,
            "Flaky",
            listing([one_line(failure.test or failure.module) for failure in verification.flaky]),
        )
    if verification.edited_tests:
        _row(console, "Edited", f"existing tests: {_files(verification.edited_tests)}")
    for number, line in enumerate(describe_coverage(verification.coverage) if verification.coverage else ()):
        _row(console, "" if number else "Coverage", line)
    if verification.confined is not None:
        _row(console, "Checks", "confined" if verification.confined else "not confined")
    for number, reason in enumerate(reason for reason in verification.reasons if reason.code != "no-change"):
        _row(console, "" if number else "Why", f"{reason.message} ", (f"[{reason.code}]", "dim"))


def _show_failures(console: Console, failures: Sequence[Failure]) -> None:
    for failure in failures[:_FAILURES_SHOWN]:
        console.gap()
        console.line(("✗ ", "red"), (one_line(describe_failure(failure)), "bold"))
        lines = [line[:300] for line in failure.message.strip().splitlines()[-_MESSAGE_LINES:]]
        console.line(textwrap.indent("\n".join(lines), "    "))
    if len(failures) > _FAILURES_SHOWN:
        console.line(
            f"… and {counted(len(failures) - _FAILURES_SHOWN, 'more failure')}: --json lists them all."
        )


def _describe_usage(usage: Usage, billing: str | None) -> str:
    if usage.input_tokens is None or usage.output_tokens is None:
        return ""
    cost = "cost unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    if usage.cost_usd is not None and billing and billing.startswith("subscription"):
        cost += " at API prices, covered by the subscription"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {cost}"


def _files(paths: Sequence[str]) -> str:
    return listing([*map(one_line, paths)], 8)


def _row(console: Console, label: str, *spans: Span) -> None:
    console.line((f"{label:<10}", "bold"), *spans)
