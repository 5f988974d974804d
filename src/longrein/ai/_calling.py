"""Calling the application's tools and stores."""

import inspect
from collections.abc import Callable
from typing import Any

from longrein._core.concurrency import call


async def call_theirs(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Plain or async. A plain one gets a thread, since it may block."""

    def work(_: None) -> Any:
        try:
            return function(*arguments, **named)
        except StopIteration as error:  # No future can carry it, so the run would wait until its timeout.
            raise RuntimeError("It raised StopIteration.") from error

    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return await call(work, None, may_block=not is_async)
