"""A report on the page: its summary, its attempts and its race."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein._core.text import counted, listing, one_line, shorten
from longrein._tasks.model.report import Attempt, Candidate, Report, Review
from longrein._tasks.views.page.markup import Content, Html, tag
from longrein._tasks.views.phrases import describe_usage, outcome_in_full, outcome_of
from longrein.verify import Command, Verification
from longrein.verify._internal import FailureRow, summarize

_LONGEST_TEXT = 8000
_LONGEST_OUTPUT = 4000
_MOST_ITEMS = 20
_FAILURES_OPEN = 3
_SYMBOLS = {"passed": "✓", "failed": "✗", "error": "✗", "unverified": "?"}


def summary(report: Report) -> Html:
    title = one_line(report.prompt, 140)
    verification, verdict = report.verification, badge(outcome_of(report), outcome_in_full(report))
    since = "undone since" if report.undone else "applied" if report.applied else None
    found = summarize(verification) if verification else None
    beside = " · ".join(filter(None, (*(found.measures if found else ()), since)))
    return tag(
        "header",
        tag("p.verdict", verdict, beside and tag("span.note", f" {beside}")),
        tag("h1", title),
        tag("details", tag("summary", "Prompt"), prose(report.prompt))
        if title != report.prompt.strip()
        else None,
        alert("error", report.error.message) if report.error else None,
        [alert("notice", notice.message) for notice in report.notices],
        facts(
            ("Agent", " · ".join(filter(None, (report.agent, report.model, report.access)))),
            ("Project", " · ".join(filter(None, (Path(report.project).name, report.branch)))),
            ("Tests", found.total if found else ""),
            ("Usage", describe_usage(report.usage, report.billing) or "unknown"),
            ("Refused", listing([*map(one_line, report.refused)], _MOST_ITEMS)),
            *_review(report.review),
            ("Started", report.started_at.replace("T", " ").replace("Z", " UTC")),
            ("Time", duration(report.seconds)),
            ("Task", tag("code", report.id)),
        ),
    )


def _review(review: Review | None) -> Iterator[tuple[str, Content]]:
    if review:
        yield f"Advice from {review.agent}", _lines([*map(str, review.remarks)], "remark") or "No remarks."


def timeline(report: Report) -> Html:
    last = len(report.attempts)
    attempts = [
        _attempt(number, attempt, attempt.agent or "The agent", last=number == last)
        for number, attempt in enumerate(report.attempts, 1)
    ]
    return tag(
        "section#attempts",
        tag("h2", "Attempts"),
        tag("ol.timeline", attempts) if attempts else tag("p.note", "No attempt is recorded."),
    )


def race(entries: Sequence[tuple[Candidate, Html]]) -> Html:
    return tag("section#race", tag("h2", "Race"), tag("div.race", [_candidate(*entry) for entry in entries]))


def _candidate(candidate: Candidate, diff: Html) -> Html:
    size = f"+{candidate.lines_added:,} -{candidate.lines_removed:,}"
    verdict = badge(outcome_of(candidate), outcome_in_full(candidate))
    return tag(
        "article.won" if candidate.won else "article",
        tag("h3", candidate.agent, verdict, tag("b", "★ won") if candidate.won else None),
        facts(
            ("Diff", f"{size} in {counted(len(candidate.changed_files), 'file')}"),
            ("Time", duration(candidate.seconds)),
            ("Usage", describe_usage(candidate.usage) or "unknown"),
            ("Task", tag("code", candidate.id)),
        ),
        alert("error", candidate.error.message) if candidate.error else None,
        diff,
    )


def _attempt(number: int, attempt: Attempt, agent: str, *, last: bool) -> Html:
    verification = attempt.verification
    words = (verification.verdict, summarize(verification).headline) if verification else ("not verified",)
    return tag(
        "li",
        tag("h3", f"{number}. {agent}", badge(*words)),
        prose(attempt.text) if attempt.text else tag("p.note", "The agent gave no answer."),
        evidence(verification, last=last) if verification else None,
    )


def evidence(verification: Verification, *, last: bool) -> Iterator[Content]:
    found = summarize(verification)
    yield facts(
        ("Tests", _lines([f"{module.name}: {module.outcome}" for module in found.modules], "module")),
        ("Gates", _lines(found.gates, "gate")),
        ("Proof", found.proof),
        ("Flaky", listing([failure.title for failure in found.flaky], _MOST_ITEMS)),
        ("Edited tests", listing(found.edited_tests, _MOST_ITEMS)),
        ("Coverage", found.coverage[:1]),
        ("Checks", found.confinement),
        ("Why", _lines([reason.message for reason in found.reasons], "reason")),
        *((heading, _lines(lines, "finding")) for heading, lines in found.remarks),
    )
    opened = _FAILURES_OPEN if last else 0
    yield _some([_failure(f, opened=n < opened) for n, f in enumerate(found.failures)], "failure")
    if commands := [*map(_command, verification.commands)]:
        yield tag("details", tag("summary", counted(len(commands), "command")), _some(commands, "command"))


def _failure(failure: FailureRow, *, opened: bool) -> Html:
    return tag(
        "details.failure",
        tag("summary", tag("b.mark.missed", "✗ "), tag("code", one_line(failure.title, 300))),
        tag("pre", shorten(failure.message.strip(), _LONGEST_OUTPUT)),
        **({"open": ""} if opened else {}),
    )


def _command(command: Command) -> Html:
    line = shlex.join(command.argv)
    ending = "did not finish" if command.exit_code is None else f"exit {command.exit_code}"
    return tag(
        "details.command",
        tag(
            "summary",
            f"{command.kind}: {command.toolchain} ",
            tag("span.note", f"{ending} · {duration(command.seconds)}"),
        ),
        tag(
            "pre", f"$ {shorten(line, _LONGEST_OUTPUT)}\n\n", shorten(command.output.strip(), _LONGEST_OUTPUT)
        ),
    )


def _lines(lines: Sequence[str], noun: str) -> list[Html]:
    return _some([tag("div", line) for line in lines], noun)


def _some(items: list[Html], noun: str) -> list[Html]:
    if (left := len(items) - _MOST_ITEMS) <= 0:
        return items
    note = f"{counted(left, f'more {noun}')} left out: the page shows {_MOST_ITEMS}, and --json all."
    return [*items[:_MOST_ITEMS], tag("p.note", note)]


def facts(*rows: tuple[str, Content]) -> Html:
    return tag("dl", [(tag("dt", label), tag("dd", value)) for label, value in rows if value])


def badge(word: str, headline: str = "") -> Html:
    if word not in _SYMBOLS:
        return tag("span.badge", word)
    is_partly = word == "passed" and headline not in ("", "passed", "passed, checked")
    return tag(f"span.badge.{word}{'.partly' * is_partly}", f"{_SYMBOLS[word]} {headline or word}")


def alert(kind: str, message: str) -> Html:
    return tag(f"p.alert.{kind}", shorten(message, _LONGEST_OUTPUT))


def prose(text: str) -> Html:
    return tag("div.prose", shorten(text.strip(), _LONGEST_TEXT))


def duration(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:,.1f} s"
