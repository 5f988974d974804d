"""Calling the application's tools and stores."""

import inspect
from collections.abc import Callable
from typing import Any

from longrein._core.concurrency import call


async def call_theirs(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Plain or async. A plain one gets a thread, since it may block."""
    return await call(lambda _: function(*arguments, **named), None, may_block=not is_async(function))


def is_async(function: Callable[..., Any]) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
