"""What the user has settled for a project."""

import json
import os
from pathlib import Path

from longrein._tasks.store.database import State


class ProjectFacts:
    def __init__(self, state: State, root: Path) -> None:
        self._state = state
        self._key = os.fsencode(root)

    @property
    def trusted(self) -> bool:
        return bool(self._facts("trusted"))

    @property
    def rules(self) -> list[str]:
        """The requests that were answered "always"."""
        return self._facts("rule")

    def trust(self) -> None:
        self._add("trusted", "")

    def remember(self, rule: str) -> None:
        self._add("rule", rule)

    def revoke(self) -> None:
        self._state.execute("DELETE FROM project_facts WHERE project = ? AND kind != 'told'", self._key)

    def first_telling(self, news: str) -> bool:
        told = news in self._facts("told")
        if not told:
            self._add("told", news)
        return not told

    def _facts(self, kind: str) -> list[str]:
        query = "SELECT value FROM project_facts WHERE project = ? AND kind = ? ORDER BY rowid"
        return [json.loads(row["value"]) for row in self._state.execute(query, self._key, kind)]

    def _add(self, kind: str, value: str) -> None:
        self._state.execute(
            "INSERT OR IGNORE INTO project_facts VALUES (?, ?, ?)", self._key, kind, json.dumps(value)
        )
