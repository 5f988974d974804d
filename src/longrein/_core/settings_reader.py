"""Reading a TOML or JSON file that a person wrote. Each error names the file, the key and the remedy."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

from longrein._core.errors import UsageError
from longrein._core.text import decode

_T = TypeVar("_T")

_LIMIT = 1024 * 1024
_BOT_TOKEN = r"(?<![0-9])[0-9]{5,}:[\w-]{8,}"


class SettingsReader:
    def __init__(self, file: object) -> None:
        self._file = file

    def parse(self, data: bytes) -> dict[str, Any]:
        import tomllib

        return self._load(tomllib.loads, data, "Correct it; strings need plain quotes.")

    def parse_json(self, data: bytes) -> object:
        import json

        remedy = "Correct it: JSON has no comments, and no comma before a closing bracket."
        return self._load(json.loads, data, remedy)

    def _load(self, loads: Callable[[str], _T], data: bytes, remedy: str) -> _T:
        if len(data) > _LIMIT:
            self.fail("it is over 1 MB.", "Is it the right file?")
        text = settings_text(data)
        try:
            return loads(text)
        except (ValueError, RecursionError) as error:  # A number of 5,000 digits is no TOMLDecodeError.
            if not text.strip():
                self.fail("it is empty.", "Is it the right file?")
            self.fail(f"{error}.", _pasting_remedy(text, str(error)) or remedy)

    def number(self, value: object, key: str, *, least: float) -> float:
        """Also one that was put in quotes."""
        written = value if isinstance(value, str) else _shown(value)
        if not (re.fullmatch(r" *[0-9]{1,15}(\.[0-9]+)? *", written) and float(written) >= least):
            self.fail(
                f"{key} is {_shown(value)}.",
                f"Write a number {'above 0' if 0 < least < 1 else f'from {least:g}'}.",
            )
        return float(written)

    def flag(self, value: object, key: str) -> bool:
        if not isinstance(value, bool):
            self.fail(f"{key} is {_shown(value)}.", "Write true or false, without quotes.")
        return value

    def table(self, value: object, key: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            self.fail(f"{key} is not a table.", f"Start it with [{key}].")
        return value

    def strings(self, value: object, key: str) -> tuple[str, ...]:
        if not isinstance(value, list):
            self.fail(f"{key} is not a list.", 'Write it as ["one", "two"].')
        return tuple(self.text(item, key) for item in value)

    def text(self, value: object, key: str) -> str:
        if not isinstance(value, str | int) or _is_huge(value):
            self.fail(f"{key} holds {_shown(value)}, which is not text.", "Put it in quotes.")
        if re.search(r"[\0\ud800-\udfff]", str(value)):
            self.fail(f"{key} holds a NUL or half of a character.", "Remove it; is a backslash not doubled?")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def check_keys(self, entry: Mapping[str, object], prefix: str, known: tuple[str, ...]) -> None:
        for key in sorted(entry.keys() - known):
            from difflib import get_close_matches

            close = get_close_matches(key.lower(), known, n=1)
            self.fail(
                f"{prefix}{key} is not a setting.",
                f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}.",
            )

    def fail(self, cause: str, remedy: str) -> NoReturn:
        raise UsageError(self.about(cause), _without_tokens(remedy), code="config")

    def about(self, remark: str) -> str:
        return f"{self._file}: {_without_tokens(remark)}"


def _without_tokens(text: str) -> str:
    """One may have been pasted in the wrong place."""
    return re.sub(_BOT_TOKEN, "[secret]", text)


def settings_text(data: bytes) -> str:
    """Whatever the editor's encoding, line ends and padding."""
    return re.sub(r"\r\n?", "\n", decode(data)).rstrip("\x1a\0")


def _pasting_remedy(text: str, error: str) -> str | None:
    """Pasted from a page, text can bring its fence along, or a no-break space or a curly quote."""
    import unicodedata

    if text.lstrip().startswith("```"):
        return "Remove the lines of backticks around it."
    if place := re.search(r"line (\d+),? column (\d+)", error):
        char = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not char.isascii():
            name = unicodedata.name(char, ascii(char)).lower()
            return f"The character there is a {name}. Type it again plainly."
    return None


def _shown(value: object) -> str:
    """Never what is inside a list or a table, which may be a secret."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a table"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return "a huge number" if _is_huge(value) else repr(value) if isinstance(value, str) else str(value)


def _is_huge(value: object) -> bool:
    return isinstance(value, int) and value.bit_length() > 1000
