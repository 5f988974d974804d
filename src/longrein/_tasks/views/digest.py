"""A task's logged events as plain text: all of them as they come, or a few lines on what it does now."""

from collections import deque

from longrein._core.text import one_line, printable
from longrein._tasks.store.log import LoggedEvent

_STEPS_SHOWN = 4
_TEXT_SHOWN = 500


class Digest:
    def __init__(self) -> None:
        self.cursor = -1
        self._steps: deque[str] = deque(maxlen=_STEPS_SHOWN)
        self._saying = ""

    @property
    def now(self) -> str:
        said = self._saying
        if len(said) > _TEXT_SHOWN:
            said = "…" + "".join(said[-_TEXT_SHOWN:].split(maxsplit=1)[1:])
        return "\n".join([*self._steps, "", said]).strip()

    def add(self, event: LoggedEvent) -> str:
        """Returns what it adds to a transcript."""
        self.cursor = event.number
        if event.type == "text.delta":
            text = printable(event.data["text"])
            self._saying = (self._saying + text)[-2 * _TEXT_SHOWN :]
            return text
        if not (step := one_line(step_of(event), 120)):
            return ""
        self._steps.append(f"• {step.rpartition(' ')[0]} …" if step.endswith("…") else f"• {step}")
        was_saying, self._saying = self._saying, ""
        return "\n" * bool(was_saying) + f"{self._steps[-1]}\n"


def step_of(event: LoggedEvent) -> str:
    match event.type, event.data:
        case "tool.started", {"name": name, "summary": summary}:
            return f"{name} {summary}"
        case "check.started", {"label": label}:
            return f"Running {label}"
        case "failure.seen", {"test": test}:
            return f"Failed: {test}"
        case "proof.started", _:
            return "The tests passed. Proving that they check the change"
        case "verification.completed", {"verdict": verdict} if verdict != "skipped":
            return f"Verdict: {verdict}"
        case "fix.started", {"round": number, "of": rounds}:
            return f"Fix round {number} of {rounds}"
        case "message.added", {"text": text}:
            return f"Passed on to the agent: {text}"
        case "review.started", {"agent": agent}:
            return f"{agent} is reviewing"
        case "fallback.started", {"agent": agent}:
            return f"{agent} takes over"
        case ("retry.scheduled", {"message": message}) | (
            "notice",
            {"code": "waiting" | "waiting-for-limit", "message": message},
        ):
            return str(message)
    return ""
