"""The one place where a request is tried again."""

import asyncio
import itertools
import random
from collections.abc import Callable

from longrein.ai._model.contract import Completion, Provider, Request
from longrein.ai._model.errors import AiError
from longrein.ai._model.events import RetryScheduled, RunEvent, TextDelta

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 8.0


class Relay:
    """Takes one step's text to a stream, if there is one."""

    def __init__(self, run_id: str, watcher: Callable[[RunEvent], None] | None) -> None:
        self._run_id, self._watcher = run_id, watcher
        self.spoken = False

    def say(self, text: str) -> None:
        if text and self._watcher:
            self.spoken = True
            self._watcher(TextDelta(run_id=self._run_id, text=text))


async def with_retries(
    provider: Provider,
    request: Request,
    *,
    relay: Relay,
    most: int,
    deadline: float,
    emit: Callable[[RunEvent], None],
    request_ids: list[str],
) -> Completion:
    """Never once text has reached the caller, who would get it twice; nor past the run's deadline."""
    for attempt in itertools.count(1):
        try:
            completion = await _attempt(provider, request)
            break
        except AiError as error:
            request_ids += filter(None, [error.request_id])
            backoff = min(_FIRST_DELAY * 2 ** min(attempt - 1, 8), _LONGEST_DELAY) * random.uniform(0.75, 1)
            delay = backoff if error.retry_after is None else max(error.retry_after, 0)
            if (
                not error.retryable
                or relay.spoken
                or attempt > most
                or asyncio.get_running_loop().time() + delay >= deadline
            ):
                raise
            run_id = request.context.run_id
            emit(
                RetryScheduled(
                    run_id=run_id, attempt=attempt, code=error.code, message=error.cause, delay_seconds=delay
                )
            )
        await asyncio.sleep(delay)
    request_ids += filter(None, [completion.request_id])
    if not relay.spoken:
        relay.say(completion.message.text)
    return completion


async def _attempt(provider: Provider, request: Request) -> Completion:
    try:
        return await provider.complete(request)
    except (AiError, AssertionError):  # The second is a fake's, and is meant for the test.
        raise
    except Exception as error:
        cause = f"The provider {request.context.provider} raised {type(error).__name__}."
        raise AiError(cause, detail=str(error)[:500]) from error
