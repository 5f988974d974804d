"""The chat's one renderer of tasks, verdicts and errors."""

from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.render.markdown import render
from longrein._channels.chat.render.rich import Piece, Rich, bold, code, italic, line, lines, paragraphs
from longrein._core.errors import LongreinError
from longrein._core.secrets.mask import masked
from longrein._core.text import counted, listing, one_line
from longrein._tasks.model.report import Report, Review
from longrein._tasks.model.standing import Standing
from longrein._tasks.views.phrases import outcome_in_full
from longrein.verify import Verification
from longrein.verify._internal import first_lines, summarize

STOPPED = bold("⏹ Stopped.")

_SIGNS = {"passed": "✅", "failed": "❌", "unverified": "⚠️", "skipped": "▫️"}
_FAILURES_NAMED = 5
_REASONS_GIVEN = 3
_BY_SETTING = "set {option} for the project in the config"  # Nobody can pass a flag from here.


def describe_error(error: LongreinError | str) -> str:
    return f"⚠️ {error}"


def describe_progress(job: Standing, doing: str, queued: int, *, is_asking: bool) -> Rich:
    state = "Stopping…" if job.stop else "Waiting for you…" if is_asking else "Working…"
    heading = line(bold(f"⏳ {state}"), f" ({counted(queued, 'more message')} queued)" if queued else "")
    return lines(heading, doing)


def describe_briefly(job: Standing, *, undone: bool) -> Rich:
    word = "undone" if undone else headline_of(job.report) if job.report else job.status
    return line(code(job.id), " ", bold(word), f" {job.title}")


def headline_of(report: Report) -> str:
    """A task that only answered a question has no verdict worth the name."""
    return outcome_in_full(report) if report.changed_files or _worth_showing(report) else report.status


def describe_report(report: Report) -> Rich:
    # The first answer is about the task, and the last about its final fix.
    said = dict.fromkeys(a.text.strip() for a in (*report.attempts[:1], *report.attempts[-1:]))
    answers = [answer for text in said if (answer := render(text) or line(text))]
    if len(answers) > 1:
        answers.insert(1, italic(f"Fix round {len(report.attempts) - 1}:"))
    ending: Piece = ""
    if report.status == "cancelled":
        ending = STOPPED
    elif report.error and any(notice.code == "waiting-for-limit" for notice in report.notices):
        ending = line(bold("⏸ Waiting for the limit. "), report.error.message)
    elif report.error and report.error.code != "refused":
        ending = line(bold("⚠️ The agent could not finish. "), report.error.message)
    elif not answers:
        ending = italic("The agent finished with an empty answer: it said nothing.")
    refused = f"Refused, with {report.access} access: {listing([*map(one_line, masked(report.refused))])}"
    notes = [
        *([refused] if report.refused else []),
        *(n.message for n in report.notices if n.code != "waiting"),
    ]
    branch = line("On the branch ", code(report.branch)) if report.branch and report.changed_files else ""
    outcome = lines(describe_outcome(report), branch)
    return paragraphs(*answers, ending, outcome, _describe_review(report.review), lines(*map(italic, notes)))


def _describe_review(review: Review | None) -> Piece:
    if review is None:
        return ""
    remarks = [_remark(str(remark)) for remark in masked(review.remarks)]
    return lines(
        bold(f"{review.agent}'s review, as advice"), *first_lines(remarks, _FAILURES_NAMED) or ["No remarks."]
    )


def describe_outcome(report: Report) -> Rich:
    """The verdict under a task's answer."""
    files = listing([*map(one_line, report.changed_files)])
    if verification := _worth_showing(report):
        rounds = counted(len(report.attempts) - 1, "fix round") if len(report.attempts) > 1 else ""
        return describe_verification(verification, rounds, files)
    return line(bold(f"{_SIGNS['unverified']} not verified"), f" · {files}") if files else Rich()


def describe_verification(verification: Verification, *more_facts: str) -> Rich:
    summary = summarize(verification, remedy=_BY_SETTING)
    facts, edited = filter(None, (*summary.facts, *more_facts)), listing(summary.edited_tests)
    named, reasons, remarks = masked(
        (summary.failures[:_FAILURES_NAMED], summary.reasons[:_REASONS_GIVEN], summary.remarks)
    )
    return lines(
        line(bold(f"{_SIGNS[summary.verdict]} {summary.headline}"), *(f" · {fact}" for fact in facts)),
        *(line("✗ ", code(one_line(failure.title))) for failure in named),
        f"and {left} more" if (left := len(summary.failures) - len(named)) else "",
        *(_briefly(reason.message) for reason in reasons),
        *(lines(bold(title), *map(_remark, first_lines(said, _REASONS_GIVEN))) for title, said in remarks),
        f"Existing tests were edited: {edited}" if edited else "",
    )


def offers_for(report: Report) -> list[Offer]:
    if report.is_plan:
        about = {"task": report.id}
        approval = [
            Offer("Carry out", "carry-out", about),
            Offer("Amend", "amend-plan", about, repeatable=True),
        ]
        return [*approval * (report.status == "completed"), Offer("Drop", "drop-plan", about)]
    is_elsewhere = report.branch and not report.worktree  # A worker made it, and pushed it.
    if is_elsewhere or not report.changed_files:
        return []
    about = {"task": report.id}
    showing = [Offer("Diff", "diff", about, repeatable=True), Offer("Report", "page", about, repeatable=True)]
    return [*showing, *(landing_offers(report.id) if report.branch else [Offer("Undo", "undo", about)])]


def landing_offers(task: str) -> list[Offer]:
    actions = {"Apply": "apply", "Pull request": "propose", "Discard": "discard"}
    return [Offer(label, action, {"task": task}) for label, action in actions.items()]


def _briefly(text: str) -> str:
    """The remedy comes last, so a long reason loses its middle."""
    text = one_line(text, len(text) + 1)
    return text if len(text) <= 400 else f"{text[:250]}…{text[-149:]}"


def _remark(text: str) -> str:
    """Its place and its message stay apart. Columns would not line up in a chat's font."""
    return "  ".join(map(_briefly, text.split("  ", 1)))


def _worth_showing(report: Report) -> Verification | None:
    """The last attempt's, unless it only says that nothing changed."""
    verification = report.verification
    return (
        verification if verification and (report.changed_files or verification.verdict != "skipped") else None
    )
