"""A report in words, the same on every face."""

import time
from collections.abc import Sequence
from pathlib import Path

from longrein._core.secrets.mask import masked
from longrein._core.text import listing, one_line
from longrein._core.values import Usage
from longrein._tasks.model.report import Candidate, Report
from longrein.verify._internal import graded, summarize

NOT_AS_VERIFIED = "Your tree differs from what the task ended with. Run `longrein verify`."


def title_of(report: Report) -> str:
    return one_line(masked(report.prompt[:10_000]).strip().partition("\n")[0], 72)


def outcome_of(report: Report | Candidate) -> str:
    """Only a task that completed is known by its verdict."""
    if report.status != "completed":
        return report.status
    return report.verdict or "not verified"


def outcome_in_full(report: Report | Candidate) -> str:
    """With the grade."""
    outcome, verification = outcome_of(report), report.verification if isinstance(report, Report) else None
    if verification and verification.verdict == outcome:
        return summarize(verification).headline
    return graded(outcome, report.grade)


def describe_time(moment: float) -> str:
    """By this machine's clock."""
    local = time.localtime(moment)
    day = "" if local[:3] == time.localtime()[:3] else time.strftime("on %a %d %b ", local)
    return day + time.strftime("at %H:%M %Z", local)


def describe_span(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def whole_outcome(report: Report) -> str:
    """Of the report for a session."""
    return "undone" if report.undone and report.verdict == "skipped" else outcome_in_full(report)


def describe_cost(usage: Usage) -> str:
    return "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"


def in_cents(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def describe_usage(usage: Usage, billing: str | None = None) -> str:
    """Empty if the agent told nothing."""
    if usage.input_tokens is None or usage.output_tokens is None:
        return "" if usage.cost_usd is None else describe_cost(usage)
    cost = "cost unknown" if usage.cost_usd is None else describe_cost(usage)
    if usage.cost_usd is not None and billing and billing.startswith("subscription"):
        cost += " at API prices, covered by the subscription"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {cost}"


def about_left_out(paths: Sequence[str], worktree: str | None) -> str:
    if not paths:
        return ""
    said = f"Left out, as ignored by git or inside a submodule: {listing(paths, 20)}."
    remedy = f" Copy what you want from {worktree}." if worktree and Path(worktree).is_dir() else ""
    return f"{said} The task wrote that, so its verdict may rest on it.{remedy}"
