"""What a tool returns. An agent pays for each word of it."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

from longrein._core.errors import LongreinError
from longrein._core.text import shorten
from longrein.verify import Verification
from longrein.verify._internal import summarize

TEXT_LIMIT = 4000
HEARTBEAT = 5.0
"""Seconds between notes of progress, since clients give up on a silent tool."""
_FAILURES_SHOWN = 20


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except LongreinError as error:
        raise ToolError(str(error)) from None


def brief(verification: Verification) -> dict[str, Any]:
    """The logs of what went well would only fill the agent's context."""
    failures = [
        replace(f, message=shorten(f.message, TEXT_LIMIT, start=0.75))
        for f in verification.failures[:_FAILURES_SHOWN]
    ]
    commands = [
        replace(c, output=shorten(c.output, 1000) if c.exit_code != 0 else "") for c in verification.commands
    ]
    findings = verification.findings[: len(failures)] + verification.findings[len(verification.failures) :]
    short = replace(verification, failures=tuple(failures), commands=tuple(commands), findings=findings)
    left_out = len(verification.failures) - len(failures)
    return {"summary": summarize(verification).line, **short.to_dict(), "failures_left_out": left_out}


def as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
