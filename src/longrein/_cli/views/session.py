"""All the tasks of a session, and what they come to."""

from longrein._cli.terminal.console import Console
from longrein._cli.views.evidence import command_row, file_names, row, rows
from longrein._cli.views.summary import column_for, outcome
from longrein._core.text import counted, one_line
from longrein._tasks.views.phrases import describe_cost, describe_usage, whole_outcome
from longrein._tasks.whole.account import Whole


def show_session(console: Console, whole: Whole) -> None:
    report, shown = whole.report, whole.shown
    width = column_for(outcome(task)[0] for task in shown)
    for task in shown:
        (word, style), fate = outcome(task), whole.fate_of(task)
        console.line(
            f"{task.id}  ",
            (f"{fate or word:<{width}}", "dim" if fate else style),
            f"{task.agent or '':<9}",
            (f"{describe_cost(task.usage):>8}  ", "dim"),
            one_line(task.prompt[:500], max(console.width - 34 - width, 20)),
        )
    console.gap()
    label = "Verdict" if report.status == "completed" else "Status"
    row(console, label, (whole_outcome(report), outcome(report)[1]))
    rows(console, "Notices", [notice.message for notice in report.notices])
    row(console, "Files", file_names(report.changed_files) or "none")
    row(console, "Usage", describe_usage(report.usage, report.billing) or "unknown")
    quiet = len(whole.tasks) - len(shown)
    row(
        console,
        "Session",
        counted(len(whole.tasks), "task") + f", of which {quiet:,} changed nothing" * bool(quiet),
        ("" if report.seconds is None else f" ({report.seconds:.1f} s)", "dim"),
    )
    if report.branch:
        row(console, "Branch", report.branch, (" (applied)" * report.applied, "dim"))
    if report.changed_files:
        command_row(console, "Next", f"longrein tasks diff --whole {report.id}", (" (or undo)", "dim"))
