"""A session on the page: its summary, and each task that bears on it."""

from pathlib import Path

from longrein._core.text import counted, listing, one_line
from longrein._tasks.model.report import Report
from longrein._tasks.views.page import sections
from longrein._tasks.views.page.markup import Html, tag
from longrein._tasks.views.phrases import describe_usage, outcome_in_full, outcome_of, whole_outcome
from longrein._tasks.whole.account import Whole

MOST_TASKS = 50


def summary(whole: Whole, report: Report) -> Html:
    """`report` is that of the whole, masked."""
    agents = dict.fromkeys(task.agent for task in whole.tasks if task.agent)
    return tag(
        "header",
        tag("p.verdict", sections.badge(outcome_of(report), whole_outcome(report))),
        tag("h1", one_line(report.prompt, 140)),
        [sections.alert("notice", notice.message) for notice in report.notices[:MOST_TASKS]],
        sections.facts(
            ("Agent", ", ".join(agents)),
            ("Project", " · ".join(filter(None, (Path(report.project).name, report.branch)))),
            ("Tasks", f"{len(whole.tasks):,}"),
            ("Usage", describe_usage(report.usage, report.billing) or "unknown"),
            ("Started", report.started_at.replace("T", " ").replace("Z", " UTC")),
            ("Time", sections.duration(report.seconds)),
        ),
    )


def timeline(whole: Whole, latest: list[Report]) -> Html:
    """`latest` are the last of those to show, masked."""
    earlier, quiet = len(whole.shown) - len(latest), len(whole.tasks) - len(whole.shown)
    return tag(
        "section#tasks",
        tag("h2", "Tasks"),
        tag("p.note", f"{counted(earlier, 'earlier task')} left out.") if earlier else None,
        tag("ol.timeline", [_task(task, whole.fate_of(task)) for task in latest]),
        tag("p.note", f"{counted(quiet, 'other task')} changed nothing.") if quiet else None,
    )


def _task(report: Report, fate: str) -> Html:
    badge = sections.badge(fate) if fate else sections.badge(outcome_of(report), outcome_in_full(report))
    verification = report.verification
    return tag(
        "li",
        tag("h3", one_line(report.prompt, 140), badge),
        sections.alert("error", report.error.message) if report.error else None,
        sections.facts(
            ("Task", [tag("code", report.id), f" by {report.agent}"]),
            ("Files", listing(report.changed_files, 20)),
            ("Usage", describe_usage(report.usage) or "unknown"),
        ),
        tag(
            "details",
            tag("summary", "Answer and evidence"),
            sections.prose(report.text),
            sections.evidence(verification, last=False) if verification else None,
        ),
    )
