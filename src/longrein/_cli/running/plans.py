"""A plan, and what the person makes of it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from longrein._cli.terminal.asker import TerminalAsker
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.plans import carrying_out
from longrein._tasks.model.request import TaskRequest

if TYPE_CHECKING:
    from longrein._tasks.model.report import Report


async def through_its_plan(
    request: TaskRequest, run: Callable[[TaskRequest], Awaitable["Report"]], asker: TerminalAsker | None
) -> "Report":
    """The report of the last task: the plan's, unless that was carried out."""
    report = await run(request)
    while asker and report.is_plan and report.status == "completed" and report.session_id:
        same_session = replace(
            request.spec, agents=(str(report.agent),), continue_last=False, session_id=report.session_id
        )
        match await asker.decide_on_plan():
            case True:
                return await run(replace(request, spec=carrying_out(same_session)))
            case str(amendment):
                report = await run(
                    replace(request, spec=replace(same_session, prompt=amendment, attachments=Attachments()))
                )
            case _:
                break
    return report
