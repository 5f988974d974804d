"""Finding every descendant of a child, including those that left its group or lost their parent."""

import contextlib
import functools
import itertools
import os
import resource
import signal
import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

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


def kill_orphans(owner: int) -> None:
    """End what a dead longrein process left running. Never ourselves, if that was what started us."""
    orphans = Family(range(owner, owner + _MARKS_PER_OWNER))
    if all(member.pid != os.getpid() for member in orphans.living()):
        for _ in range(3):  # One may have forked meanwhile.
            orphans.signal(signal.SIGKILL)


class Family:
    """A process belongs if it is in the child's session, bears its mark, or descends from one that does."""

    def __init__(self, marks: range | None = None) -> None:
        self._mark = owner_mark() + next(_serial) % _MARKS_PER_OWNER
        self._marks = marks or range(self._mark, self._mark + 1)
        self._session: int | None = None
        self._known: set[psutil.Process] = set()
        self._strangers: set[int] = set()
        """Seen in the last search, which was moments ago: searches happen only while stopping."""

    def marked(self, env: Mapping[str, str]) -> dict[str, str]:
        # Added to the marks we bear ourselves, since a check may itself run longrein.
        return {**env, _LINEAGE: f"{os.environ.get(_LINEAGE, '')} {self._mark}".strip()}

    def found(self, pid: int) -> None:
        """Take `pid`, which leads a new session, as the founder."""
        self._session = pid
        if sys.platform == "linux":
            # Daemons such as PostgreSQL overwrite their environment, so leave a second mark.
            with contextlib.suppress(OSError, ValueError):
                resource.prlimit(pid, _RLIMIT_LOCKS, (self._mark, resource.RLIM_INFINITY))

    def living(self) -> list["psutil.Process"]:
        import psutil

        children, started = defaultdict(list), {}
        members = []
        pids = set(psutil.pids())
        for pid in pids - self._strangers:
            with contextlib.suppress(psutil.Error, OSError):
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
        for member in members:
            members.extend(children.pop(member.pid, ()))
        self._known = set(members)
        self._strangers = pids - {member.pid for member in members}
        # Parents first, or a shell would see its command die and go on to the next.
        return sorted(self._known, key=started.__getitem__)

    def signal(self, number: int) -> bool:
        """Signal every living member. False when there is none."""
        import psutil

        members = self.living()
        for member in members:
            with contextlib.suppress(psutil.Error):
                member.send_signal(number)
        return bool(members)

    def _belongs(self, process: "psutil.Process") -> bool:
        if process in self._known or os.getsid(process.pid) == self._session:
            return True
        if sys.platform == "linux" and resource.prlimit(process.pid, _RLIMIT_LOCKS)[0] in self._marks:
            return True
        lineage = process.environ().get(_LINEAGE, "").split()
        return any(mark.isdecimal() and int(mark) in self._marks for mark in lineage)
