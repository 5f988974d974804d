"""Every route that the server has."""

import time
from functools import partial

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Match, Route, Router, request_response
from starlette.types import Scope

from longrein._http.webhooks.receiver import HOOKS, Receiver

ROUTES = (("GET", "/health"), *(("POST", path) for path in HOOKS))
"""The method and the path of each that programs rely on."""


def router(receiver: Receiver) -> Router:
    started = time.monotonic()

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok", "uptime": int(time.monotonic() - started)})

    hooks = (_OneMethod(path, partial(receiver.respond, h), methods=["POST"]) for path, h in HOOKS.items())
    return Router(
        [_OneMethod("/health", health, methods=["GET"]), *hooks],
        default=request_response(partial(receiver.respond, None)),
        redirect_slashes=False,
    )


class _OneMethod(Route):
    """Any other method is left to the router's default, which refuses it in the webhooks' own order."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        return (match, found) if match is Match.FULL and scope["method"] != "HEAD" else (Match.NONE, {})
