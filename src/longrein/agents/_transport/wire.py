"""JSON lines to and from an agent's process."""

import asyncio
import contextlib
import itertools
import json
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from longrein import _process
from longrein._core.concurrency import abandon, first_of, settled
from longrein.agents._model.contract import AgentError
from longrein.agents._model.failures import died, no_greeting
from longrein.agents._session.host import SessionHost

Record = dict[str, Any]
_T = TypeVar("_T")

_GREETING_TIMEOUT = 30.0
_EXIT_GRACE = 2.0
_STDERR_KEPT = 64 * 1024
_SENT_KEPT = 8
_SEARCHES_IN_A_LINE = 100
_OBJECT_START = re.compile(r'\{\s*"')


class Wire:
    """Each record goes to `on_record`. Other text is logged, also where it shares a line with a record."""

    def __init__(self, host: SessionHost) -> None:
        self.name: str = host.agent
        self.on_record: Callable[[Record], None] = lambda record: None
        self.on_stderr: Callable[[str], bool] = lambda line: True
        """Sees each line of stderr, and says whether it may be logged and shown."""
        self._host = host
        self._stderr_lines = _process.Lines(self._complain)
        self._lines = _process.Lines(self._receive)
        self._stderr = _process.Excerpt(_STDERR_KEPT)
        self._unlogged: list[str] = []
        self._broken: asyncio.Future[AgentError] = asyncio.get_running_loop().create_future()
        self._sent: deque[str] = deque(maxlen=_SENT_KEPT)
        self._request_numbers = itertools.count(1)
        self._awaited: dict[str, asyncio.Future[Record]] = {}
        self._serving: dict[Hashable, asyncio.Task[None]] = {}

    @property
    def alive(self) -> bool:
        return not self._broken.done()

    @property
    def stderr(self) -> str:
        return self._host.logger.masked(str(self._stderr))

    @contextlib.asynccontextmanager
    async def running(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        patience: float = _EXIT_GRACE,
        patience_at_start: float = 0,
    ) -> AsyncIterator[None]:
        """`patience` is how long it gets to exit by itself once its stdin is closed."""
        self._host.logger.hide(env)
        async with _process.spawn(
            argv, cwd=cwd, env=env, on_stdout=self._lines.feed, on_stderr=self._stderr_lines.feed
        ) as self._child:
            watching = asyncio.create_task(self._watch())
            ready = False  # An agent that is still starting does not read its stdin.
            try:
                yield
                ready = True
            finally:
                try:
                    await abandon(*self._serving.values())
                    await self._child.stop(patience if ready else patience_at_start)
                finally:
                    await abandon(watching)

    async def greet(self, request: Coroutine[Any, Any, _T], busy: Callable[[], bool] = lambda: False) -> _T:
        """The answer to the first request. It must come soon, unless the agent is known to be `busy`."""
        answer = asyncio.create_task(request)
        try:
            was_busy = False  # Once it is done, it gets the whole time again.
            while not await settled(answer, _GREETING_TIMEOUT):
                if not (is_busy := busy() or bool(self._serving)) and not was_busy:
                    self._flush()  # A question for a person has no newline.
                    raise no_greeting(self.name, _GREETING_TIMEOUT, self.stderr, self._host.logger.file)
                was_busy = is_busy
            return answer.result()
        finally:
            await abandon(answer)

    def send(self, record: Mapping[str, Any]) -> None:
        self._sent.append(line := json.dumps(record))
        self._child.write(line.encode() + b"\n")

    def new_id(self) -> int:
        return next(self._request_numbers)

    async def request(self, request_id: int | str, record: Mapping[str, Any]) -> Record:
        """Send a record, and return the one that is given to `resolve` with its id."""
        response: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        self._awaited[str(request_id)] = response
        try:
            self.send(record)
            return await self.until(response)
        finally:
            del self._awaited[str(request_id)]

    def resolve(self, request_id: int | str, response: Record) -> None:
        if (awaited := self._awaited.get(str(request_id))) and not awaited.done():
            awaited.set_result(response)

    async def until(self, future: asyncio.Future[_T]) -> _T:
        """The future's result, unless the process dies first."""
        try:
            await first_of(future, self._broken)
            if future.done():
                return future.result()
            raise self._broken.result()
        finally:
            future.cancel()

    def serve(self, key: Hashable, reply: Coroutine[Any, Any, None]) -> None:
        """Answer a request of the agent's without holding up its other records."""

        def finished(task: asyncio.Task[None]) -> None:
            if self._serving.get(key) is task:
                del self._serving[key]
            if not task.cancelled() and (error := task.exception()):
                self._misread(error)

        self._serving[key] = asyncio.create_task(reply)
        self._serving[key].add_done_callback(finished)

    def withdraw(self, key: Hashable) -> None:
        if task := self._serving.get(key):
            task.get_loop().call_soon(task.cancel)  # One that is cancelled before it starts cannot reply.

    def withdraw_all(self) -> None:
        for task in self._serving.values():
            task.cancel()

    def fail(self, error: AgentError) -> None:
        if self.alive:
            self._broken.set_result(error)
            self.withdraw_all()

    def _receive(self, line: bytes) -> None:
        text = line.decode(errors="replace")
        try:
            whole = json.loads(text)
        except (ValueError, RecursionError):
            whole = None
        if isinstance(whole, dict):
            self._deliver(whole)
            return
        self._complain(line[:1000])  # Some programs complain on stdout, and not all end the line.
        for record in objects_in(text):
            if record not in map(json.loads, self._sent):  # Its log may quote what we sent.
                self._deliver(record)

    def _deliver(self, record: Record) -> None:
        self._host.heard()
        try:
            self.on_record(record)
        except Exception as error:
            self._misread(error)

    def _complain(self, line: bytes) -> None:
        if self.on_stderr(text := line.decode(errors="replace")):
            self._stderr.feed(line + b"\n")
            if not self._unlogged:  # A flood of lines is written in one go.
                asyncio.get_running_loop().call_soon(self._write_log)
            self._unlogged.append(text)

    def _write_log(self) -> None:
        if self._unlogged:
            self._host.logger.write(*self._unlogged)
            self._unlogged.clear()

    def _misread(self, error: BaseException) -> None:
        cause = f"{self.name} sent a record that longrein cannot read ({error!r})."
        self.fail(AgentError(cause, "Upgrade both, then try again.", code="protocol"))

    def _flush(self) -> None:
        self._lines.flush()
        self._stderr_lines.flush()
        self._write_log()

    async def _watch(self) -> None:
        exit_code = await self._child.wait()
        self._flush()
        self.fail(died(self.name, exit_code, self.stderr, self._host.logger.file))


def objects_in(text: str) -> Iterator[Record]:
    """The JSON objects amid other text. What is inside a broken one does not count."""
    decoder, position = json.JSONDecoder(), 0
    for _ in range(_SEARCHES_IN_A_LINE):
        if not (opening := _OBJECT_START.search(text, position)):
            return
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            position = error.pos
        except (ValueError, RecursionError):
            return
        else:
            yield found
