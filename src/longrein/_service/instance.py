"""A daemon's or a worker's hold on its state folder, and its log there."""

import contextlib
import itertools
import json
import logging
import logging.handlers
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from longrein._config import Settings
from longrein._core.disk import locks
from longrein._core.errors import UsageError
from longrein._core.text import printable
from longrein._process import family

_LOG_SIZE = 10 * 1024 * 1024
_LOGS_KEPT = 5


def log_file(state: Path, name: str = "serve") -> Path:
    return state / "logs" / f"{name}.log"


def running_daemon(state: Path) -> int | None:
    """Its process id."""
    file = state / "serve.lock"
    return _noted(file).get("pid", 0) if locks.is_held(file) else None


@contextlib.contextmanager
def sole_daemon(state: Path) -> Iterator[None]:
    from longrein._tasks.store.database import State
    from longrein._tasks.store.orphans import clean_up_after_killed_tasks
    from longrein._tasks.store.records import TaskStore

    for _ in range(10):  # Someone who only looks holds the lock for a moment.
        with _claim(state / "serve.lock") as is_ours:
            if is_ours:
                # Kept open, or SQLite would write out and remove its log several times in each turn.
                with State(state) as tasks:
                    clean_up_after_killed_tasks(TaskStore(tasks))
                    yield
                return
        time.sleep(0.02)
    raise UsageError(
        f"longrein serve is already running on {state}, as process {running_daemon(state)}.",
        "Stop that one, or give this one another LONGREIN_HOME.",
        code="already-running",
    )


@contextlib.contextmanager
def worker_number(state: Path) -> Iterator[int]:
    """The lowest that no living worker of this state folder has."""
    (state / "workers").mkdir(exist_ok=True)
    for number in itertools.count(1):
        with _claim(state / "workers" / f"{number}.lock") as is_ours:
            if is_ours:
                yield number
                return


@contextlib.contextmanager
def _claim(file: Path) -> Iterator[bool]:
    """Whether the lock is ours. If so, whatever its last holder left running, when killed, has been ended."""
    file.touch(mode=0o600)
    with locks.try_lock(file) as acquired:
        if acquired:
            if owner := _noted(file).get("owner"):
                family.kill_orphans(owner)
            file.write_text(json.dumps({"pid": os.getpid(), "owner": family.owner_mark()}))
        yield acquired


def start_logging(state: Path, without_secrets: Callable[[str], str], name: str = "serve") -> None:
    """For every library too: the Bot API has its token in each URL."""

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return without_secrets(printable(super().format(record)))

    log_file(state).parent.mkdir(mode=0o700, exist_ok=True)
    handlers = (
        logging.StreamHandler(sys.stderr),
        logging.handlers.RotatingFileHandler(
            log_file(state, name), maxBytes=_LOG_SIZE, backupCount=_LOGS_KEPT, encoding="utf-8"
        ),
    )
    for handler in handlers:
        handler.setFormatter(Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("longrein").setLevel(logging.INFO)


def withhold(settings: Settings) -> None:
    """Keep the channels' tokens from every child, under whatever name they were exported."""
    for token in set(settings.tokens).intersection(settings.secrets):
        for name in [name for name, value in os.environ.items() if token in value]:
            del os.environ[name]


def _noted(file: Path) -> dict[str, int]:
    try:
        return dict(json.loads(file.read_text()))
    except (OSError, ValueError, TypeError):
        return {}
