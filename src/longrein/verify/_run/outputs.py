"""The files that this run's own output goes to. The shell creates them before we start."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from longrein._process.family import if_readable

_STREAMS = (1, 2)


def own_output(paths: Sequence[str], root: Path, descriptors: Iterable[int]) -> set[str]:
    """Those of the paths that stdout, stderr or one of the descriptors leads to."""
    targets = list(_statuses([*_STREAMS, *descriptors]))
    if paths and any(stat.S_ISFIFO(target.st_mode) for target in targets):
        targets += _statuses(_written_by_pipeline())
    return {
        path
        for path in paths
        for status in _statuses([str(root / path)])
        if any(os.path.samestat(status, target) for target in targets)
    }


def _statuses(files: Iterable[int | str]) -> Iterator[os.stat_result]:
    for file in files:
        with contextlib.suppress(OSError):
            yield os.fstat(file) if isinstance(file, int) else os.lstat(file)


def _written_by_pipeline() -> Iterator[str]:
    """The commands of a pipeline share a process group. What one merely reads may well be a change."""
    import psutil

    for pid in psutil.pids():
        with if_readable():
            if os.getpgid(pid) == os.getpgrp():
                process = psutil.Process(pid)
                is_tee = process.name() == "tee"
                yield from (f.path for f in process.open_files() if f.fd in _STREAMS or (is_tee and f.fd))
