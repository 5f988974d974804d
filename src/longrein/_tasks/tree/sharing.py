"""Telling a task's edits from those of the user's own sessions in the same tree, by the event log."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from longrein._core.disk.stamps import touched_at
from longrein._core.values import Event
from longrein._tasks.store.database import State


@dataclass(frozen=True, kw_only=True)
class FileClaimed(Event):
    """A session in the user's own agent has edited this file, and its own verdict will cover that."""

    type = "file.claimed"
    path: str
    found_ns: int
    """When something other than that session's edits had last touched it."""


def claimed_by_others(
    state: State, project: Path, task: str, paths: Collection[str], since_ns: int
) -> set[str]:
    """Those of the paths that nothing but another session's edits has touched since then."""
    rows = state.execute(
        "SELECT json_extract(data, '$.path') AS path, max(at) AS at FROM events WHERE type = ? AND at >= ? "
        "AND task IN (SELECT id FROM tasks WHERE project = ? AND id != ? ORDER BY revision DESC LIMIT 50) "
        "GROUP BY path HAVING max(json_extract(data, '$.found_ns')) < ?",
        *(FileClaimed.type, since_ns / 1e9, os.fsencode(project), task, since_ns),
    )
    claims = (row for row in rows if row["path"] in paths)
    return {row["path"] for row in claims if (touched_at(project / row["path"]) or 0) <= row["at"] * 1e9}
