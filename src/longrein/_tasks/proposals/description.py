"""What a pull request says. All that a user or an agent wrote is in code blocks, where it stays text."""

import textwrap

from longrein._core.secrets.mask import masked
from longrein._core.text import counted, listing, shorten
from longrein._github.pulls import PullText
from longrein._github.texts import inert
from longrein._tasks.model.report import Report
from longrein._tasks.model.spec import Thread
from longrein._tasks.proof.unproven import bears_on_the_verdict
from longrein._tasks.proposals.work import Work
from longrein._tasks.views.commits import subject_of
from longrein._tasks.views.phrases import outcome_in_full, outcome_of
from longrein.verify._internal import as_block, as_markdown

_TASKS_SHOWN = 5
_WIDTH = 100


def describe(work: Work, whole: Report, thread: Thread | None) -> PullText:
    """`whole` has the verdict for all of the work."""
    reports = [report for report in masked([*work.reports]) if bears_on_the_verdict(report)] or [
        masked(whole)
    ]
    first, doubt = reports[0], doubt_about(work, reports[-1], whole)
    issue = thread.issue if thread else None
    evidence: list[str] = []
    if work.left_out:
        evidence.append("**The checks ran with these files of the task's, which are not on the branch:**")
        evidence.append(as_block(masked(listing(work.left_out, 20))))
    for report in reports[-_TASKS_SHOWN:]:
        if report is not first or (thread and thread.pull):
            evidence += [f"**A later change, by {report.agent}:**", answer_of(report)]
        evidence.append(as_markdown(report.verification) if report.verification else "Not verified.")
        if report.review and report.review.remarks:
            evidence += [
                f"**Remarks of {report.review.agent}, as advice:**",
                wrapped("\n".join(map(str, report.review.remarks))),
            ]
    passed = (
        f"**{outcome_in_full(whole).capitalize()}**"
        if whole.verdict == "passed"
        else "**Nothing here needed a test**"
    )
    return PullText(
        title=subject_of(first, thread.title if thread else ""),
        description="\n\n".join(
            [
                *[f"Closes #{issue}."] * bool(issue),
                f"What {inert(str(first.agent), 40)} changed:",
                answer_of(first),
            ]
        ),
        verdict=f"**Not ready: {doubt}.**" if doubt else f"{passed}, as of {work.commit}.",
        evidence="\n\n".join(evidence),
        is_draft=bool(doubt),
        doubt=doubt,
    )


def doubt_about(work: Work, last: Report, whole: Report) -> str:
    if work.was_edited_since:
        return "the branch was edited after its last task, so the evidence is not about all of it"
    for report in (last, whole):
        if (outcome := outcome_of(report)) not in ("passed", "skipped"):
            why = {
                "failed": "its checks fail",
                "error": "the agent could not finish",
                "cancelled": "its task was stopped",
            }
            return why.get(
                outcome, "it could not be verified" if outcome == "unverified" else "it was not verified"
            )
    if work.left_out or work.had_other_work:
        return "the checks ran with files that this branch does not have"
    if work.own_commits:
        return f"it also holds {counted(work.own_commits, 'commit')} of the author's that no task checked"
    return ""


def answer_of(report: Report) -> str:
    """The first attempt's is about the task."""
    said = next((attempt.text for attempt in report.attempts if attempt.text.strip()), report.text)
    files = f"Files: {listing(report.changed_files, 20)}" * bool(report.changed_files)
    return wrapped("\n\n".join(filter(None, (shorten(said.strip(), 6000, start=0.7), files))) or "(Nothing.)")


def wrapped(text: str) -> str:
    """GitHub does not wrap a block."""
    lines = (
        textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in text.split("\n")
    )
    return as_block("\n".join(lines))
