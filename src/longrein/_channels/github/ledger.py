"""github.db: each trigger and how far it has come, the pull requests that we opened, and where polling is."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from longrein._channels.keys import job_id
from longrein._core.disk.database import connect

_TABLES = [
    [
        """CREATE TABLE errands (
            key TEXT NOT NULL UNIQUE, project TEXT NOT NULL, repository TEXT NOT NULL, subject TEXT NOT NULL,
            kind TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL, stage TEXT NOT NULL, pull INTEGER,
            job TEXT, outcome TEXT NOT NULL, headline TEXT NOT NULL, comment INTEGER, shown TEXT NOT NULL)""",
        "CREATE INDEX open_errands ON errands (project) WHERE stage != 'done'",
        """CREATE TABLE pulls (
            repository TEXT NOT NULL, number INTEGER NOT NULL, subject TEXT NOT NULL, pushed TEXT NOT NULL,
            is_open INTEGER NOT NULL, PRIMARY KEY (repository, number))""",
        """CREATE TABLE cursors (
            repository TEXT NOT NULL, name TEXT NOT NULL, at REAL NOT NULL,
            PRIMARY KEY (repository, name))""",
    ]
]
MAY_EXIST = 0
"""In place of a comment's id, from before it is sent until GitHub's answer."""


@dataclass(frozen=True, kw_only=True)
class Errand:
    """A trigger, and what has become of it."""

    key: str
    project: str
    repository: str
    subject: str
    """The number of its issue or pull request, or the name of its schedule."""
    kind: Literal["request", "review", "repair", "stop"] = "request"
    at: float = 0
    """By GitHub's clock. What was written later is no part of it."""
    text: str = ""
    """What was asked for; a review's id; or the commit whose CI is red."""
    stage: Literal["waiting", "working", "ended", "done"] = "waiting"
    pull: int | None = None
    """The one that it works on."""
    job: str | None = None
    outcome: str = ""
    """Markdown, once it has ended."""
    headline: str = ""
    """The same in plain words."""
    comment: int | None = None
    shown: str = ""

    @property
    def first_job(self) -> str:
        return job_id(f"github:{self.key}")

    @property
    def number(self) -> int | None:
        return int(self.subject) if self.subject.isdecimal() else None


@dataclass(frozen=True, kw_only=True)
class OwnPull:
    repository: str
    number: int
    subject: str
    """What it was opened for."""
    pushed: str
    is_open: bool = True


class Ledger:
    def __init__(self, state: Path) -> None:
        self._database = connect(state / "github.db", _TABLES)
        self._database.execute("PRAGMA synchronous = FULL")  # It has to know of all that GitHub was sent.

    def close(self) -> None:
        self._database.close()

    def knows(self, key: str) -> bool:
        return self._database.execute("SELECT 1 FROM errands WHERE key = ?", (key,)).fetchone() is not None

    def add(self, errand: Errand) -> None:
        self._insert("IGNORE", "errands", asdict(errand))

    def update(self, errand: Errand, **changes: Any) -> Errand:
        assignments = ", ".join(f"{name} = :{name}" for name in changes)
        self._database.execute(
            f"UPDATE errands SET {assignments} WHERE key = :key", {**changes, "key": errand.key}
        )
        return replace(errand, **changes)

    def open_errands(self, project: str) -> list[Errand]:
        """In the order in which they happened."""
        query = "SELECT * FROM errands WHERE stage != 'done' AND project = ? ORDER BY at, rowid"
        return [Errand(**row) for row in self._database.execute(query, (project,))]

    def repairs_of(self, pull: OwnPull) -> int:
        query = "SELECT count(*) FROM errands WHERE kind = 'repair' AND repository = ? AND subject = ?"
        return int(self._database.execute(query, (pull.repository, str(pull.number))).fetchone()[0])

    def keep(self, pull: OwnPull) -> None:
        self._insert("REPLACE", "pulls", asdict(pull))

    def own_pulls(self, repository: str) -> list[OwnPull]:
        """Newest first."""
        query = "SELECT * FROM pulls WHERE repository = ? ORDER BY number DESC"
        return [OwnPull(**row) for row in self._database.execute(query, (repository,))]

    def cursor(self, repository: str, name: str) -> float | None:
        query = "SELECT at FROM cursors WHERE repository = ? AND name = ?"
        return next((float(at) for (at,) in self._database.execute(query, (repository, name))), None)

    def move(self, repository: str, name: str, at: float) -> None:
        self._insert("REPLACE", "cursors", {"repository": repository, "name": name, "at": at})

    def _insert(self, conflict: str, table: str, row: dict[str, Any]) -> None:
        places = ", ".join(f":{name}" for name in row)
        self._database.execute(f"INSERT OR {conflict} INTO {table} ({', '.join(row)}) VALUES ({places})", row)
