"""Taking a webhook. The order of the checks is DevBridge's, and holds for a path that is no route too."""

import asyncio
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from longrein._config import Webhooks
from longrein._http.webhooks import github
from longrein._http.webhooks.admission import RateLimit, is_bearer, is_signed
from longrein._http.webhooks.notices import Audience, WebhookNotice, from_ci, from_notify
from longrein._http.webhooks.payloads import Fields, RequestError, parse

BODY_SECONDS = 5.0
_MB = 1024 * 1024

_log = logging.getLogger("longrein")


@dataclass(frozen=True)
class Hook:
    notice_of: Callable[[Fields, Mapping[str, str], Webhooks], WebhookNotice | None]
    payload_of: Callable[[bytes], bytes] = bytes
    most_mb: int = 1
    is_signed: bool = False
    """If there is a secret, a signature is needed even on loopback."""


HOOKS = {
    "/notify": Hook(lambda body, *_: from_notify(body)),
    "/webhook/ci": Hook(lambda body, *_: from_ci(body)),
    # 25 MB is the most that GitHub sends. It never sends again what was refused.
    "/webhook/github": Hook(github.notice_of, github.payload_of, most_mb=25, is_signed=True),
}


class Receiver:
    def __init__(self, settings: Webhooks, audiences: Sequence[Audience], *, is_exposed: bool) -> None:
        self._settings = settings
        self._audiences = audiences
        self._is_exposed = is_exposed
        self._rate = RateLimit(settings.max_per_minute)

    async def respond(self, hook: Hook | None, request: Request) -> JSONResponse:
        """`hook` is None for a request that no route takes."""
        try:
            return JSONResponse({"status": await self._take(hook, request)})
        except RequestError as error:
            return JSONResponse({"error": str(error)}, error.status, error.headers)
        except Exception:
            _log.exception("A notification could not be stored.")
            return JSONResponse({"error": "The notification could not be stored. Send it again."}, 503)

    async def _take(self, hook: Hook | None, request: Request) -> str:
        if request.method != "POST":
            raise RequestError(405, "Use POST, or GET /health.", {"Allow": "POST"})
        # Browsers name the origin of every POST, and no page has a reason to post here, whatever Host says.
        if "origin" in request.headers:
            raise RequestError(403, "A web page may not post here.")
        client = request.client.host if request.client else ""
        if wait := self._rate.wait_for(client):
            raise RequestError(429, "Too many requests.", {"Retry-After": str(math.ceil(wait))})
        listening = [audience for audience in self._audiences if not audience.is_muted()]
        if self._audiences and not listening:
            return "muted"
        body = await _read(request, hook.most_mb if hook else 1)
        if hook and len(body) > _MB:  # Too much to parse for a stranger.
            self._authenticate(hook, request, body)
        document = parse(hook.payload_of(body) if hook else body)
        if hook is None:
            raise RequestError(404, f"No such route. There are GET /health, POST {', POST '.join(HOOKS)}.")
        self._authenticate(hook, request, body)
        if (notice := hook.notice_of(Fields(document), request.headers, self._settings)) is None:
            self._rate.give_back(client)  # Or a busy repository's unwanted events would crowd out the rest.
            return "filtered"
        if not listening:
            raise RequestError(503, "Nobody can be notified, since no chat is set up. Run `longrein init`.")
        for audience in listening:
            await audience.notify(notice)
        return "ok"

    def _authenticate(self, hook: Hook, request: Request, body: bytes) -> None:
        secret, headers = self._settings.secret or "", request.headers
        if not (self._is_exposed or (secret and hook.is_signed)):
            return
        if is_signed(secret, body, headers.get("x-hub-signature-256", "")):
            return
        if not self._is_exposed:
            raise RequestError(401, "X-Hub-Signature-256 is missing or wrong.")
        if not is_bearer(secret, headers.get("authorization", "")):
            raise RequestError(401, "Sign with X-Hub-Signature-256, or send the secret as a bearer token.")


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
