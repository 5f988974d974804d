"""/help, /status, /tasks, /sessions and /terminal."""

import time

from longrein._channels.chat import warm_up
from longrein._channels.chat.commands.choices import describe_project
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.reports import describe_briefly
from longrein._channels.chat.render.rich import Piece, bold, code, line, lines, paragraphs, pre
from longrein._config import ProjectSettings
from longrein._core.text import counted
from longrein._service.queue.sessions import SessionRecord

_TASKS_LISTED = 10


async def show_help(call: ChatCall) -> Piece:
    return paragraphs(
        "Send a task as text, with photos or files if you like. The agent works on it, and what it changes "
        "is built and tested.",
        lines(*(f"/{name} - {description}" for name, description in call.bot.menu.items())),
    )


async def start(call: ChatCall) -> Piece:
    await warm_up.begin(call)
    return await show_help(call)


async def status(call: ChatCall) -> Piece:
    project = call.conversation.require_project()
    jobs, record = await call.bot.tasks.open_in(call.conversation.key), await _session(call, project)
    running = [f"Running: {job.title}" for job in jobs if job.status == "running"]
    queued = len(jobs) - len(running)
    return lines(
        describe_project(project),
        code(str(project.path)),
        line("Session ", code(record.session_id), f": {_usage(record)}") if record else "No session yet.",
        *(running or ["Nothing is running."]),
        f"Queued: {counted(queued, 'message')}" if queued else "",
        "/terminal continues it at a terminal." if record else "",
    )


async def tasks(call: ChatCall) -> Piece:
    jobs = await call.bot.tasks.latest_in(call.conversation.key, _TASKS_LISTED)
    reports = [await call.bot.tasks.get(job.id) for job in jobs if job.report]
    undone = {report.id for report in reports if report.undone}
    return lines(*(describe_briefly(job, undone=job.id in undone) for job in jobs)) or "No tasks here yet."


async def sessions(call: ChatCall) -> Piece:
    found = []
    for project in map(call.conversation.settings_for, call.bot.settings.projects):
        if record := await _session(call, project):
            found.append(line(bold(project.name), f" · {record.agent} · {_usage(record)}"))
    return lines(*found) or "There is no session here yet."


async def terminal(call: ChatCall) -> Piece:
    if (record := await _session(call, call.conversation.require_project())) is None:
        return "There is no session here yet."
    if await call.bot.tasks.open_in(call.conversation.key):
        return "A task is still using the session. Wait for it, or stop it with /cancel all."
    await warm_up.finish(call)
    await call.bot.runner.pool.drop(record.session_key)  # Some agents let only one process have it.
    return lines(
        "This continues the conversation at a terminal:", pre(f'{record.continue_command} "…"', "sh")
    )


async def _session(call: ChatCall, project: ProjectSettings) -> SessionRecord | None:
    record = await call.bot.sessions.get(call.conversation.session_key(project))
    return None if record is None or call.bot.sessions.has_expired(record) else record


def _usage(record: SessionRecord) -> str:
    ages = f"started {_ago(record.started_at)}, last used {_ago(record.used_at)}"
    return f"{counted(record.turns, 'message')}, {ages}"


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
