"""The marks by which longrein finds its own words again, in a comment and in a pull request's text."""

import re
from typing import Literal

Readiness = Literal["draft", "ready", "guest"]
"""What we last made of a pull request of ours, or that it is someone else's."""

_START = r"<!-- longrein evidence: (draft|ready|guest) -->"
_END = "<!-- longrein end -->"
_COMMENT = "<!-- longrein task "


def comment_mark(task: str) -> str:
    return f"{_COMMENT}{task} -->"


def is_our_comment(body: str | None) -> bool:
    """With a person's token, ours come under their name."""
    return (body or "").startswith(_COMMENT)


def readiness_in(body: str) -> str | None:
    return found[1] if (found := re.search(_START, body)) else None


def with_evidence(body: str, evidence: str, readiness: Readiness) -> str:
    """What people wrote around it stays."""
    before, after = _around(body)
    section = f"<!-- longrein evidence: {readiness} -->\n\n{evidence}\n\n{_END}"
    return "\n\n".join(filter(None, (before.rstrip(), section, after.strip())))


def without_evidence(body: str) -> str:
    return "".join(_around(body))


def unmarked(text: str) -> str:
    """For what others wrote, so that it cannot pass for a mark."""
    return text.replace("<!-- longrein", "<!--  longrein")


def _around(body: str) -> tuple[str, str]:
    start = re.search(_START, body)
    end = body.find(_END, start.end()) if start else -1
    return (body[: start.start()], body[end + len(_END) :]) if start and end >= 0 else (body, "")
