"""Each task's event log: appended to, read by cursor, and bounded. The report has what is cut here."""

import asyncio
import contextlib
import json
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from longrein._core.errors import LongreinError
from longrein._core.secrets.mask import Mask
from longrein._core.text import shorten
from longrein._core.values import Event
from longrein._tasks.model.events import TaskCompleted, VerificationCompleted
from longrein._tasks.store.database import State
from longrein.agents import TextDelta
from longrein.verify import ProofProgressed

# The queue's database has the same table, for tasks that ran on another machine.
APPEND = (
    "INSERT INTO {events} (task, number, at, type, data) "
    "SELECT :task, (SELECT coalesce(max(number), 0) + 1 FROM {events} WHERE task = :same), :at, :type, :data"
)
TRIM = (
    "DELETE FROM {events} WHERE task = :task "
    "AND number <= (SELECT max(number) FROM {events} WHERE task = :task) - :kept"
)
READ = "SELECT * FROM {events} WHERE task = :task AND number > :after ORDER BY number"
EVENTS_KEPT = 2000

_FLUSH_AFTER = 0.25
_SAID_IN_FULL = 200_000
_TEXT_LIMIT, _ITEMS_KEPT, _DEEPEST, _EVENT_LIMIT = 2000, 20, 8, 16_000


@dataclass(frozen=True, kw_only=True)
class LoggedEvent:
    task: str
    number: int
    """It rises within its task."""
    at: float
    type: str
    data: Mapping[str, Any]

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "LoggedEvent":
        return cls(**{**row, "data": json.loads(row["data"])})


def row_for(task: str, at: float, kind: str, data: Mapping[str, Any]) -> dict[str, object]:
    return {"task": task, "same": task, "at": at, "type": kind, "data": json.dumps(data)}


def read_log(state: State, task: str, after: int) -> list[LoggedEvent]:
    with state.transaction() as database:
        rows = database.execute(READ.format(events="events"), {"task": task, "after": after})
        return [LoggedEvent.of(dict(row)) for row in rows]


class LogWriter:
    """It writes a few times a second, with secrets masked. A log that cannot be written fails no task."""

    def __init__(self, state: State, task: str, without_secrets: Callable[[str], str]) -> None:
        self._state = state
        self._task = task
        self._without_secrets = without_secrets
        self._waiting: deque[tuple[float, Event | list[str]]] = deque(maxlen=EVENTS_KEPT)
        """Text deltas that follow one another are joined, since a secret may lie across them."""
        self._said_before = ""
        self._room_for_text = _SAID_IN_FULL
        self._timer: asyncio.TimerHandle | None = None

    def add(self, event: Event) -> None:
        if isinstance(event, ProofProgressed):  # There is one for each mutant.
            return
        if not isinstance(event, TextDelta):
            self._waiting.append((time.time(), event))
        elif self._waiting and isinstance(pieces := self._waiting[-1][1], list):
            pieces.append(event.text)
        else:
            self._waiting.append((time.time(), [event.text]))
        self._timer = self._timer or asyncio.get_running_loop().call_later(_FLUSH_AFTER, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, rows = None, []
        while self._waiting:
            at, event = self._waiting.popleft()
            if isinstance(event, Event):
                rows.append(row_for(self._task, at, event.type, self._data_of(event)))
                continue
            text, last_word = "".join(event), ""
            if not self._waiting:  # More may follow.
                text, last_word = _without_last_word(text)
            if text:
                rows.append(row_for(self._task, at, TextDelta.type, {"text": self._said(text)}))
            if last_word:
                self._waiting.append((at, [last_word]))
                break
        with contextlib.suppress(LongreinError), self._state.transaction("IMMEDIATE") as database:
            database.executemany(APPEND.format(events="events"), rows)
            database.execute(TRIM.format(events="events"), {"task": self._task, "kept": EVENTS_KEPT})

    @cached_property
    def _mask(self) -> Mask:
        return Mask()

    def _hidden(self, text: str) -> str:
        return self._mask.over(self._without_secrets(text))

    def _said(self, text: str) -> str:
        """It is masked together with what came before, which may be a key's name or its first lines."""
        text = shorten(text, max(self._room_for_text, _TEXT_LIMIT))
        self._room_for_text -= len(text)
        before, self._said_before = self._said_before, (self._said_before + text)[-2 * _TEXT_LIMIT :]
        whole = self._hidden(before + text)
        alike = takewhile(bool, map(str.__eq__, self._hidden(before), whole))
        return whole[sum(alike) :]

    def _data_of(self, event: Event) -> Mapping[str, Any]:
        self._said_before = ""
        match event:
            case VerificationCompleted(verification=verification):
                proof = verification.proof
                return {"verdict": verification.verdict} | ({"grade": proof.grade} if proof else {})
            case TaskCompleted(report=report):
                grade = {"grade": report.grade} if report.grade else {}
                return {"status": report.status, "verdict": report.verdict, **grade}
        data = _fields_of(event)
        if len(json.dumps(plain := _bounded(data, str))) > _EVENT_LIMIT:
            data = {name: data[name] for name, value in plain.items() if not isinstance(value, dict | list)}
        return dict(_bounded(data, self._hidden))


def _without_last_word(text: str) -> tuple[str, str]:
    word = "" if text[-1:].isspace() else "".join(text[-_TEXT_LIMIT:].split()[-1:])
    return (text, "") if len(word) == _TEXT_LIMIT else (text.removesuffix(word), word)


def _fields_of(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _bounded(value: Any, hide: Callable[[str], str], depth: int = 0, label: str = "") -> Any:
    """A text is hidden together with its key, which may be all that tells of a secret."""
    room = _ITEMS_KEPT if depth < _DEEPEST else 0
    if is_dataclass(value):
        value = _fields_of(value)
    if isinstance(value, Mapping):
        kept = [*value.items()][:room]
        return {str(key): _bounded(item, hide, depth + 1, f"{key}: ") for key, item in kept}
    if isinstance(value, list | tuple):
        return [_bounded(item, hide, depth + 1) for item in value[:room]]
    if value is None or isinstance(value, int | float):
        return value
    # Cut twice, so that a secret that the first cut split is gone after the second.
    return shorten(hide(label + shorten(str(value), 2 * _TEXT_LIMIT)).removeprefix(label), _TEXT_LIMIT)
