"""Starting the commands of a verification: the one place that knows of time, parallelism and confinement."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from longrein import _process
from longrein.verify._confinement.sandbox import Sandbox
from longrein.verify._model.options import Options

_OUTPUT_KEPT = 32 * 1024
_LOG_LIMIT = 256 * 1024 * 1024


class ProcessExecutor:
    def __init__(self, options: Options, sandbox: Sandbox | None) -> None:
        self._options = options
        self._sandbox = sandbox
        self._deadline = time.monotonic() + options.timeout
        self.jobs = 1 if options.serial else options.jobs or os.cpu_count() or 1
        self._slots = asyncio.Semaphore(self.jobs)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def with_timeout(self, seconds: float) -> "ProcessExecutor":
        return ProcessExecutor(replace(self._options, timeout=seconds), self._sandbox)

    def slot(self) -> contextlib.AbstractAsyncContextManager[None]:
        return self._slots

    def may_write(self, path: Path) -> bool:
        return self._sandbox is None or self._sandbox.mounts.may_write(path)

    def obstacle(self, output: str) -> str | None:
        return self._sandbox.obstacle(output) if self._sandbox else None

    async def execute(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        log: Path | None = None,
        merge: bool = True,
        on_output: Callable[[bytes], None] = lambda data: None,
    ) -> _process.Outcome:
        if self._sandbox:
            argv = self._sandbox.wrap(argv, cwd=cwd, env=env)
        timeout = min(self._options.check_timeout, self.seconds_left)
        with log.open("wb", buffering=0) if log else contextlib.nullcontext() as stream:

            def tee(data: bytes) -> None:
                on_output(data)
                if stream and stream.tell() < _LOG_LIMIT:
                    with contextlib.suppress(OSError):  # A log cut short is no evidence, and is judged so.
                        stream.write(data)

            return await _process.run(
                argv, cwd=cwd, env=env, timeout=timeout, keep=_OUTPUT_KEPT, merge=merge, tee=tee
            )
