"""/adopt: going on, in this conversation, with a session that the user began in an agent's own program."""

import asyncio
import shlex

from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.rich import Piece, bold, line
from longrein._core.errors import UsageError
from longrein._core.secrets.mask import masked
from longrein._core.text import one_line
from longrein._git.repository import project_of
from longrein.agents._internal import ledger
from longrein.memory._internal import recorded_sessions


async def adopt(call: ChatCall) -> Piece:
    bot, conversation = call.bot, call.conversation
    project = conversation.require_project()
    if bot.runner.desk.shared_url:
        raise UsageError(
            "Workers run the tasks, and a session stays on its own machine.", "Send a message instead."
        )
    if await bot.tasks.open_in(conversation.key):
        raise UsageError("A task is open here.", "Wait for it, or send /cancel all.")
    root, wanted = await project_of(project.path), call.text.lower()
    sessions = await asyncio.to_thread(lambda: [*recorded_sessions(root)])
    theirs = (
        each for each in sessions if wanted in ("", each.agent) and not ledger.agent_of(bot.state, each.id)
    )
    if (session := next(theirs, None)) is None:
        raise UsageError(
            f"No agent has a session of your own in {project.name}.", "Send a message to begin one."
        )
    conversation.choose_agent(session.agent)
    command = ["longrein", "run", "-C", str(project.path), "--agent", session.agent, "--session", session.id]
    key = conversation.session_key(conversation.require_project())
    await bot.sessions.save(key, session.agent, session.id, shlex.join(command), turns=0)
    about = one_line(masked(session.first_words), 100)
    return line("Going on with your ", bold(session.agent), f" session: {about}")
