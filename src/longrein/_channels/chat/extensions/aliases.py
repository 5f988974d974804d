"""/run: the command lines of the config, and nothing that a user typed."""

import shlex
from difflib import get_close_matches

from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.extensions.programs import run_program
from longrein._channels.chat.render.rich import Piece, bold, code, line, lines, pre
from longrein._core.errors import UsageError
from longrein._core.text import one_line, printable

_SHOWN = 3500


async def run_alias(call: ChatCall) -> Piece:
    settings, alias = call.bot.settings, call.text
    if not settings.commands:
        return "No commands are set up. Add them under `commands` in the config."
    if not alias:
        return lines(
            *(line(f"/run {name} - ", code(shlex.join(argv))) for name, argv in settings.commands.items())
        )
    if alias not in settings.commands:
        if (first := alias.split()[0]) in settings.commands:
            raise UsageError(f"/run {first} takes no arguments.", "Add another alias to the config.")
        close = "".join(f"Did you mean {name}? " for name in get_close_matches(alias, settings.commands, 1))
        raise UsageError(f"There is no alias {one_line(alias, 60)}.", f"{close}/run lists them.")
    folder = call.conversation.require_project().path
    result = await run_program(settings.commands[alias], folder, settings, merge=True)
    ending = "timed out" if result.timed_out else f"exit code {result.exit_code}"
    output = settings.without_secrets(printable(result.stdout)).rstrip()
    return lines(
        line("✅ " if result.exit_code == 0 else "❌ ", bold(alias), f" · {ending} · {result.seconds:.1f} s"),
        pre(output[:_SHOWN]) or "No output.",
        f"These are the first {_SHOWN:,} characters." if len(output) > _SHOWN else "",
    )
