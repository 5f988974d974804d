"""Steps of which one's trouble holds up no other."""

from collections.abc import Awaitable, Callable, Iterable

from longrein._github.errors import TryAgainError


async def each_regardless(steps: Iterable[Callable[[], Awaitable[object]]]) -> None:
    """Raises the first error in the end, or at once if it would meet them all."""
    errors = []
    for step in steps:
        try:
            await step()
        except Exception as error:
            if isinstance(error, TryAgainError) and (error.retry_at or error.status == 401):
                raise
            errors.append(error)
    if errors:
        raise errors[0]
