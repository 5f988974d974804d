"""SQLite files with ordered migrations, safe for several processes at once."""

import contextlib
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from longrein._core.disk.state import too_new

_BUSY_TIMEOUT = 30.0
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED")


def connect(file: Path, migrations: Sequence[Sequence[str]]) -> sqlite3.Connection:
    """Each migration is a list of statements. A released one is never edited; add another."""
    # Inside a running loop, `block_on` hands it to another thread, and waits.
    database = sqlite3.connect(file, timeout=_BUSY_TIMEOUT, isolation_level=None, check_same_thread=False)
    try:
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA synchronous = NORMAL")
        if _pending(database, file, migrations):
            _use_write_ahead_log(database)
            with database:
                database.execute("BEGIN IMMEDIATE")
                for migration in _pending(database, file, migrations):  # Another process may have been first.
                    for statement in migration:
                        database.execute(statement)
                database.execute(f"PRAGMA user_version = {len(migrations)}")
    except BaseException:
        database.close()
        raise
    return database


def read_only(file: Path, *, timeout: float) -> contextlib.closing[sqlite3.Connection]:
    """Another program's database."""
    return contextlib.closing(
        sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True, timeout=timeout)
    )


def _pending(
    database: sqlite3.Connection, file: Path, migrations: Sequence[Sequence[str]]
) -> Sequence[Sequence[str]]:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        raise too_new(file)
    return migrations[version:]


def _use_write_ahead_log(database: sqlite3.Connection) -> None:
    """This one statement fails at once when the file is busy, instead of waiting."""
    deadline = time.monotonic() + _BUSY_TIMEOUT
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(_LOCKED) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
