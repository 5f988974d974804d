"""Finding every descendant of a child, including those that left its group or lost their parent."""

import contextlib
import functools
import itertools
import os
import resource
import signal
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

TERMINATE_GRACE = 2.0
"""Seconds between SIGTERM and SIGKILL."""

_LINEAGE = "LONGREIN_LINEAGE"
_RLIMIT_LOCKS = 10  # Inherited like every limit, and unenforced since Linux 2.4.25.
_MARKS_PER_OWNER = 1 << 24

_serial = itertools.count()


def owner_mark() -> int:
    """The marks of all of this process's children start here."""
    return _owner_mark(os.getpid())  # By pid, so that a fork gets its own.


@functools.cache
def _owner_mark(pid: int) -> int:
    return (1 << 62) + (int.from_bytes(os.urandom(5)) >> 2) * _MARKS_PER_OWNER


def if_readable() -> contextlib.suppress:
    """Pass over a process that psutil fails on. Besides its own errors it raises SystemError, and more."""
    return contextlib.suppress(Exception)


def runs_below(variable: str) -> bool:
    """Whether we or an ancestor have it. Agents start their MCP servers with few of their own variables."""
    import psutil

    for process in psutil.Process().parents():
        with if_readable():
            if variable in process.environ():
                return True
    return variable in os.environ


def kill_orphans(owner: int) -> None:
    """End what a dead longrein process left running. Never ourselves, if that was what started us."""
    orphans = Family(range(owner, owner + _MARKS_PER_OWNER))
    if all(member.pid != os.getpid() for member in orphans.living()):
        orphans.kill()


class Family:
    """A process belongs if it is in the child's session, bears its mark, or descends from one that does."""

    def __init__(self, marks: Container[int] = (), sessions: Iterable[int] = ()) -> None:
        self.mark = owner_mark() + next(_serial) % _MARKS_PER_OWNER
        self._marks = marks or {self.mark}
        self._sessions = set(sessions)
        self._known: set[psutil.Process] = set()
        self._strangers: set[int] = set()
        """Seen in the last search, which was moments ago: searches happen only while stopping."""

    def marked(self, env: Mapping[str, str]) -> dict[str, str]:
        # Added to the marks we bear ourselves, since a check may itself run longrein.
        return {**env, _LINEAGE: f"{os.environ.get(_LINEAGE, '')} {self.mark}".strip()}

    def found(self, pid: int) -> None:
        """Take `pid`, which leads a new session, as the founder."""
        self._sessions.add(pid)
        if sys.platform == "linux":
            # Daemons such as PostgreSQL overwrite their environment, so leave a second mark.
            with contextlib.suppress(OSError, ValueError):
                resource.prlimit(pid, _RLIMIT_LOCKS, (self.mark, resource.RLIM_INFINITY))

    def living(self) -> list["psutil.Process"]:
        import psutil

        children, started = defaultdict(list), {}
        members = []
        pids = self._sessions | {member.pid for member in self._known}
        with if_readable():
            pids = set(psutil.pids())
        self._strangers &= pids
        for pid in pids - self._strangers:
            with if_readable():
                os.kill(pid, 0)  # Passes over other users' processes at the cost of one call.
                if not os.getsid(pid):  # A thread of the kernel's.
                    continue
                process = psutil.Process(pid)
                with process.oneshot():
                    if process.status() == psutil.STATUS_ZOMBIE:
                        continue
                    started[process] = process.create_time(), pid
                    children[process.ppid()].append(process)
                if self._belongs(process):
                    members.append(process)
                else:  # One that could not be read gets another look.
                    self._strangers.add(pid)
        for member in members:
            members.extend(children.pop(member.pid, ()))
        self._known = set(members)
        self._strangers -= {member.pid for member in members}
        # Parents first, or a shell would see its command die and go on to the next.
        return sorted(self._known, key=started.__getitem__)

    def signal(self, number: int) -> bool:
        """Signal every living member. False when there is none."""
        members = self.living()
        for member in members:
            with if_readable():
                member.send_signal(number)
        return bool(members)

    def kill(self) -> None:
        for _ in range(3):  # One may have forked meanwhile.
            self.signal(signal.SIGKILL)

    def _belongs(self, process: "psutil.Process") -> bool:
        if process in self._known or os.getsid(process.pid) in self._sessions:
            return True
        if sys.platform == "linux" and resource.prlimit(process.pid, _RLIMIT_LOCKS)[0] in self._marks:
            return True
        lineage = process.environ().get(_LINEAGE, "").split()
        return any(mark.isdecimal() and int(mark) in self._marks for mark in lineage)
