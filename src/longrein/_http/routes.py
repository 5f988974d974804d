"""The four routes. The order of their checks is DevBridge's, which a router would not keep."""

import asyncio
import contextlib
import hashlib
import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from longrein._config import Webhooks
from longrein._http import github
from longrein._http.admission import RateLimit, is_bearer, is_signed
from longrein._http.notices import WebhookNotice, from_ci, from_notify
from longrein._http.payloads import Fields, RequestError, parse

BODY_SECONDS = 5.0
_LINGER = 1.0
_MB = 1024 * 1024
_HEALTH = ("GET", "/health")
_GITHUB = "/webhook/github"
_GITHUB_MB = 25  # The most that it sends. It never sends again what was refused.
_SIMPLE = {"/notify": from_notify, "/webhook/ci": from_ci}

ROUTES = (_HEALTH, *(("POST", path) for path in (*_SIMPLE, _GITHUB)))
"""The method and the path of each."""

_log = logging.getLogger("longrein")


class Routes:
    def __init__(
        self,
        settings: Webhooks,
        *,
        is_exposed: bool,
        is_muted: Callable[[], bool],
        deliver: Callable[[WebhookNotice], None],
    ) -> None:
        self._settings = settings
        self._is_exposed = is_exposed
        self._is_muted = is_muted
        self._deliver = deliver
        self._rate = RateLimit(settings.max_per_minute)
        self._started = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_read = False

        async def watched() -> Message:
            nonlocal is_read
            message = await receive()
            is_read = not message.get("more_body")
            return message

        response = await self._respond(Request(scope, watched))
        await send(
            {"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers}
        )
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        # Hanging up on a client that is still sending would keep it from reading the refusal.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER):
                while not is_read:
                    await watched()
        await send({"type": "http.response.body"})

    async def _respond(self, request: Request) -> JSONResponse:
        if (request.method, request.scope["path"]) == _HEALTH:
            return JSONResponse({"status": "ok", "uptime": int(time.monotonic() - self._started)})
        try:
            return JSONResponse({"status": await self._take(request)})
        except RequestError as error:
            return JSONResponse({"error": str(error)}, error.status, error.headers)
        except Exception:
            _log.exception("A notification could not be stored.")
            return JSONResponse({"error": "The notification could not be stored. Send it again."}, 503)

    async def _take(self, request: Request) -> str:
        if request.method != "POST":
            raise RequestError(405, "Use POST, or GET /health.", {"Allow": "POST"})
        # Browsers name the origin of every POST. We serve no page, so it is never ours, whatever Host says.
        if "origin" in request.headers:
            raise RequestError(403, "A web page may not post here.")
        client, path = request.client.host if request.client else "", request.scope["path"]
        if wait := self._rate.wait_for(client):
            raise RequestError(429, "Too many requests.", {"Retry-After": str(math.ceil(wait))})
        if self._is_muted():
            return "muted"
        body = await _read(request, _GITHUB_MB if path == _GITHUB else 1)
        if len(body) > _MB:  # Too much to parse for a stranger.
            self._authenticate(request, body)
        document = parse(github.payload_of(body) if path == _GITHUB else body)
        if ("POST", path) not in ROUTES:
            raise RequestError(404, f"No such route. There are {', '.join(map(' '.join, ROUTES))}.")
        self._authenticate(request, body)
        fields = Fields(document)
        notice = self._from_github(request, fields) if path == _GITHUB else _SIMPLE[path](fields)
        if notice is None:
            self._rate.give_back(client)  # Or a busy repository's unwanted events would crowd out the rest.
            return "filtered"
        self._deliver(notice)
        return "ok"

    def _authenticate(self, request: Request, body: bytes) -> None:
        secret, headers = self._settings.secret or "", request.headers
        if not (self._is_exposed or (secret and request.scope["path"] == _GITHUB)):
            return
        if is_signed(secret, body, headers.get("x-hub-signature-256", "")):
            return
        if not self._is_exposed:
            raise RequestError(401, "X-Hub-Signature-256 is missing or wrong.")
        if not is_bearer(secret, headers.get("authorization", "")):
            raise RequestError(401, "Sign with X-Hub-Signature-256, or send the secret as a bearer token.")

    def _from_github(self, request: Request, fields: Fields) -> WebhookNotice | None:
        if not (event := request.headers.get("x-github-event")):
            raise RequestError(400, "The X-GitHub-Event header is missing.")
        if not github.is_wanted(event, fields, self._settings):
            return None
        delivery = request.headers.get("x-github-delivery")
        key = hashlib.sha256(delivery.encode()).hexdigest() if delivery else None
        return replace(github.describe(event, fields), key=key)


async def _read(request: Request, most_mb: int) -> bytes:
    too_large = RequestError(413, f"The body is over {most_mb} MB.")
    if int(request.headers.get("content-length", 0)) > most_mb * _MB:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_mb * _MB:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        problem = f"The body did not arrive within {BODY_SECONDS:g} s."
        raise RequestError(408, problem, {"Connection": "close"}) from None
    return bytes(body)
