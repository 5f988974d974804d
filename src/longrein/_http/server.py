"""Listening for the routes, inside the daemon's own event loop."""

import asyncio
import contextlib
import errno
import ipaddress
import logging
import socket
from collections.abc import AsyncIterator, Iterator, Sequence

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from longrein._config import Webhooks
from longrein._core.concurrency import uninterrupted
from longrein._core.errors import UsageError
from longrein._http.routes import router
from longrein._http.webhooks.notices import Audience
from longrein._http.webhooks.receiver import BODY_SECONDS, Receiver

_MOST_CONNECTIONS = 128
_LINGER = 1.0

_log = logging.getLogger("longrein")


@contextlib.asynccontextmanager
async def serving(settings: Webhooks, audiences: Sequence[Audience]) -> AsyncIterator[None]:
    with _listen(settings) as listener:
        receiver = Receiver(settings, audiences, is_exposed=_is_exposed(listener.getsockname()[0]))
        async with running(_lingering(router(receiver)), listener, _HttpConnection):
            _log.info("Listening for webhooks on %s, port %s.", settings.bind, settings.port)
            yield


@contextlib.asynccontextmanager
async def running(
    app: ASGIApp, listener: socket.socket, connection: type[H11Protocol]
) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http=connection,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.ERROR,  # Or any client could fill the log.
        access_log=False,
        proxy_headers=False,  # Or a client could name its own address, and escape the rate limit.
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
    )
    server = _HttpServer(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await uninterrupted(serving)


def _listen(settings: Webhooks) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.bind, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if _is_exposed(str(address[0])) and not settings.secret:
            raise UsageError(
                f"Webhooks are bound to {settings.bind}, which other machines can reach, "
                "and there is no secret.",
                "Set `secret` in the config, or LONGREIN_WEBHOOK_SECRET; or set `bind` to 127.0.0.1.",
                code="config",
            )
        return socket.create_server(address, family=family)
    except (OSError, ValueError) as error:
        cause, remedy = str(error), "Correct `bind` or `port` in the config."
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            cause, remedy = "it is in use", "Stop the program that has it, or change `port` in the config."
        raise UsageError(
            f"Cannot listen for webhooks on {settings.bind}, port {settings.port}: {cause}.",
            remedy,
            code="config",
        ) from None


def _is_exposed(address: str) -> bool:
    return not ipaddress.ip_address(address).is_loopback


def _lingering(app: ASGIApp) -> ASGIApp:
    """Hanging up on a client that is still sending would keep it from reading the refusal."""

    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        is_read = False

        async def watched() -> Message:
            nonlocal is_read
            message = await receive()
            is_read = not message.get("more_body")
            return message

        await app(scope, watched, lambda message: send({**message, "more_body": True}))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER):
                while not is_read:
                    await watched()
        await send({"type": "http.response.body"})

    return respond


class _HttpServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They are the daemon's.


class _HttpConnection(H11Protocol):
    """uvicorn alone would wait for ever for a request's headers, and at shutdown for its body."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._renew_deadline()

    def on_response_complete(self) -> None:
        self._renew_deadline()
        super().on_response_complete()

    def shutdown(self) -> None:
        self.transport.abort()

    def _renew_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(BODY_SECONDS, self._time_is_up)

    def _time_is_up(self) -> None:
        if (
            self.cycle and not self.cycle.response_complete
        ):  # Its headers came, and its body has a time of its own.
            self._deadline = self.loop.call_later(2 * BODY_SECONDS, self.transport.abort)
        else:
            self.transport.abort()
