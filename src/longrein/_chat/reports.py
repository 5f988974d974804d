"""A task's report and a verification, as a message."""

from collections.abc import Mapping
from typing import Any

from longrein._chat.buttons import Offer
from longrein._chat.markdown import render
from longrein._chat.rich import Piece, Rich, bold, code, italic, line, lines, paragraphs
from longrein._core.text import counted, listing, one_line
from longrein._tasks.report import Report
from longrein.verify import Verification
from longrein.verify._wording import describe_failure

_SIGNS = {"passed": "✅", "failed": "❌", "unverified": "⚠️", "skipped": "▫️"}
_FAILURES_NAMED = 5


def describe_report(report: Report) -> Rich:
    # The first answer is about the task, and the last about its final fix.
    said = dict.fromkeys(a.text.strip() for a in (*report.attempts[:1], *report.attempts[-1:]))
    answers = [answer for text in said if (answer := render(text) or line(text))]
    ending: Piece = ""
    if report.status == "cancelled":
        ending = bold("⏹ Stopped.")
    elif report.error and report.error.code != "refused":
        ending = line(bold("⚠️ The agent could not finish. "), report.error.message)
    elif not answers:
        ending = italic("The agent finished with an empty answer: it said nothing.")
    refused = f"Refused, with {report.access} access: {listing([*map(one_line, report.refused)])}"
    notes = [
        *([refused] if report.refused else []),
        *(n.message for n in report.notices if n.code != "waiting"),
    ]
    branch = line("On the branch ", code(report.branch)) if report.branch and report.changed_files else ""
    return paragraphs(*answers, ending, lines(describe_outcome(report), branch), lines(*map(italic, notes)))


def offers_for(report: Report) -> list[Offer]:
    """What was pushed by a worker is not on this machine."""
    if not report.changed_files or (report.branch and not report.worktree):
        return []
    about = {"task": report.id}
    showing = [Offer("Diff", "diff", about, repeatable=True), Offer("Report", "page", about, repeatable=True)]
    return [*showing, *(landing_offers(about) if report.branch else [Offer("Undo", "undo", about)])]


def landing_offers(about: Mapping[str, Any]) -> list[Offer]:
    return [
        Offer("Apply", "apply", about),
        Offer("Pull request", "propose", about),
        Offer("Discard", "discard", about),
    ]


def describe_verification(verification: Verification, *also: str) -> Rich:
    counts = [module.tests for module in verification.modules if module.tests]
    totals = {word: sum(getattr(count, word) for count in counts) for word in ("failed", "passed", "skipped")}
    tests = ", ".join(f"{number:,} {word}" for word, number in totals.items() if number)
    by_exit_code = any(module.evidence == "exit-code" for module in verification.modules)
    facts = filter(None, (tests and f"tests: {tests}", by_exit_code and "on an exit code", *also))
    failures = verification.failures
    return lines(
        line(
            bold(f"{_SIGNS[verification.verdict]} {verification.verdict}"), *(f" · {fact}" for fact in facts)
        ),
        *(line("✗ ", code(one_line(describe_failure(failure)))) for failure in failures[:_FAILURES_NAMED]),
        f"and {len(failures) - _FAILURES_NAMED} more" if len(failures) > _FAILURES_NAMED else "",
        *(one_line(reason.message, 400) for reason in verification.reasons[:3]),
        f"Existing tests were edited: {listing(verification.edited_tests)}"
        if verification.edited_tests
        else "",
    )


def describe_outcome(report: Report) -> Rich:
    verification = report.attempts[-1].verification if report.attempts else None
    files = listing([*map(one_line, report.changed_files)]) if report.changed_files else ""
    if verification and (files or verification.verdict != "skipped"):
        rounds = counted(len(report.attempts) - 1, "fix round") if len(report.attempts) > 1 else ""
        return describe_verification(verification, rounds, files)
    return line(bold("⚠️ not verified"), f" · {files}") if files else Rich()
