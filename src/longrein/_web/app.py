"""The page's routes, and what becomes of an error."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib import resources
from urllib.parse import parse_qsl

from starlette.datastructures import URL
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router, request_response

from longrein._core.errors import LongreinError, UsageError
from longrein._core.secrets.mask import Mask
from longrein._tasks.views.page import style_sheet
from longrein._web import actions, overview, task_page
from longrein._web.office import Office
from longrein._web.rendering import page

_FORM_LIMIT = 1024 * 1024
_TYPES = {"app.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}


def application(office: Office) -> Router:
    def endpoint(handler: Callable[..., Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            form: dict[str, str] = {}
            try:
                if request.method != "POST":
                    return await handler(office, request)
                form = await _form_of(request)
                response = await handler(office, request, form)
                if "location" in response.headers and (key := form.get("key") or form.get("ask")):
                    # Only now may the browser forget its draft.
                    response.headers["location"] = str(
                        URL(response.headers["location"]).include_query_params(sent=key)
                    )
                return response
            except LongreinError as error:
                said = Mask(secrets=office.settings.secrets).over((error.cause, error.remedy))
                status = (
                    404 if error.code == "unknown-task" else 400 if isinstance(error, UsageError) else 409
                )
                task = request.path_params.get("task") if status != 404 else None
                return page(
                    "error", status, cause=said[0], remedy=said[1], text=form.get("text", ""), task=task
                )

        return respond

    routes = (
        ("GET", "/", overview.task_list),
        ("GET", "/live", overview.list_stream),
        ("GET", "/new", overview.new_task),
        ("GET", "/usage", overview.usage),
        ("GET", "/static/{name}", _static),
        ("POST", "/tasks", actions.start),
        ("GET", "/tasks/{task}", task_page.task_page),
        ("GET", "/tasks/{task}/live", task_page.task_stream),
        ("POST", "/tasks/{task}/follow-up", actions.follow_up),
        ("POST", "/tasks/{task}/answer", actions.answer),
        ("POST", "/tasks/{task}/plan", actions.decide_on_plan),
        ("GET", "/tasks/{task}/{deed}", actions.confirm),
        ("POST", "/tasks/{task}/{deed}", actions.do),
    )
    return Router(
        [Route(path, endpoint(handler), methods=[method]) for method, path, handler in routes],
        default=request_response(endpoint(_not_found)),
        redirect_slashes=False,
    )


async def _form_of(request: Request) -> dict[str, str]:
    data = b""
    async for chunk in request.stream():
        if len(data := data + chunk) > _FORM_LIMIT:
            raise UsageError(
                "That is over 1 MB.", "Go back, save the material in the project, and name the file."
            )
    return {name: value.replace("\r\n", "\n") for name, value in parse_qsl(data.decode(errors="replace"))}


async def _static(office: Office, request: Request) -> Response:
    if (name := request.path_params["name"]) not in _TYPES:
        return await _not_found(office, request)
    return Response(_content_of(name), media_type=_TYPES[name])


@cache
def _content_of(name: str) -> str:
    shared = style_sheet() if name == "app.css" else ""
    return shared + (resources.files(__package__) / "static" / name).read_text(encoding="utf-8")


async def _not_found(office: Office, request: Request, *form: object) -> Response:
    raise UsageError("There is no such page.", code="unknown-task")
