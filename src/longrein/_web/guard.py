"""Who gets an answer. The page can start agents, and any site in the same browser can send it requests."""

import asyncio
import contextlib
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longrein._web.keys import is_a_key

COOKIE = "longrein"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_A_MONTH = 30 * 86400
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def guarded(app: ASGIApp, state: Path, hosts: Collection[str]) -> ASGIApp:
    known = {*_LOOPBACK, *map(str.lower, hosts)}

    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        with contextlib.suppress(
            asyncio.CancelledError
        ):  # At a shutdown, or uvicorn would log it as a fault.
            await (_at_the_door(Request(scope), state, known) or app)(scope, receive, with_headers)

    return respond


def _at_the_door(request: Request, state: Path, hosts: Collection[str]) -> Response | None:
    host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
    try:
        is_ours, sender = urlsplit(f"//{host}").hostname in hosts, urlsplit(origin or "").netloc
    except ValueError:
        is_ours, sender = False, ""
    if not is_ours:  # A site could point a name of its own at this machine.
        return PlainTextResponse(
            "This page has another address. To allow this one, add it to web.hosts.", 421
        )
    if (origin or request.method not in ("GET", "HEAD")) and sender != host:
        return PlainTextResponse("That request came from another site.", 403)
    if (key := request.query_params.get("key")) and request.method == "GET" and is_a_key(state, key):
        is_secure = request.headers.get("x-forwarded-proto") == "https"
        response = RedirectResponse("/", 303)
        response.set_cookie(COOKIE, key, max_age=_A_MONTH, httponly=True, samesite="lax", secure=is_secure)
        return response
    if not is_a_key(state, request.cookies.get(COOKIE, "")):
        return PlainTextResponse("Open the link that `longrein web` prints.", 401)
    return None
