"""The one mask for all that is made for sharing: a pull request, a page, Markdown and JUnit XML.

Mask a thing before it is escaped or cut. What others did to it before is why pieces of a secret count too.
"""

import base64
import dataclasses
import functools
import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeVar, cast, get_args, get_origin
from urllib.parse import quote, unquote

from longrein._core.secrets.redaction import REDACTED, secret_spans
from longrein._core.text import printable

_T = TypeVar("_T")

_SHORTEST = 6
_PIECE = 8
_PIECE_OF_WORDS = 12  # A shorter one, such as "insecure", is ordinary text too.
_WORDS = re.compile(r"[\W_]*[A-Z]?[a-z\W_]*|[A-Z\W_]*", re.ASCII)
_SECRET_NAME = re.compile(
    r"(?:KEYS?|TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)|CREDENTIALS?|_PWD|(?:CUSTOM|OTLP)_HEADERS)(?![A-Z])"
    r"|(?<![A-Z])(?:AUTH|AUTHORIZATION|COOKIE|PASS|PAT|PW)(?![A-Z])"
)
_ABOUT_A_SECRET = re.compile(r"_(?:DIR|FILE|METHOD|MODE|NAME|PATH|SOCK|TYPE|USER)$|^GIT_CONFIG_KEY")
_PASSWORD_IN_A_URL = re.compile(r"://[^\s:/@]*:([^\s/]+)@")


def masked(value: _T) -> _T:
    return Mask(about=value).over(value)


class Mask:
    """Hides what has a secret's shape, and the secrets that it knows, in any spelling and in pieces.

    It knows `secrets`, those of the environment, and those that their shape gives away anywhere in `about`.
    """

    def __init__(self, *, about: object = None, secrets: Iterable[str] = ()) -> None:
        known = {*secrets, *_in_the_environment()}

        def learn(text: str) -> str:
            known.update(_recognised(printable(text)))
            return text

        _map_texts(learn, about)
        self._whole = {form for secret in known if _can_be_told(secret) for form in _spellings(secret)}
        self._pieces = {form[at : at + _PIECE] for form in self._whole for at in _places(form, _PIECE)}
        self._short_sizes = {len(form) for form in self._whole if len(form) < _PIECE_OF_WORDS}

    def over(self, value: _T) -> _T:
        """A text, or dataclasses and tuples of texts. Colours go first, since they can split a secret."""
        return cast(_T, _map_texts(functools.cache(lambda text: self.verbatim(printable(text))), value))

    def verbatim(self, text: str) -> str:
        """Nothing else changes, and each line stays a line."""
        parts, done = [], 0
        for start, end in _merged([*secret_spans(text), *self._known_spans(text)]):
            parts += [text[done:start], re.sub(r"[^\r\n]+", REDACTED, text[start:end])]
            done = end
        return "".join(parts) + text[done:]

    def _known_spans(self, text: str) -> Iterator[tuple[int, int]]:
        for size in self._short_sizes:
            yield from _where(text, size, self._whole)
        runs = _merged(_where(text, _PIECE, self._pieces)) if self._pieces else ()
        for start, end in runs:
            if end - start >= _PIECE_OF_WORDS or not _WORDS.fullmatch(text[start:end]):
                yield start, end


def _in_the_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        if value.startswith("/") and os.access(value.partition(os.pathsep)[0], os.F_OK):
            continue  # A path, and not base64.
        passwords = _PASSWORD_IN_A_URL.findall(value)
        yield from (*passwords, *map(unquote, passwords), *_recognised(value))
        if _SECRET_NAME.search(name.upper()) and not _ABOUT_A_SECRET.search(name.upper()) and not passwords:
            yield value.strip()


def _recognised(text: str) -> Iterator[str]:
    """Only with a digit: a shape can mislead, and a name from the code would then be hidden everywhere."""
    found = (text[start:end].strip("\"'`\\,;.)") for start, end in secret_spans(text))
    return (secret for secret in found if re.search("[0-9]", secret) and re.search("[A-Za-z]", secret))


def _can_be_told(secret: str) -> bool:
    """From ordinary text, unlike `true`, `secret` or `100000`."""
    is_ordinary = secret.isdigit() or _WORDS.fullmatch(secret)
    return len(secret) >= (_PIECE if is_ordinary else _SHORTEST)


def _spellings(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    escaped = (json.dumps(secret)[1:-1], repr(secret)[1:-1], repr(data)[2:-1], html.escape(secret))
    # Base64 has three spellings, by where the secret starts in what was encoded.
    encoded = (base64.b64encode(data[skipped:]).decode().rstrip("=") for skipped in range(3))
    return {secret, printable(secret), quote(data, safe=""), *escaped, *encoded} - {""}


def _places(text: str, size: int) -> range:
    return range(len(text) - size + 1)


def _where(text: str, size: int, wanted: set[str]) -> Iterator[tuple[int, int]]:
    """One pass, however many are wanted."""
    return ((at, at + size) for at in _places(text, size) if text[at : at + size] in wanted)


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _map_texts(change: Callable[[str], str], value: Any) -> Any:
    """Our own fixed words, such as a verdict, are left alone whatever a variable holds."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple | list):
        return type(value)(_map_texts(change, item) for item in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value) if not _is_fixed(field.type)]
        return dataclasses.replace(
            value, **{name: _map_texts(change, getattr(value, name)) for name in names}
        )
    return value


def _is_fixed(kind: object) -> bool:
    return get_origin(kind) is Literal or any(map(_is_fixed, get_args(kind)))
