"""The `longrein` command. A subcommand's module is imported only when it is needed."""

import gc
import os
import sys
from importlib import import_module

import click

from longrein._version import __version__

_COMMANDS = (
    *("run", "chat", "tasks", "web", "verify", "hook", "memory", "mcp", "trust"),
    *("init", "serve", "service", "worker"),
    *("doctor", "demo", "completion", "build-test", "ai"),
)
_INTERRUPTED = 130


class _LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"longrein._cli.commands.{name}"), name)
        for each in (command, *getattr(command, "commands", {}).values()):  # Or click would cut it short.
            each.short_help = each.get_short_help_str(limit=200)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = ["run"] if " " in args[0] else get_close_matches(args[0], _COMMANDS, n=1, cutoff=0.7)
            ctx.fail(f"No such command {args[0]!r}." + "".join(f" Did you mean {name!r}?" for name in close))
        return super().resolve_command(ctx, args)


@click.group(
    cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, "--version", prog_name="longrein", message="%(prog)s %(version)s")
def longrein() -> None:
    """Give a task to any coding agent. Get back a change that was built and tested.

    \b
    Examples:
      longrein init
      longrein verify
      longrein run "fix the rounding bug"
      longrein tasks diff
    """


def main() -> None:
    gc.set_threshold(50_000)  # Start-up makes many objects and no garbage.
    try:
        exit_code = longrein.main(prog_name="longrein", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        exit_code = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        print("Interrupted.", file=sys.stderr)
        exit_code = _INTERRUPTED
    except Exception as error:
        from longrein._cli.views.errors import show_error

        exit_code = show_error(error, sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # The reader has left, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Nor is any worth collecting on the way out.
    sys.exit(exit_code)
