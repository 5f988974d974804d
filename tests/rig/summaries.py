"""Each face on which a person reads a verification, as a function from one to its text."""

import html
import io

from longrein import Attempt, Report
from longrein._channels.chat.render.reports import describe_report
from longrein._cli.terminal.console import Console
from longrein._cli.views.evidence import show_verification
from longrein._cli.views.summary import show_report
from longrein._core.secrets.mask import masked
from longrein._tasks.proposals.description import describe
from longrein._tasks.proposals.work import Work
from longrein._tasks.views.page import sections
from longrein.verify._internal import as_junit, as_markdown


def _task(verification):
    return Report(
        id="t1",
        agent="fake",
        status="completed",
        changed_files=("calc.fake",),
        verdict=verification.verdict,
        attempts=(Attempt(text="Done.", verification=verification),),
        prompt="Go",
        project="/project",
        access="read-write",
        started_at="2026-01-01T00:00:00Z",
    )


def _printed(show, value):
    show(Console(stream := io.StringIO()), value)
    return stream.getvalue()


def _page(verification):
    report = masked(_task(verification))
    return html.unescape(sections.summary(report) + sections.timeline(report))


def _pull_request(verification):
    report = _task(verification)
    return describe(Work(commit="a", branch="b", target=None, reports=[report]), report, None).evidence


FACES = {
    "terminal": lambda verification: _printed(show_verification, verification),
    "task": lambda verification: _printed(show_report, _task(verification)),
    "chat": lambda verification: describe_report(_task(verification)).text,
    "page": _page,
    "markdown": as_markdown,
    "junit": lambda verification: html.unescape(as_junit(verification).decode()),
    "pull request": _pull_request,
}
