"""Text that came from outside: decoding it, shortening it, and making it safe to show."""

import json
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
# Control characters but tab and newline, and the marks that reorder a line.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_SURROGATE = r"[\ud800-\udfff]"


def decode(data: bytes) -> str:
    """Read text as editors save it: UTF-8, UTF-16, UTF-32 or Windows-1252."""
    leaves_no_doubt = json.detect_encoding(data) in ("utf-16", "utf-32") or (data.isascii() and 0 not in data)
    return decode_json(data) if leaves_no_doubt else str(_decoded(data).unicode_markup)


def encoding_of(data: bytes) -> str:
    return str(_decoded(data).original_encoding)


def _decoded(data: bytes) -> "UnicodeDammit":
    """By its mark, or else by the first of these that fits. Statistical detectors misread short files."""
    import logging

    from bs4 import UnicodeDammit  # Slow to load, so a format that has a rule of its own goes by that.

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It takes an empty text for a failure.
    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"])


def decode_json(data: bytes) -> str:
    """By JSON's own rule, for a file that another program reads by it too."""
    return data.decode(json.detect_encoding(data), "replace")


def well_formed(text: str) -> str:
    """Replace what UTF-8 cannot carry, such as the undecodable bytes of a file name."""
    return text if text.isascii() else re.sub(_SURROGATE, "\ufffd", text)


def printable(text: str) -> str:
    """Drop whatever could drive a terminal."""
    return well_formed(re.sub(f"{_SEQUENCE}|{_CONTROL}", "", text))


def spelled_out(text: str) -> str:
    """Like `printable`, but hiding nothing, for text that a person is asked to approve."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, limit: int, *, start: float = 0.25) -> str:
    """Keep the start and, by default more of it, the end, where tools put their conclusion."""
    if len(text) <= limit:
        return text
    head, tail = int(limit * start), limit - int(limit * start)
    return f"{text[:head]}\n[... {len(text) - limit:,} characters left out ...]\n{text[-tail:]}"


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def listing(items: Sequence[str], limit: int = 5) -> str:
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def utc_stamp(moment: float | None = None) -> str:
    """By default, of now."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def from_longrein(text: str) -> str:
    """Marks what we add to a prompt, so that nobody takes it for the user's words."""
    inside = re.sub("(?i)longrein-context", "longrein context", text)
    return f"<longrein-context>\n{inside}\n</longrein-context>\n\n" if text else ""


def is_from_longrein(prompt: str) -> bool:
    return "<longrein-context>" in prompt
