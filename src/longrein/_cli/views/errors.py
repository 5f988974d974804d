"""An error as one line with its remedy, and as JSON where that was asked for."""

import re
import sys
from collections.abc import Sequence

import click

from longrein._cli.terminal.console import Console, print_json
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line


def show_error(error: Exception, arguments: Sequence[str]) -> int:
    """Returns the exit code. An error that nobody foresaw keeps its traceback."""
    if isinstance(error, click.ClickException):
        context = getattr(error, "ctx", None)
        error = UsageError(
            re.sub(r"(?<![.?])(?<![.?]\))$", ".", error.format_message()),
            f"See `{context.command_path if context else 'longrein'} --help`.",
        )
    elif isinstance(error, OSError):
        error = UsageError(f"{error}.", "Check the path, its permissions and the free space.", code="system")
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    code = error.code if isinstance(error, LongreinError) else "internal"
    message = one_line(str(error), 1000)
    if "--json" in flags:
        print_json({"status": "error", "verdict": None, "error": {"code": code, "message": message}})
    elif "--events" in flags:
        print_json({"type": "error", "code": code, "message": message}, indent=None)
    if not isinstance(error, LongreinError):
        raise error
    Console(sys.stderr).paragraph(("Error: ", "red"), message)
    return 2 if isinstance(error, UsageError) else 1
