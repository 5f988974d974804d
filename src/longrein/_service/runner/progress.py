"""A few lines on what a task is doing now."""

from collections import deque

from longrein._core.text import one_line, printable
from longrein._core.values import Event
from longrein._tasks.model.events import FallbackStarted, FixStarted
from longrein.agents import Notice, RetryScheduled, TextDelta, ToolStarted
from longrein.verify import CheckStarted

_STEPS_SHOWN = 4
_TEXT_SHOWN = 500
_LOG_LIMIT = 200_000


class JobProgress:
    def __init__(self) -> None:
        self._steps: deque[str] = deque(maxlen=_STEPS_SHOWN)
        self._saying = ""
        self._unlogged: list[str] = []
        self._room = _LOG_LIMIT

    def take_log(self) -> str:
        """What has happened since the last time."""
        text, self._unlogged = printable("".join(self._unlogged))[: self._room], []
        self._room -= len(text)
        return text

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
                self._unlogged.append(text)
            case ToolStarted(name=name, summary=summary):
                self._step(f"{name} {summary}")
            case CheckStarted(label=label):
                self._step(f"Running {label}")
            case FixStarted(round=number, of=rounds):
                self._step(f"Fix round {number} of {rounds}")
            case FallbackStarted(agent=agent):
                self._step(f"{agent} takes over")
            case RetryScheduled(message=message) | Notice(code="waiting", message=message):
                self._step(message)

    def _step(self, text: str) -> None:
        line = one_line(text, 120)
        self._steps.append(f"• {line.rpartition(' ')[0]} …" if line.endswith("…") else f"• {line}")
        self._unlogged += ["\n" * bool(self._saying), self._steps[-1], "\n"]
        self._saying = ""
