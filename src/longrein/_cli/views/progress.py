"""A task's events, shown as they happen."""

import time
from dataclasses import replace
from pathlib import Path

from longrein._cli.terminal.asker import TerminalAsker
from longrein._cli.terminal.console import Console
from longrein._cli.views.evidence import CheckProgress, name_failures, name_gaps
from longrein._cli.views.markdown import MarkdownStream
from longrein._core.disk.state import state_folder
from longrein._core.text import counted, one_line
from longrein._core.values import Event
from longrein._tasks.model.events import (
    CandidateEvent,
    FallbackStarted,
    FixStarted,
    MessageAdded,
    ReviewCompleted,
    ReviewStarted,
    TaskCompleted,
    TaskStarted,
    VerificationCompleted,
    VerificationStarted,
)
from longrein._tasks.tasks import Tasks
from longrein.agents import (
    ApprovalRequested,
    ApprovalResolved,
    Notice,
    QuestionAsked,
    RetryScheduled,
    SessionStarted,
    TextDelta,
    ToolCompleted,
    ToolStarted,
    TurnCompleted,
)
from longrein.verify import Verification
from longrein.verify._internal import summarize

_REFUSED_BECAUSE = {"level": "beyond the access level", "nobody": "nobody to ask", "user": "by you"}


class Progress:
    def __init__(
        self, console: Console, asker: TerminalAsker | None = None, folder: Path | None = None
    ) -> None:
        self._folder = folder
        self._console = console
        self._interactive = asker is not None
        self._words = MarkdownStream(console)
        self._held: list[Event] | None = None
        """What came while a question was open."""
        self._doing, self._since = "", 0.0
        if asker:
            asker.on_asking = self._hold
        self._checks = CheckProgress(console)
        self._task: TaskStarted | None = None
        self._just_refused = False
        self._verified: Verification | None = None

    def __call__(self, event: Event) -> None:
        if self._held is not None:
            self._held.append(event)
            return
        if not isinstance(event, TextDelta):
            self._words.end()
        self._show(event)
        if (doing := _doing_after(event)) is not None:
            self._doing, self._since = doing, self._since if doing == self._doing else time.monotonic()
        if self._doing:
            self._console.status(self._doing, self._since)

    def _is_old_news(self, event: Event) -> bool:
        """An agent's gaps are the same at each run, so each is shown once. Every report has them."""
        if not (self._folder and isinstance(event, Notice) and event.code == "access-gap"):
            return False
        return not Tasks(state_folder()).first_telling(self._folder, event.message)

    def _hold(self, is_asking: bool) -> None:
        held, self._held = self._held or [], [] if is_asking else None
        self._words.end()
        self._console.end_line()
        for event in held:
            self(event)

    def _show(self, event: Event) -> None:
        console, room = self._console, self._console.width - 16
        match event:
            case TextDelta(text=text):
                self._words.add(text)
            case TaskStarted():
                self._task = event
            case SessionStarted() if self._task:
                facts = (event.model, self._task.access, event.billing and f"paid by {event.billing}")
                console.line(
                    (self._task.agent, "bold"), ("".join(f" · {fact}" for fact in facts if fact), "dim")
                )
            case Notice() if self._is_old_news(event):
                pass
            case Notice(message=message):
                console.paragraph(("! ", "yellow"), message)
            case ToolStarted(name=name, summary=summary):
                self._just_refused = False
                about = one_line(summary, max(console.width - len(name) - 4, 20))
                console.line(("• ", "cyan"), (one_line(name), "bold"), f" {about}".rstrip())
            case ToolCompleted(ok=False, output=output) if not self._just_refused:
                last = output.strip().rpartition("\n")[2]
                console.line((f"  failed{last and ': '}{one_line(last, room)}", "dim"))
            case ApprovalResolved(approved=False, by=by, summary=summary):
                self._just_refused = True
                console.paragraph("  ", (f"refused ({_REFUSED_BECAUSE[by]}): {one_line(summary)}", "yellow"))
            case QuestionAsked(question=question) if not self._interactive:
                console.paragraph(("? ", "yellow"), one_line(question, 400), (" (nobody to ask)", "dim"))
            case ApprovalRequested() | QuestionAsked() | TurnCompleted():
                console.end_line()
            case RetryScheduled(attempt=attempt, message=message):
                console.paragraph(("! ", "yellow"), f"{message} Trying again ({attempt}).")
            case VerificationStarted():
                console.gap()
                console.status("finding what to check")
            case VerificationCompleted(verification=verification):
                self._verified = verification
                name_failures(console, verification, self._checks.failures_shown)
                self._checks.failures_shown.clear()
            case FixStarted(round=number, of=rounds):
                if self._verified:  # Only now, since the report has those of the last attempt.
                    name_gaps(console, self._verified)
                console.gap()
                console.line((f"Fix round {number} of {rounds}", "bold"))
            case MessageAdded():
                console.line(("  Passed on to the agent.", "dim"))
            case ReviewCompleted(review=review):
                console.gap()
                said = counted(len(review.remarks), "remark") if review.remarks else "no remarks"
                console.line((f"{review.agent} has {said}", "bold"))
                for remark in review.remarks:
                    console.paragraph("  ", str(remark))
                console.gap()
            case FallbackStarted(agent=agent, because=because) if self._task:
                console.gap()
                console.line((f"{self._task.agent} {because}, so {agent} takes over", "bold"))
                self._task = replace(self._task, agent=agent)
            case CandidateEvent(agent=agent, event=inner):
                if (brief := _in_brief(inner)) and not self._is_old_news(inner):
                    console.paragraph((f"{agent:<9}", "cyan"), one_line(brief, 600))
            case TaskCompleted(report=report):
                if report.candidates and report.text:  # Its words were left out while the others spoke too.
                    console.gap()
                    console.line((f"{report.agent} says", "bold"))
                    first_and_last = dict.fromkeys((report.attempts[0].text, report.text))
                    self._words.add("\n\n".join(filter(None, first_and_last)))
                    self._words.end()
                console.end_line()
            case _:
                self._checks(event)


def _doing_after(event: Event) -> str | None:
    """For the spinner. Empty where the checks have their own, and None if it stays as it is."""
    match event:
        case (
            TaskStarted()
            | FixStarted()
            | ToolCompleted()
            | TextDelta()
            | ReviewCompleted()
            | FallbackStarted()
        ):
            return "thinking"
        case ToolStarted(name=name):
            return f"running {name}"
        case ReviewStarted(agent=agent):
            return f"{agent} is reviewing"
        case Notice(code="waiting" | "waiting-for-limit"):
            return "waiting"
        case CandidateEvent():
            return "racing"
        case VerificationStarted() | TaskCompleted():
            return ""
    return None


def _in_brief(event: Event) -> str | None:
    """Several agents' words at once could not be read."""
    match event:
        case TaskStarted(id=task_id):
            return f"started as task {task_id}"
        case ToolStarted(name=name, summary=summary):
            return one_line(f"{name} {summary}", 70)
        case Notice(message=message) | RetryScheduled(message=message):
            return message
        case ApprovalResolved(approved=False, summary=summary):
            return f"refused: {summary}"
        case VerificationCompleted(verification=verification):
            return summarize(verification).line
        case TaskCompleted(report=report) if report.status != "completed":
            return report.error.message if report.error else report.status
    return None
