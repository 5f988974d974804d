"""Locks that the system releases when their process dies."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from longrein._core.disk.state import folder_key
from longrein._core.errors import LongreinError

_POLL = 0.1


@contextlib.contextmanager
def try_lock(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[bool]:
    """Yields whether the lock on this file or folder is ours."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            acquired = False
        else:
            acquired = True
        yield acquired
    finally:
        os.close(descriptor)


def is_held(file: Path) -> bool:
    with contextlib.suppress(FileNotFoundError), try_lock(file, fcntl.LOCK_SH) as acquired:
        return not acquired
    return False


@contextlib.asynccontextmanager
async def working_tree(root: Path, state: Path, on_wait: Callable[[], None]) -> AsyncIterator[None]:
    """Be the only writer in a tree. The lock is on the folder itself, so no file is left in it."""
    target, waited = root, False
    while True:
        with contextlib.ExitStack() as stack:
            try:
                acquired = stack.enter_context(try_lock(target))
            except OSError:  # NFS cannot lock a folder.
                if target != root:
                    raise
                target = state / f"{folder_key(root)}.lock"
                target.touch()
                continue
            if acquired:
                yield
                return
        if not waited:
            on_wait()
            waited = True
        await asyncio.sleep(_POLL)


def idle_working_tree(root: Path, state: Path) -> contextlib.AbstractAsyncContextManager[None]:
    """The same, but refusing instead of waiting."""

    def refuse() -> None:
        raise LongreinError(f"A task is writing in {root}.", "Wait for it, or cancel it.", code="busy")

    return working_tree(root, state, refuse)
