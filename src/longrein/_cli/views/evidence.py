"""A verification as it runs and at its end."""

import contextlib
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from longrein._cli.terminal.console import Console, Span, Style
from longrein._core.text import counted, listing, one_line
from longrein._core.values import Event
from longrein.verify import CheckCompleted, CheckStarted, Failure, Verification
from longrein.verify._internal import (
    describe_counts,
    describe_coverage,
    describe_failure,
    describe_module,
    name_of,
)

VERDICT_STYLES: dict[str, Style] = {
    "passed": "green",
    "failed": "red",
    "unverified": "yellow",
    "skipped": "dim",
}

_REPEATS = {"base-test": ", before the change", "retry": ", again"}
_ROWS_SHOWN = 20
_FAILURES_NAMED = 5
_FAILURES_SHOWN = 10
_MESSAGE_LINES = 12


class CheckProgress:
    """A terminal has the running checks on its last line. A log gets a line when each one starts."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._running: list[str] = []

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
                console.paragraph(
                    "  ",
                    f"{_describe_check(event)}: ",
                    (
                        describe_counts(event.tests) if event.tests else event.verdict,
                        VERDICT_STYLES[event.verdict],
                    ),
                    (f" ({event.seconds:.1f} s)", "dim"),
                )
        else:
            return
        if self._running:
            console.status(", ".join(self._running))


def _describe_check(event: CheckStarted | CheckCompleted) -> str:
    places = [place for module in event.modules if (place := module.partition(":")[2]) != "."]
    where = f" in {listing(places, 3)}" if places and places != [event.label] else ""
    return one_line(f"{event.label}{where}{_REPEATS.get(event.kind, '')}")


def show_verification(console: Console, verification: Verification) -> None:
    show_failures(console, verification.failures)
    console.gap()
    row(console, "Verdict", (verification.verdict, VERDICT_STYLES[verification.verdict]))
    row(console, "Files", file_names(verification.changed_files) or "none changed")
    # The user chose to run this code, so it is no news that it ran unconfined.
    show_evidence(console, replace(verification, confined=verification.confined or None))


def show_evidence(console: Console, verification: Verification) -> None:
    for number, module in enumerate(verification.modules):
        row(
            console,
            "" if number else "Tests",
            f"{one_line(module.name)}: {describe_module(module)}",
            (f" ({one_line(module.because)})", "dim"),
        )
    if verification.flaky:
        row(
            console,
            "Flaky",
            listing([one_line(name_of(failure)) for failure in verification.flaky]),
        )
    if verification.edited_tests:
        row(console, "Edited", f"existing tests: {file_names(verification.edited_tests)}")
    if verification.coverage:
        rows(console, "Coverage", describe_coverage(verification.coverage))
    if verification.confined is not None:
        row(console, "Checks", "confined" if verification.confined else "not confined")
    for number, reason in enumerate(reason for reason in verification.reasons if reason.code != "no-change"):
        code = "" if verification.verdict == "skipped" else f" [{reason.code}]"
        row(console, "" if number else "Why", reason.message, (code, "dim"))


def name_failures(console: Console, failures: Sequence[Failure]) -> None:
    for failure in failures[:_FAILURES_NAMED]:
        console.paragraph(("  ✗ ", "red"), one_line(describe_failure(failure)))


def show_failures(console: Console, failures: Sequence[Failure]) -> None:
    for failure in failures[:_FAILURES_SHOWN]:
        console.gap()
        console.line(("✗ ", "red"), (one_line(describe_failure(failure)), "bold"))
        lines = [line[:300] for line in failure.message.strip().splitlines()[-_MESSAGE_LINES:]]
        console.line(textwrap.indent("\n".join(lines), "    "))
    if len(failures) > _FAILURES_SHOWN:
        console.line(
            f"… and {counted(len(failures) - _FAILURES_SHOWN, 'more failure')}: --json lists them all."
        )


def file_names(paths: Sequence[str]) -> str:
    return listing([*map(one_line, paths)], 8)


def row(console: Console, label: str, *spans: Span) -> None:
    console.paragraph((f"{label:<10}", "bold"), *spans)


def rows(console: Console, label: str, lines: Sequence[str]) -> None:
    for number, line in enumerate(lines[:_ROWS_SHOWN]):
        row(console, "" if number else label, line)
    if len(lines) > _ROWS_SHOWN:
        row(console, "", f"and {len(lines) - _ROWS_SHOWN} more")


def command_row(console: Console, label: str, *spans: Span) -> None:
    """Not wrapped, so that it can be copied."""
    console.line((f"{label:<10}", "bold"), *spans)
