"""Keeping a plugin's code off the bot's event loop, and the way back onto it."""

import asyncio
import contextlib
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from longrein._core.concurrency import abandon, in_a_thread
from longrein._core.errors import LongreinError
from longrein._core.text import one_line

_T = TypeVar("_T")


class PluginError(LongreinError):
    code = "plugin"


class PluginLoop:
    """One plugin's own event loop. If the plugin blocks it, nothing else waits, not even our exit."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_DaemonThreads())
        threading.Thread(target=self._run, daemon=True).start()

    async def call(self, function: Callable[[Any], Any], argument: object) -> Any:
        """Whatever the function raises becomes a `PluginError`."""
        work = asyncio.run_coroutine_threadsafe(self._guarded(function, argument), self._loop)
        return await asyncio.wrap_future(work)

    def _run(self) -> None:
        while True:
            try:
                return self._loop.run_forever()
            except BaseException as error:  # A task's sys.exit ends its whole loop.
                self._logger.error("A task of the plugin raised %r.", error)

    async def _guarded(self, function: Callable[[Any], Any], argument: object) -> Any:
        def plainly() -> Any:
            try:
                return function(argument)
            except StopIteration as error:  # No future can carry this one.
                raise RuntimeError("StopIteration") from error

        try:
            result = plainly() if inspect.iscoroutinefunction(function) else await asyncio.to_thread(plainly)
            return await result if inspect.isawaitable(result) else result
        except LongreinError as error:
            raise PluginError(error.cause, error.remedy) from None
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            self._logger.error("The plugin failed.", exc_info=error)
            said = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise PluginError(f"It raised {one_line(said, 1000)}") from None


class Bridge(contextlib.AbstractAsyncContextManager["Bridge"]):
    """Takes work from any thread onto the bot's loop. That work ends with the block."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_open = True

    async def __aexit__(self, *exception: object) -> None:
        self._is_open = False
        await abandon(*self._tasks)

    def submit(self, work: Callable[[], Awaitable[_T]]) -> Future[_T]:
        async def supervised() -> _T:
            if not (self._is_open and (task := asyncio.current_task())):
                raise PluginError("The command or the plugin has ended.")
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            return await work()

        return asyncio.run_coroutine_threadsafe(supervised(), self._loop)

    def call(self, function: Callable[[], _T]) -> _T:
        async def work() -> _T:
            return function()

        return self.submit(work).result()


class _DaemonThreads(ThreadPoolExecutor):
    """Python waits at exit for the threads of an ordinary pool, also for one that hangs."""

    def submit(self, fn: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        return in_a_thread(lambda: fn(*args, **kwargs))
