"""Running a command's work so that Ctrl-C ends it in order."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

_T = TypeVar("_T")


def run_until_interrupted(work: Coroutine[Any, Any, _T]) -> _T:
    """A signal cancels the work, which may still return a result."""

    async def main() -> _T:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await asyncio.wait([task])
        if task.cancelled():
            raise click.Abort
        return task.result()

    return asyncio.run(main())
