"""Text on its way from GitHub to an agent, and back."""

import html
import re
import unicodedata
from datetime import datetime

from longrein._core.text import one_line

# Letters and marks that draw nothing, besides the categories below.
_BLANK = r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0000-\U000e0fff]"
_UNSEEN = {
    r"(?s)<!--.*?(?:-->|\Z)": "",
    r"(?m)^ {0,3}\[[^\]\n]{0,999}\]:[ \t]*(?:#|<>).*$": "",  # How Markdown writes a comment.
    r"""(?m)^( {0,3}\[[^\]\n]{1,999}\]:[ \t]*\S+)[ \t]+["'(].*$""": r"\1",
    r"!\[[^\[\]]+\](?=[(\[])": "![]",
    r"""(\]\([^\s()]*)\s+(?:"[^"]*"|'[^']*')\s*\)""": r"\1)",
    r"""(?i)\s(?:alt|title|placeholder|aria-[\w-]+|data-[\w-]+)=(?:"[^"]*"|'[^']*')(?=[^<>]{0,999}>)""": "",
}
_MOST_PASSES = 20


def visible(text: str | None) -> str:
    """Less what a reader of the page would not see. Removing one such thing can form another."""
    text = text or ""
    for _ in range(_MOST_PASSES):
        before, text = text, re.sub(r"&#?\w{1,32};", _unless_blank, _drawn(text))
        for pattern, replacement in _UNSEEN.items():
            text = re.sub(pattern, replacement, text)
        if text == before:
            return text.strip()
    return ""


def inert(text: str, limit: int) -> str:
    """For a title or a commit, which have no code blocks: it mentions nobody, closes nothing, skips no CI."""
    line = re.sub(
        r"(?i)@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)", "\\g<0>\u200b", one_line(text, limit)
    )
    return re.sub(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", r"(\1)", line)


def moment(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0


def _drawn(text: str) -> str:
    kept = (
        char for char in text if char in "\n\t" or unicodedata.category(char) not in ("Cc", "Cf", "Cs", "Co")
    )
    return re.sub(_BLANK, "", "".join(kept))


def _unless_blank(entity: re.Match[str]) -> str:
    return entity[0] if _drawn(html.unescape(entity[0])) else ""
