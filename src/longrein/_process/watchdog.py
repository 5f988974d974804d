"""Ending our children when we are killed, and so cannot do it ourselves.

The system closes a dead process's pipes, on Linux and macOS alike. The watchdog is a shell that reads one of
ours, where each line lists the families that are running. It starts Python only if the last line lists any.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path

from longrein._process import environments
from longrein._process.family import TERMINATE_GRACE, Family

# In the background, so that it is no child of ours: what kills our whole tree misses it. Our name is only in
# its environment, so that `pkill -f longrein` misses it too.
_SCRIPT = """\
exec 3<&0
{
  while read -r line; do left=$line; done
  [ -z "$left" ] || exec "$PYTHON" -I -S -c "$PROGRAM" $left
} <&3 &
"""
_POLL = 0.05


class _Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pipe: int | None = None
        self._sessions: dict[int, int | None] = {}
        """By each family's mark."""

    def watch(self, mark: int, session: int | None) -> None:
        with self._lock:
            self._sessions[mark] = session
            self._tell()

    def release(self, mark: int) -> None:
        with self._lock:
            if mark in self._sessions:
                del self._sessions[mark]
                self._tell()

    def hang_up(self) -> None:
        pipe, self._pipe = self._pipe, None
        if pipe is not None:
            os.close(pipe)

    def _tell(self) -> None:
        line = " ".join(f"{mark}:{session or ''}" for mark, session in self._sessions.items()) + "\n"
        with contextlib.suppress(OSError):  # Without a watchdog, the next task ends what we leave.
            try:
                self._write(line)
            except BrokenPipeError:  # Somebody has killed it.
                self.hang_up()
                self._write(line)

    def _write(self, line: str) -> None:
        if self._pipe is None:
            self._pipe = _start()
        os.write(self._pipe, line.encode())


_watchdog = _Watchdog()


def watch(mark: int, *, session: int | None = None) -> None:
    """From now on, the family with this mark ends if we die."""
    _watchdog.watch(mark, session)


def release(mark: int) -> None:
    _watchdog.release(mark)


def end_families(listed: list[str]) -> None:
    """What the watchdog runs once we are dead, with the words of our last line."""
    marks, sessions = zip(*(word.split(":") for word in listed), strict=True)
    orphans = Family({*map(int, marks)}, map(int, filter(None, sessions)))
    deadline = time.monotonic() + TERMINATE_GRACE
    orphans.signal(signal.SIGTERM)
    while orphans.living() and time.monotonic() < deadline:
        time.sleep(_POLL)
    orphans.kill()


def _start() -> int:
    """The end of the pipe that is ours."""
    # Not all of sys.path, which may hold a project that the agent writes to.
    packages = [spec.origin for name in ("longrein", "psutil") if (spec := find_spec(name))]
    folders = [str(Path(origin).absolute().parents[1]) for origin in packages if origin]
    program = f"import sys; sys.path += {folders!a}; import {__name__} as it; it.end_families(sys.argv[1:])"
    theirs, ours = os.pipe()
    try:
        subprocess.run(
            ["/bin/sh", "-c", _SCRIPT, "watchdog"],
            cwd="/",
            env={**environments.minimal(["LD_LIBRARY_PATH"]), "PYTHON": sys.executable, "PROGRAM": program},
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    os.set_blocking(ours, False)  # A watchdog that is stopped must not stop us.
    return ours


def _after_fork() -> None:
    """A fork that held the pipe open would hide our death. It gets a watchdog of its own."""
    global _watchdog
    _watchdog.hang_up()
    _watchdog = _Watchdog()


os.register_at_fork(after_in_child=_after_fork)
