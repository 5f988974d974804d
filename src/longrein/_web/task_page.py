"""One task: what it asks, what it does, its evidence, and what can be done with it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from longrein._core.secrets.mask import Mask
from longrein._tasks.model.asks import Asked
from longrein._tasks.model.report import OPEN, Report
from longrein._tasks.overview.rows import Prospects
from longrein._web.actions import DEEDS
from longrein._web.office import Office
from longrein._web.overview import number_in
from longrein._web.rendering import page, stamp_of
from longrein._web.steps import steps_of
from longrein._web.streams import live, message


@dataclass(frozen=True)
class _Situation:
    report: Report
    asks: list[Asked]
    prospects: Prospects


async def _situation(office: Office, task: str) -> _Situation:
    tasks = office.tasks
    report = await tasks.get(task)
    asks = [each for each in await tasks.asks() if each.job == report.id and each.answer is None]
    return _Situation(report, asks, tasks.prospects(report))


async def task_page(office: Office, request: Request) -> Response:
    now = await _situation(office, request.path_params["task"])
    report, secrets = now.report, office.settings.secrets
    events, job = await office.tasks.events(report.id), await office.tasks.standing(report.id)
    views = await office.tasks.views(report.id, secrets=secrets)
    mask, is_open = Mask(about=report, secrets=secrets), report.status in OPEN
    return page(
        "task",
        now=now,
        report=report,
        views=views,
        mask=mask,
        is_open=is_open,
        actions=_actions(now),
        deeds=DEEDS,
        joined=job.joined if job else None,
        stamp=stamp_of(now),
        steps=steps_of(events, -1, mask),
        cursor=events[-1].number if events else 0,
        project=await office.project_of(report),
        can_follow_up=bool(job or (report.session_id and not is_open)),
        said=office.said.pop(request.query_params.get("said", ""), ""),
    )


def _actions(now: _Situation) -> list[str]:
    report, has_worktree = now.report, now.prospects.has_worktree
    if report.status in OPEN:
        return ["cancel"]
    if not report.changed_files or report.undone:
        return ["discard"] * has_worktree
    if not report.branch:
        return ["pr", "undo"]
    if not report.worktree:  # A worker pushed it.
        return ["pr"]
    if report.applied:
        return ["undo", *["pr", "discard"] * has_worktree]
    return ["apply", "pr", "discard"] * has_worktree


async def task_stream(office: Office, request: Request) -> Response:
    task = (await office.tasks.get(request.path_params["task"])).id
    cursor = number_in(request.headers.get("last-event-id") or request.query_params.get("after"))

    async def news() -> AsyncIterator[str]:
        nonlocal cursor
        stamp = stamp_of(await _situation(office, task))  # First, so that no end overtakes its last steps.
        if events := await office.tasks.events(task, cursor):
            yield message(
                "steps", steps_of(events, cursor, Mask(secrets=office.settings.secrets)), events[-1].number
            )
            cursor = events[-1].number
        yield message("stamp", stamp)

    return live(office, news)
