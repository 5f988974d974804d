"""Small conversions to and from GitHub's text."""

import re
from datetime import datetime

from longrein._core.text import one_line


def inert(text: str, limit: int) -> str:
    """For a title or a commit, which have no code blocks: it mentions nobody, closes nothing, skips no CI."""
    line = re.sub(
        r"(?i)@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)", "\\g<0>\u200b", one_line(text, limit)
    )
    return re.sub(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", r"(\1)", line)


def moment(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0
