"""A session's verdict. No check ran for it, so it may say no more than those of its tasks do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._tasks.model.report import Report
from longrein._tasks.views.phrases import outcome_of
from longrein.verify import Grade, Verdict


@dataclass(frozen=True, kw_only=True)
class Contribution:
    """A task that bears on the verdict."""

    report: Report
    files: frozenset[str] | None
    """What it has to answer for. None if that is not known."""
    lost: Sequence[str] = ()
    """The tasks whose work it was tested with, and that were undone since."""
    may_lack_proof: bool = False
    """If it has no grade, then perhaps not only because no executable code changed."""

    @property
    def holds(self) -> bool:
        return outcome_of(self.report) == "passed" and not self.lost


def judge(tasks: Sequence[Contribution]) -> tuple[Verdict | None, Grade | None, list[Reason]]:
    """Oldest first. A task that did not pass is made up for by a later pass that covered its files."""
    covered, left = set[str](), list[Contribution]()
    for place, task in enumerate(reversed(tasks)):
        if task.holds:
            covered.update(task.report.verification.changed_files if task.report.verification else ())
        elif place == 0 or not _is_covered(task.files, covered):
            left.append(task)
    if not tasks:
        return "skipped", None, []
    if not left:
        return "passed", _grade([task for task in tasks if task.holds]), []
    notices = [Reason(code="still-failing", message=_why(task)) for task in reversed(left)]
    if all(task.report.verdict is None for task in tasks):
        return None, None, notices
    return "failed" if tasks[-1].report.verdict == "failed" else "unverified", None, notices


def _is_covered(files: Collection[str] | None, covered: set[str]) -> bool:
    return files is not None and bool(covered) and covered.issuperset(files)


def _grade(passes: Sequence[Contribution]) -> Grade | None:
    """The worst, since each proof was about the lines of one task."""
    grades = {task.report.grade for task in passes} - {None}
    if "gaps" in grades:
        return "gaps"
    if "unknown" in grades or (grades and any(t.may_lack_proof and not t.report.grade for t in passes)):
        return "unknown"
    return "checked" if grades else None


def _why(task: Contribution) -> str:
    report = task.report
    if task.lost:
        return f"Task {report.id} passed with the work of {listing(task.lost)}, which was undone since."
    files = listing(sorted(task.files)) if task.files else "its work"
    return f"Task {report.id} did not pass ({outcome_of(report)}), and no later pass covers {files}."
