"""Telling of a command's failures while it runs."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable, Sequence

from longrein._core.text import printable
from longrein._core.values import Event
from longrein.verify._model.contract import Check, Module
from longrein.verify._model.readings import Case
from longrein.verify._model.results import FailureSeen

_POLL = 0.2
_MOST_TOLD = 20
_MOST_READ = 4 * 1024 * 1024


class FailureWatch:
    def __init__(self, check: Check, modules: Sequence[Module], emit: Callable[[Event], object]) -> None:
        self._check = check
        self._module = modules[0].id
        self._emit = emit
        self._told: set[tuple[str, str | None]] = set()

    async def follow(self) -> None:
        """Until it is cancelled."""
        file, spots, at = self._check.live or self._check.log, self._check.spots, 0
        while file and spots and len(self._told) < _MOST_TOLD:
            await asyncio.sleep(_POLL)
            # The tests may have put anything there, even a pipe.
            with (
                contextlib.suppress(OSError),
                os.fdopen(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream,
            ):
                stream.seek(at)
                data = stream.read(_MOST_READ)
                whole = data[: data.rfind(b"\n") + 1 or len(data) * (len(data) == _MOST_READ)]
                at += len(whole)
                lines = printable(whole.decode(errors="replace")).split("\n")
                self.tell(filter(None, map(spots, lines)))

    def tell(self, cases: Iterable[Case]) -> None:
        for case in cases:
            module = case.module or self._module
            is_news = self._told.isdisjoint([(module, case.name), (module, case.file)])
            if case.outcome == "failed" and case.name and is_news and len(self._told) < _MOST_TOLD:
                self._told.add((module, case.name))
                self._emit(FailureSeen(module=module, test=case.name, file=case.file))
