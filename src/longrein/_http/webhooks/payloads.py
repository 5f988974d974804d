"""Reading JSON that anyone may have sent."""

import json
from collections.abc import Sequence
from typing import Any

from longrein._core.text import one_line

_DEEPEST = 64


class RequestError(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def parse(body: bytes) -> object:
    too_deep = RequestError(400, f"The JSON is nested more than {_DEEPEST} deep.")
    try:
        document = json.loads(body)
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise RequestError(400, "The body is not valid JSON.") from None
    level = [document]
    for _ in range(_DEEPEST + 1):
        level = [
            inner
            for item in level
            if isinstance(item, dict | list)
            for inner in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise too_deep
    return document


class Fields:
    """An object's fields, by dotted path. What is absent or null is empty; a wrong type is refused."""

    def __init__(self, value: object, name: str = "") -> None:
        if not isinstance(value, dict):
            raise RequestError(400, f"{name or 'The body'} must be a JSON object.")
        self._value = value
        self._prefix = name and f"{name}."

    def text(self, path: str) -> str:
        return self._get(path, (str,), "a string") or ""

    def line(self, path: str, limit: int = 300) -> str:
        return one_line(self.text(path), limit)

    def number(self, path: str) -> str:
        """Also one that is written out, as in "2m 5s"."""
        value = self._get(path, (int, float, str), "a number or a string")
        return "" if value is None else one_line(str(value), 40)

    def flag(self, path: str) -> bool:
        return bool(self._get(path, (bool,), "true or false"))

    def each(self, path: str) -> list["Fields"]:
        items = self._get(path, (list,), "a list") or ()
        return [Fields(item, f"{self._prefix}{path}[{index}]") for index, item in enumerate(items)]

    def require(self, *paths: str) -> None:
        if missing := [path for path in paths if not self.text(path).strip()]:
            raise RequestError(400, f"Missing: {', '.join(missing)}.")

    def choice(self, path: str, choices: Sequence[str]) -> str:
        """The first is the default."""
        if (value := self.text(path) or choices[0]) not in choices:
            raise RequestError(400, f"{path} must be one of: {', '.join(choices)}.")
        return value

    def _get(self, path: str, types: tuple[type, ...], wanted: str) -> Any:
        name, _, rest = path.partition(".")
        if (value := self._value.get(name)) is None:
            return None
        if rest:
            return Fields(value, self._prefix + name)._get(rest, types, wanted)
        if type(value) not in types:
            raise RequestError(400, f"{self._prefix}{name} must be {wanted}.")
        return value
