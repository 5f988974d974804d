"""Dataclasses to and from JSON values."""

import binascii
import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

_T = TypeVar("_T")
_hints = functools.cache(get_type_hints)


def to_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, bytes):
        return binascii.b2a_base64(value, newline=False).decode()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def from_json(kind: type[_T], value: object) -> _T:
    """Rebuild what `to_json` wrote. A field added since then takes its default."""
    return cast(_T, _load(kind, value))


def _load(kind: Any, value: Any) -> Any:
    origin = get_origin(kind)
    if value is None:
        return None
    if origin in (Union, UnionType):
        return _load(next(option for option in get_args(kind) if option is not NoneType), value)
    if origin in (list, tuple):
        return origin(_load(get_args(kind)[0], item) for item in value)
    if kind is bytes or kind is Path:
        return binascii.a2b_base64(value) if kind is bytes else Path(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = _hints(kind)
        return kind(**{name: _load(hints[name], item) for name, item in value.items() if name in hints})
    return value
