"""/projects, /project, /agent and /model."""

import re
from collections.abc import Mapping
from typing import Any

from longrein._channels.chat import warm_up
from longrein._channels.chat.buttons import Offer
from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.rich import Piece, Rich, bold, line, lines
from longrein._config import ProjectSettings
from longrein._core.errors import UsageError
from longrein.agents._internal import find_agent


def describe_project(project: ProjectSettings) -> Rich:
    facts = (project.agent or "the first installed agent", project.model, project.access)
    return line(bold(project.name), *(f" · {fact}" for fact in facts if fact))


async def projects(call: ChatCall) -> Piece | None:
    current, names = call.conversation.project, list(call.bot.settings.projects)
    rows = [
        line(
            f"{number}. ",
            describe_project(one),
            " ✓" if one == current else "",
            one.description and f"\n    {one.description}",
        )
        for number, one in enumerate(map(call.conversation.settings_for, names), 1)
    ]
    call.reply(lines(*rows), _offers("project", names) if len(names) > 1 else ())
    return None


async def project(call: ChatCall) -> Piece | None:
    return await _choose_project(call, call.text) if call.text else await projects(call)


async def agent(call: ChatCall) -> Piece | None:
    if call.text:
        return await _choose_agent(call, call.text)
    names = call.bot.settings.config.installed_agents()
    current = call.conversation.require_project()
    call.reply(
        lines(describe_project(current), f"Installed: {', '.join(names) or 'none'}"),
        _offers("agent", [name for name in names if call.conversation.may_choose(current.name, name)]),
    )
    return None


async def model(call: ChatCall) -> Piece:
    if not call.text:
        return lines(
            describe_project(call.conversation.require_project()),
            "Choose with /model NAME, or /model default.",
        )
    if not re.fullmatch(r"\w[\w.:/@+\[\]-]{0,199}", call.text, re.ASCII):
        raise UsageError("That is not a model's name.", "Give one word, such as sonnet.")
    call.conversation.choose_model(None if call.text == "default" else call.text)
    return await _chosen(call)


async def pressed(call: ChatCall, details: Mapping[str, Any]) -> Piece:
    return await (_choose_project if details["what"] == "project" else _choose_agent)(call, details["name"])


async def _choose_project(call: ChatCall, wanted: str) -> Piece:
    names = list(call.bot.settings.projects)
    known = {str(n): name for n, name in enumerate(names, 1)} | {name.lower(): name for name in names}
    if (name := wanted if wanted in names else known.get(wanted.lower())) is None:
        raise UsageError(f"No project is called {wanted[:80]!r}.", f"Choose one of: {', '.join(names)}.")
    call.conversation.choose_project(name)
    return await _chosen(call)


async def _choose_agent(call: ChatCall, name: str) -> Piece:
    configured = call.bot.settings.config.agents
    name = next((one.name for one in configured if one.name.lower() == name.lower()), name.lower())
    if not find_agent(name[:80], configured).installed():
        raise UsageError(f"{name} is not installed on this machine.", "/agent lists those that are.")
    call.conversation.choose_agent(name)
    return await _chosen(call)


async def _chosen(call: ChatCall) -> Piece:
    await warm_up.begin(call)  # After a choice, a task is likely to follow.
    return line("Now: ", describe_project(call.conversation.require_project()))


def _offers(what: str, names: list[str]) -> list[Offer]:
    return [Offer(name, "choose", {"what": what, "name": name}) for name in names]
