"""What the one comment of a task says. Only our own words are outside a code block."""

from longrein._core.errors import LongreinError
from longrein._core.secrets.mask import masked
from longrein._core.text import listing, one_line, shorten
from longrein._tasks.model.report import Report
from longrein._tasks.proposals.description import answer_of, wrapped
from longrein._tasks.proposals.publishing import Proposed
from longrein._tasks.views.phrases import outcome_in_full

WAITING = "⏳ This waits for an earlier task here."
EDITED_COMMAND = "⚠️ That comment was edited before I read it, so I have not acted on it. Write a new one."
STILL_RED = (
    "❌ CI is still red after two repairs, so I leave it to you. `/longrein` with a hint starts another task."
)
STOPPED = "⏹ Stopped."
NOTHING_TO_STOP = "No task is open here."


def working(doing: str) -> str:
    return "⏳ Working on it. `/longrein stop` ends it." + (f"\n\n{wrapped(masked(doing))}" if doing else "")


def waiting_for_the_limit(report: Report) -> str:
    return f"⏸ The agent's usage limit is reached. I go on after {report.limit_resets_at}."


def delayed(error: LongreinError) -> str:
    return f"⏳ I cannot go on just now, and keep trying. `/longrein stop` ends that.\n\n{_told(error)}"


def refusal(error: LongreinError) -> str:
    return f"⚠️ I could not start.\n\n{_told(error)}"


def ending(
    report: Report, proposed: Proposed | None, problem: LongreinError | None, *, is_new: bool
) -> tuple[str, str]:
    """In Markdown, and in a few plain words."""
    report = masked(report)
    outcome, parts = outcome_in_full(report), []
    if proposed:
        verb = f"Opened{' the draft' * proposed.draft}" if is_new else f"Pushed {proposed.commit} to"
        why = proposed.doubt if proposed.doubt and report.verdict in ("passed", "skipped") else outcome
        headline = f"{'❌' if proposed.doubt else '✅'} {verb} {proposed.url} · {why}"
    elif problem:
        headline = f"⚠️ I could not finish publishing the work ({outcome})."
        again = f"Once that is put right, ask again, or run `longrein tasks pr {report.id}` where I run."
        parts = [_told(problem), again]
    else:
        headlines = {"cancelled": STOPPED, "error": "⚠️ The agent could not finish."}
        headline = headlines.get(report.status, "💬 Nothing was changed.")
    if report.error:
        parts.append(wrapped(shorten(report.error.message, 2000)))
    if report.text and not (proposed and is_new):
        parts.append(answer_of(report))
    if report.refused and not report.error:
        parts.append(
            wrapped(f"Refused, with {report.access} access: {listing([*map(one_line, report.refused)])}")
        )
    return "\n\n".join([headline, *parts, f"<sub>Task {report.id}</sub>"]), headline


def _told(error: LongreinError) -> str:
    return wrapped(f"{masked(shorten(error.cause, 2000))} {error.remedy}".strip())
