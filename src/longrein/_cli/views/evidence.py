"""A verification as it runs and at its end."""

import contextlib
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import replace

from longrein._cli.terminal.console import Console, Span, Style
from longrein._core.text import counted, listing, one_line
from longrein._core.values import Event
from longrein.verify import (
    CheckCompleted,
    CheckStarted,
    FailureSeen,
    ProofProgressed,
    ProofStarted,
    Verification,
)
from longrein.verify._internal import Summary, describe_counts, first_lines, summarize

VERDICT_STYLES: dict[str, Style] = {
    "passed": "green",
    "failed": "red",
    "unverified": "yellow",
    "skipped": "dim",
}

_REPEATS = ("base-test", "retry")
_ROWS_SHOWN = 20
_FAILURES_NAMED = 5
_FAILURES_SHOWN = 10
_MESSAGE_LINES = 12


class CheckProgress:
    """A terminal has the running checks on its last line. A log gets a line when each one starts."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._running: list[str] = []
        self.failures_shown: set[str | None] = set()

    def __call__(self, event: Event) -> None:
        console = self._console
        if isinstance(event, CheckStarted):
            self._running.append(_describe_check(event))
            if console.is_plain:
                console.line(f"  {_describe_check(event)}: started")
        elif isinstance(event, CheckCompleted):
            with contextlib.suppress(ValueError):
                self._running.remove(_describe_check(event))
            console.end_line()
            if event.kind not in _REPEATS:
                result = describe_counts(event.tests) if event.tests else event.verdict
                style, took = VERDICT_STYLES[event.verdict], f" ({event.seconds:.1f} s)"
                console.paragraph("  ", f"{_describe_check(event)}: ", (result, style), (took, "dim"))
        elif isinstance(event, FailureSeen):
            console.end_line()
            console.paragraph(("  ✗ ", "red"), one_line(event.test or ""))
            self.failures_shown.add(event.test)
        elif isinstance(event, ProofStarted):
            # Not yet the word `passed` alone: under --strict, the proof can still withhold it.
            tests = counted(event.tests.passed, "test") if event.tests else "The checks"
            console.paragraph(("  ✓ ", "green"), (f"{tests} passed.", "green"), " Do they check the change?")
            console.status("proof")
        elif isinstance(event, ProofProgressed):
            console.status(f"proof: {event.label}")
        else:
            return
        if self._running:
            console.status(", ".join(self._running))


def _describe_check(event: CheckStarted | CheckCompleted) -> str:
    places = [place for module in event.modules if (place := module.partition(":")[2]) != "."]
    is_named = len(places) == 1 and f"{event.label},".startswith(f"{places[0]},")
    return one_line(event.label + (f" in {listing(places, 3)}" if places and not is_named else ""))


def show_verification(console: Console, verification: Verification) -> None:
    # The user chose to run this code, so it is no news that it ran unconfined.
    summary = summarize(replace(verification, confined=verification.confined or None))
    show_failures(console, summary)
    console.gap()
    show_verdict(console, summary)
    row(console, "Files", file_names(verification.changed_files) or "none changed")
    show_evidence(console, summary)


def show_verdict(console: Console, summary: Summary, aside: str = "") -> None:
    sign = "✓ " * (summary.verdict == "passed" and bool(summary.measures))
    headline = (sign + summary.headline, VERDICT_STYLES[summary.verdict])
    row(console, "Verdict", headline, summary.line.removeprefix(summary.headline), aside)
    rows(console, "Gaps", summary.gaps)


def show_evidence(console: Console, summary: Summary) -> None:
    for number, module in enumerate(summary.modules):
        outcome, because = f"{one_line(module.name)}: {module.outcome}", f" ({one_line(module.because)})"
        row(console, "" if number else "Tests", outcome, (because, "dim"))
    rows(console, "Gates", summary.gates)
    if summary.proof:
        row(console, "Proof", summary.proof)
    if summary.flaky:
        row(console, "Flaky", listing([one_line(failure.name) for failure in summary.flaky]))
    if summary.edited_tests:
        row(console, "Edited", f"test files: {file_names(summary.edited_tests)}")
    rows(console, "Coverage", summary.coverage)
    if summary.confinement:
        row(console, "Checks", summary.confinement)
    for number, reason in enumerate(reason for reason in summary.reasons if reason.code != "no-change"):
        code = "" if summary.verdict == "skipped" else f" [{reason.code}]"
        said, *to_paste = reason.message.partition("\n")
        row(console, "" if number else "Why", said, (code, "dim"), "".join(to_paste))
    rows(console, "Notes", summary.notes)


def name_failures(console: Console, verification: Verification, shown: Collection[str | None] = ()) -> None:
    for failure in summarize(verification).failures[:_FAILURES_NAMED]:
        if failure.title not in shown:
            console.paragraph(("  ✗ ", "red"), one_line(failure.title))


def name_gaps(console: Console, verification: Verification) -> None:
    """Unless something failed, which matters more."""
    for gap in () if verification.failures else first_lines(summarize(verification).gaps, _FAILURES_NAMED):
        console.paragraph(("  ! ", "yellow"), gap)


def show_failures(console: Console, summary: Summary) -> None:
    for failure in summary.failures[:_FAILURES_SHOWN]:
        console.gap()
        console.line(("✗ ", "red"), (one_line(failure.title), "bold"))
        lines = [line[:300] for line in failure.message.strip().splitlines()[:_MESSAGE_LINES]]
        console.line(textwrap.indent("\n".join(lines), "    "))
    if (left := len(summary.failures) - _FAILURES_SHOWN) > 0:
        console.line(f"… and {counted(left, 'more failure')}: --json lists them all.")


def file_names(paths: Sequence[str]) -> str:
    return listing([*map(one_line, paths)], 8)


def row(console: Console, label: str, *spans: Span) -> None:
    console.paragraph((f"{label:<10}", "bold"), *spans)


def rows(console: Console, label: str, lines: Sequence[str]) -> None:
    for number, line in enumerate(first_lines(lines, _ROWS_SHOWN)):
        row(console, "" if number else label, line)


def command_row(console: Console, label: str, *spans: Span) -> None:
    """Not wrapped, so that it can be copied."""
    console.line((f"{label:<10}", "bold"), *spans)
