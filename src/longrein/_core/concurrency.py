"""The few asyncio idioms that the standard library lacks."""

import asyncio
import contextlib
import contextvars
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar, cast

_T = TypeVar("_T")
_Argument = TypeVar("_Argument")


async def uninterrupted(work: Awaitable[_T]) -> _T:
    """Finish a clean-up even if the caller is cancelled meanwhile; the cancellation follows it."""
    future = asyncio.ensure_future(work)
    cancelled = False
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError:
            cancelled = True
    result = future.result()
    if cancelled:
        raise asyncio.CancelledError
    return result


async def settled(future: "asyncio.Future[Any]", within: float | None) -> bool:
    """Whether the future is done within that many seconds. It is never cancelled."""
    if not future.done():
        await asyncio.wait([future], timeout=within)
    return future.done()


async def first_of(*futures: "asyncio.Future[Any]", within: float | None = None) -> None:
    """Return when one of them is done, or the time is up. None is cancelled."""
    await asyncio.wait(futures, timeout=within, return_when=asyncio.FIRST_COMPLETED)


async def abandon(*tasks: "asyncio.Future[Any]") -> None:
    """Cancel tasks, wait for their clean-up, and drop their outcomes."""
    for task in tasks:
        task.cancel()
    await uninterrupted(asyncio.gather(*tasks, return_exceptions=True))


async def together(work: Iterable[Coroutine[Any, Any, _T]]) -> list[_T]:
    """Like `gather`, but nothing is left running when one of them raises."""
    tasks = [asyncio.create_task(item) for item in work]
    try:
        return [await task for task in tasks]
    finally:
        await abandon(*tasks)


async def alongside(work: Coroutine[Any, Any, _T], other: Coroutine[Any, Any, Any]) -> _T:
    """Both at once, for the result of the first."""
    result, _ = await together([work, other])
    return cast(_T, result)


async def call(
    function: Callable[[_Argument], _T | Awaitable[_T]], argument: _Argument, *, may_block: bool = True
) -> _T:
    """Call a user's function, plain or async. A plain one that may block, on `input()` say, gets a thread."""
    if may_block and not inspect.iscoroutinefunction(function):
        result = await asyncio.wrap_future(in_a_thread(lambda: function(argument)))
    else:
        result = function(argument)
    return cast(_T, await result if inspect.isawaitable(result) else result)


def block_on(work: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine to its end, also from inside a running loop, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _block_beside_a_loop(work)
    return asyncio.run(work)


def _block_beside_a_loop(work: Coroutine[Any, Any, _T]) -> _T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> _T:
        try:
            return loop.run_until_complete(task)
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())

    outcome = in_a_thread(run)
    try:
        return outcome.result()
    except KeyboardInterrupt:
        loop.call_soon_threadsafe(task.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            outcome.result()
        raise
    finally:
        if outcome.done():
            loop.close()


def in_a_thread(function: Callable[[], _T]) -> Future[_T]:
    """A daemon thread, so that a question nobody answers cannot keep the program alive."""
    future: Future[_T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except StopIteration as error:  # An asyncio future cannot carry it, and would never be done.
            failure = RuntimeError("A function raised StopIteration.")
            failure.__cause__ = error
            future.set_exception(failure)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return future


class Signal:
    """Wakes all who wait. Take `next()` before looking, so that a change meanwhile is not missed."""

    def __init__(self) -> None:
        self._next: asyncio.Future[None] | None = None

    def next(self) -> asyncio.Future[None]:
        if self._next is None:
            self._next = asyncio.get_running_loop().create_future()
        return self._next

    def send(self) -> None:
        waiting, self._next = self._next, None
        if waiting:
            waiting.set_result(None)


class Background(contextlib.AbstractAsyncContextManager["Background"]):
    """Tasks that end with its block. Unlike in a task group, one that fails is logged and stops no other."""

    def __init__(self) -> None:
        self._tasks: dict[object, asyncio.Task[Any]] = {}

    async def __aexit__(self, *exception: object) -> None:
        while self._tasks:
            await abandon(*self._tasks.values())

    def start(self, work: Coroutine[Any, Any, object], key: object = None) -> None:
        """Unless one with that key is running."""
        if key is not None and (running := self._tasks.get(key)) and not running.done():
            work.close()
            return
        task = asyncio.create_task(work)
        self._tasks[key := task if key is None else key] = task
        task.add_done_callback(lambda _: self._ended(key, task))

    def cancel(self, key: object) -> bool:
        return key in self._tasks and self._tasks[key].cancel()

    def keys(self) -> list[object]:
        return list(self._tasks)

    def _ended(self, key: object, task: asyncio.Task[Any]) -> None:
        if self._tasks.get(key) is task:
            del self._tasks[key]
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger("longrein").error("A background task failed.", exc_info=error)
