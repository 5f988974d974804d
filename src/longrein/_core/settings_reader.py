"""Reading a TOML file that a person wrote. Each error names the file, the key and the remedy."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from longrein._core.errors import UsageError
from longrein._core.text import decode

_LIMIT = 1024 * 1024


class SettingsReader:
    def __init__(self, file: object, *, spelling: Callable[[str], str] = str) -> None:
        """`spelling` rewrites each error, for a file whose keys have other names."""
        self._file = file
        self._spelling = spelling

    def parse(self, data: bytes) -> dict[str, Any]:
        import tomllib

        self.check_size(data)
        try:
            return tomllib.loads(decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a"))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            self.fail(f"{error}.", "Correct it; strings need plain quotes.")

    def check_size(self, data: bytes) -> None:
        if len(data) > _LIMIT:
            self.fail("it is over 1 MB.", "Is it the right file?")

    def number(self, value: object, key: str, *, least: float) -> float:
        """Also one that was put in quotes."""
        if not (re.fullmatch(r" *[0-9]{1,15}(\.[0-9]+)? *", str(value)) and float(str(value)) >= least):
            self.fail(
                f"{key} is {value!r}.", f"Write a number {'above 0' if 0 < least < 1 else f'from {least:g}'}."
            )
        return float(str(value))

    def flag(self, value: object, key: str) -> bool:
        if not isinstance(value, bool):
            self.fail(f"{key} is {value!r}.", "Write true or false, without quotes.")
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
        if not isinstance(value, str | int):
            self.fail(f"{key} holds {value!r}, which is not text.", "Put it in quotes.")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def check_keys(self, entry: Mapping[str, object], prefix: str, known: tuple[str, ...]) -> None:
        for key in entry.keys() - known:
            from difflib import get_close_matches

            close = get_close_matches(key.lower(), known, n=1)
            self.fail(
                f"{prefix}{key} is not a setting.",
                f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}.",
            )

    def fail(self, cause: str, remedy: str) -> NoReturn:
        raise UsageError(f"{self._file}: {self._spelling(cause)}", self._spelling(remedy), code="config")
