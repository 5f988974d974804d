"""`run --issue` and `run --pr`."""

import sys
from dataclasses import replace

from longrein._cli.terminal.console import Console
from longrein._core.errors import UsageError
from longrein._github.discussions import read_discussion
from longrein._github.hosting import hosting_of
from longrein._github.people import People
from longrein._tasks.model.request import TaskRequest
from longrein._tasks.proposals import briefs


async def about_a_thread(
    request: TaskRequest, prompt: str, issue: int | None, pull: int | None
) -> TaskRequest:
    spec = request.spec
    if issue and pull:
        raise UsageError("Both an issue and a pull request were named.", "Choose one.")
    if pull and (spec.continue_last or spec.session_id):
        raise UsageError(
            "--pr starts from the pull request's branch, in a new session.", "Leave one of the two out."
        )
    async with hosting_of(spec.project) as hosting:
        discussion = await read_discussion(hosting, number := issue or pull or 0, People(hosting))
        if issue:
            brief = briefs.for_an_issue(hosting, number, discussion, prompt, commit=None)
        elif discussion.is_a_pull:
            brief = await briefs.for_a_pull(
                hosting, await hosting.api.get(f"{hosting.path}/pulls/{number}"), discussion, prompt
            )
        else:
            raise UsageError(f"#{number} is an issue.", f"Use --issue {number}.")
    if remark := briefs.about_what_was_left_out(discussion):
        Console(sys.stderr).paragraph(("! ", "yellow"), remark)
    return replace(request, spec=brief.given_to(spec))
