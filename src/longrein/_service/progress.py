"""A few lines on what a task is doing now."""

from collections import deque

from longrein._core.text import one_line, printable
from longrein._core.values import Event
from longrein._tasks.report import FixRoundStarted
from longrein.agents import Notice, RetryScheduled, TextDelta, ToolStarted
from longrein.verify import CheckStarted

_STEPS_SHOWN = 4
_TEXT_SHOWN = 500


class Progress:
    def __init__(self) -> None:
        self._steps: deque[str] = deque(maxlen=_STEPS_SHOWN)
        self._saying = ""

    @property
    def text(self) -> str:
        said = self._saying
        if len(said) > _TEXT_SHOWN:  # From a whole word: a part of a secret would not be recognised.
            said = "…" + "".join(said[-_TEXT_SHOWN:].split(maxsplit=1)[1:])
        return printable("\n".join([*self._steps, "", said])).strip()

    def note(self, event: Event) -> None:
        match event:
            case TextDelta(text=text):
                self._saying = (self._saying + text)[-2 * _TEXT_SHOWN :]
            case ToolStarted(name=name, summary=summary):
                self._step(f"{name} {summary}")
            case CheckStarted(label=label):
                self._step(f"Running {label}")
            case FixRoundStarted(round=number, of=rounds):
                self._step(f"Fix round {number} of {rounds}")
            case RetryScheduled(message=message) | Notice(code="waiting", message=message):
                self._step(message)

    def _step(self, text: str) -> None:
        line = one_line(text, 120)
        self._steps.append(f"• {line.rpartition(' ')[0]} …" if line.endswith("…") else f"• {line}")
        self._saying = ""
