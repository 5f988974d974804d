"""What a commit's workflows have to say."""

import re

from longrein._core.logs import errors_and_end
from longrein._core.secrets.mask import masked
from longrein._core.text import one_line, shorten
from longrein._github.api import Json
from longrein._github.errors import GitHubError, TryAgainError
from longrein._github.hosting import Hosting

_RED = ("failure", "timed_out")
_MOST_LOGS = 4
_LOG_SHOWN = 40_000


async def runs_of(hosting: Hosting, commit: str) -> list[Json]:
    """The last of each workflow, for each kind of event."""
    runs = await hosting.api.every(f"{hosting.path}/actions/runs", inside="workflow_runs", head_sha=commit)
    return [
        *{(run["workflow_id"], run["event"]): run for run in sorted(runs, key=lambda run: run["id"])}.values()
    ]


def is_red(run: Json) -> bool:
    return run["conclusion"] in _RED


async def failing_logs(hosting: Hosting, commit: str) -> dict[str, str]:
    """By the job's name, cut to their errors and their ends."""
    logs: dict[str, str] = {}
    for run in filter(is_red, await runs_of(hosting, commit)):
        for job in filter(
            is_red, await hosting.api.every(f"{hosting.path}/actions/runs/{run['id']}/jobs", inside="jobs")
        ):
            if (name := one_line(f"{run['name']} / {job['name']}")) not in logs:
                logs[name] = await _log(hosting, job["id"]) if len(logs) < _MOST_LOGS else "(Left out.)"
    return logs


async def _log(hosting: Hosting, job: int) -> str:
    try:
        data = await hosting.api.download(f"{hosting.path}/actions/jobs/{job}/logs")
    except TryAgainError:
        raise
    except GitHubError as error:  # It has expired, or the job never began.
        return f"(No log: {error.cause})"
    text = re.sub(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ", "", data.decode("utf-8-sig", "replace"))
    return masked(shorten(errors_and_end(text), _LOG_SHOWN, start=0.6))
