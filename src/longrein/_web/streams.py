"""Server-sent events."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable

from starlette.responses import StreamingResponse

from longrein._tasks.overview.changes import moments_to_look
from longrein._web.office import Office


def message(kind: str, data: str, number: int | None = None) -> str:
    return f"event: {kind}\ndata: {json.dumps(data)}\n" + f"id: {number}\n" * (number is not None) + "\n"


def live(office: Office, news: Callable[[], AsyncIterator[str]]) -> StreamingResponse:
    """`news` is asked whenever anything may have changed."""

    async def stream() -> AsyncIterator[str]:
        yield "retry: 1000\n\n"
        async with contextlib.aclosing(
            moments_to_look(office.state, is_shared=bool(office.desk.shared_url))
        ) as moments:
            async for _ in moments:
                yield "".join([each async for each in news()])

    return StreamingResponse(stream(), media_type="text/event-stream", headers={"x-accel-buffering": "no"})
