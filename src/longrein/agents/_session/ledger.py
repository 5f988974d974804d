"""What longrein itself knows of each session: its folder, its last use and, if need be, its history."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from longrein._core.disk.state import prepare
from longrein._core.errors import LongreinError
from longrein.agents._session.file_version import VERSION, check_version


class LedgerEntry:
    """A file of JSON lines. The first has the version and the folder; the rest are messages and costs."""

    def __init__(self, state: Path, agent: str, session_id: str) -> None:
        self.agent = agent
        self.session_id = session_id
        self._state = state
        self.file = state / "sessions" / f"{_safe(agent)}@{_safe(session_id)}.jsonl"

    @property
    def folder(self) -> Path | None:
        return next(
            (Path(line["folder"]) for line in self._read() if isinstance(line.get("folder"), str)), None
        )

    @property
    def history(self) -> list[dict[str, Any]]:
        return [line for line in self._read() if "role" in line]

    @property
    def cost(self) -> float | None:
        """The last total that the agent told, for one that tells nothing but totals."""
        costs = [line["cost_usd"] for line in self._read() if isinstance(line.get("cost_usd"), int | float)]
        return costs[-1] if costs else None

    def check_version(self) -> None:
        check_version(self.file)

    def record(self, folder: Path, *lines: Mapping[str, object]) -> bool:
        """Note that the session was used just now. False if that could not be written."""
        try:
            text = "".join(f"\n{json.dumps(line)}" for line in lines)  # Never onto a torn line.
            if not self.file.exists():
                (prepare(self._state) / "sessions").mkdir(mode=0o700, exist_ok=True)
                text = json.dumps({"version": VERSION, "folder": str(folder)}) + text
            with self.file.open("a") as stream:
                stream.write(text)
            os.utime(self.file)
        except (OSError, LongreinError):
            return False
        return True

    def delete(self) -> None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            self.file.unlink()

    def _read(self) -> Iterator[dict[str, Any]]:
        with contextlib.suppress(OSError), self.file.open(errors="replace") as stream:
            for line in stream:
                with contextlib.suppress(ValueError):
                    if isinstance(parsed := json.loads(line), dict):
                        yield parsed


def idle_entries(state: Path, seconds: float) -> Iterator[LedgerEntry]:
    for file in sorted(state.glob("sessions/*@*.jsonl")):
        with contextlib.suppress(FileNotFoundError):
            if file.stat().st_mtime <= time.time() - seconds:
                yield LedgerEntry(state, *map(unquote, file.stem.split("@", 1)))


def _safe(name: str) -> str:
    return quote(name, safe="", errors="replace")[:120]


def agent_of(state: Path, session_id: str) -> str | None:
    files = state.glob(f"sessions/*@{_safe(session_id)}.jsonl")
    return next((unquote(file.name.partition("@")[0]) for file in files), None)
