"""A task's events, shown as they happen."""

from longrein._cli.console import Console
from longrein._cli.evidence import show_check
from longrein._core.text import one_line
from longrein._core.values import Event
from longrein._tasks.report import FixRoundStarted, TaskStarted, VerificationCompleted, VerificationStarted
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
from longrein.verify._wording import describe_failure

_FAILURES_NAMED = 5
_REFUSED_BECAUSE = {"level": "beyond the access level", "nobody": "nobody to ask", "user": "by you"}


class Progress:
    def __init__(self, console: Console, *, interactive: bool = False) -> None:
        self._console = console
        self._interactive = interactive
        self._task: TaskStarted | None = None
        self._just_refused = False

    def __call__(self, event: Event) -> None:
        console, room = self._console, self._console.width - 16
        match event:
            case TextDelta(text=text):
                console.write(text)
            case TaskStarted():
                self._task = event
            case SessionStarted() if self._task:
                facts = (event.model, self._task.access, event.billing and f"paid by {event.billing}")
                console.line(
                    (self._task.agent, "bold"), ("".join(f" · {fact}" for fact in facts if fact), "dim")
                )
            case Notice(message=message):
                console.line(("! ", "yellow"), message)
            case ToolStarted(name=name, summary=summary):
                self._just_refused = False
                console.line(("• ", "cyan"), (one_line(name), "bold"), f" {one_line(summary, room)}".rstrip())
            case ToolCompleted(ok=False, output=output) if not self._just_refused:
                last = output.strip().rpartition("\n")[2]
                console.line((f"  failed{last and ': '}{one_line(last, room)}", "dim"))
            case ApprovalResolved(approved=False, by=by, summary=summary):
                self._just_refused = True
                console.line((f"  refused ({_REFUSED_BECAUSE[by]}): {one_line(summary, room)}", "yellow"))
            case QuestionAsked(question=question) if not self._interactive:
                console.line(("? ", "yellow"), one_line(question, 400), (" (nobody to ask)", "dim"))
            case ApprovalRequested() | QuestionAsked() | TurnCompleted():
                console.end_line()
            case RetryScheduled(attempt=attempt, message=message):
                console.line(("! ", "yellow"), f"{message} Retry {attempt}.")
            case VerificationStarted():
                console.gap()
            case VerificationCompleted(verification=verification):
                for failure in verification.failures[:_FAILURES_NAMED]:
                    console.line(("  ✗ ", "red"), one_line(describe_failure(failure), room))
            case FixRoundStarted(round=number, of=rounds):
                console.gap()
                console.line((f"Fix round {number} of {rounds}", "bold"))
            case _:
                show_check(console, event)
