"""`longrein chat`."""

import sys
from typing import Any

import click

from longrein._cli import options
from longrein._cli.terminal.asker import at_terminal
from longrein._cli.terminal.signals import run_until_interrupted
from longrein._core.errors import UsageError


@click.command(cls=options.SentenceCommand)
@click.argument("prompt", required=False)
@options.folder
@options.one_agent
@options.at_a_terminal
def chat(prompt: str | None, folder: str, agent: str | None, **given: Any) -> int:
    """Talk with an agent, and have each turn's change built and tested.

    PROMPT is the first message. Without a terminal, each line of stdin is one.

    \b
    Examples:
      longrein chat
      longrein chat --continue --agent codex
    """
    from longrein._cli.commands.chat.conversation import TerminalChat
    from longrein._cli.commands.chat.keyboard import Keyboard
    from longrein._cli.commands.chat.piped import PipedMessages

    if "-" in (prompt, *given["attachments"]):
        raise UsageError("A chat reads its messages from stdin.", "Save that input, and name the file.")
    source = Keyboard(folder) if at_terminal() and sys.stdout.isatty() else PipedMessages()
    conversation = TerminalChat(source, folder, {**given, "agent": (agent,) if agent else ()})
    return run_until_interrupted(conversation.hold(prompt))
