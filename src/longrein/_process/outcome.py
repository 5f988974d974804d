"""Running a program to its end."""

import asyncio
import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein._process.child import Sink, spawn
from longrein._process.streams import Excerpt


@dataclass(frozen=True, kw_only=True)
class Outcome:
    exit_code: int | None
    """Negative for a signal; None when we ended it at its timeout."""
    stdout: bytes
    stderr: bytes
    seconds: float

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


async def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes | None = None,
    timeout: float | None = None,
    keep: int | None = None,
    merge: bool = False,
    forks: bool = True,
    tee: Sink | None = None,
) -> Outcome:
    """`keep` bounds each stream; `merge` sends stderr to stdout; `tee` sees all of stdout."""
    stdout, stderr = Excerpt(keep), Excerpt(keep)

    def on_stdout(data: bytes) -> None:
        stdout.feed(data)
        if tee:
            tee(data)

    started = time.monotonic()
    exit_code = None
    async with spawn(
        argv,
        cwd=cwd,
        env=env,
        on_stdout=on_stdout,
        on_stderr=None if merge else stderr.feed,
        stdin=stdin is not None,
        forks=forks,
    ) as child:
        child.write(stdin or b"")
        child.close_stdin()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                exit_code = await child.wait()
    seconds = time.monotonic() - started
    return Outcome(exit_code=exit_code, stdout=bytes(stdout), stderr=bytes(stderr), seconds=seconds)
