"""The list of tasks, and what they have cost."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from longrein._service.crew import Crew, crew_at
from longrein._tasks.overview.rows import OUTCOMES, Sieve, TaskRow
from longrein._web.office import Office
from longrein._web.rendering import page, stamp_of
from longrein._web.streams import live, message

_ROWS, _MOST_ROWS = 50, 2000
_PERIODS = (7, 30, 90)


@dataclass(frozen=True)
class _Glance:
    sieve: Sieve
    limit: int
    rows: list[TaskRow]
    crew: Crew


async def _glance(office: Office, request: Request) -> _Glance:
    asked = request.query_params
    sieve = Sieve(
        **{name: asked.get(name, "").strip()[:1000] for name in ("words", "project", "agent", "outcome")}
    )
    limit = min(number_in(asked.get("rows")) or _ROWS, _MOST_ROWS)
    return _Glance(
        sieve,
        limit,
        await office.tasks.listed(sieve, limit, office.settings.secrets),
        await crew_at(office.desk, office.state),
    )


async def task_list(office: Office, request: Request) -> Response:
    glance = await _glance(office, request)
    rows = glance.rows
    groups = {
        "Needs you": [row for row in rows if row.need],
        "In progress": [row for row in rows if row.is_open and not row.need],
        "Recent": (rest := [row for row in rows if not (row.need or row.is_open)]),
    }
    more = urlencode({**request.query_params, "rows": glance.limit * 4})
    return page(
        "list",
        groups=groups,
        glance=glance,
        is_sifted=glance.sieve != Sieve(),
        stamp=stamp_of(glance),
        more=more if glance.limit <= len(rest) < _MOST_ROWS else "",
        query=request.url.query,
        projects=office.tasks.projects(),
        agents=sorted(
            {*office.settings.config.installed_agents(), *(row.agent for row in rows), glance.sieve.agent}
            - {""}
        ),
        outcomes=OUTCOMES,
    )


async def list_stream(office: Office, request: Request) -> Response:
    async def news() -> AsyncIterator[str]:
        yield message("stamp", stamp_of(await _glance(office, request)))

    return live(office, news)


async def new_task(office: Office, request: Request) -> Response:
    return page("new", projects=office.projects(), agents=office.settings.config.installed_agents())


async def usage(office: Office, request: Request) -> Response:
    days = number if (number := number_in(request.query_params.get("days"))) in _PERIODS else _PERIODS[1]
    spending = await office.tasks.spending(days)
    plots = {
        "Cost": [(day, day.cost_usd or 0, day.cost) for day in spending.days],
        "Tokens": [
            (day, count := day.input_tokens + day.output_tokens, f"{count:,}") for day in spending.days
        ],
    }
    return page("usage", spending=spending, plots=plots, days=days, periods=_PERIODS)


def number_in(text: str | None) -> int:
    """0 if it is none."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 10 else 0
