"""How the keys of config.toml are declared, and the one reader of those declarations.

A table is a dataclass, and each `Annotated` field is a key, with its description and its default. The
manual's list is written from these.

    warm_sessions: Annotated[int, "Idle agents that are kept running.", whole(least=0)] = 4

The kind, here `whole`, checks what was written and makes the value. A plain type needs none.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from longrein._core.settings_reader import SettingsReader


class ConfigReader(SettingsReader):
    def __init__(self, file: Path, env: Mapping[str, str]) -> None:
        super().__init__(file)
        self.env = env
        self.folder = file.parent
        """Where relative paths start."""
        self.remarks: list[str] = []
        """What deserves a warning."""

    def spelled(self, key: str) -> str:
        """The key as this file writes it."""
        return key


Kind = Callable[[ConfigReader, object, str], Any]
"""Is given what was written, or "" for a missing key that has no default. None stands for the default."""


def text(reader: ConfigReader, value: object, key: str) -> str | None:
    if isinstance(value, bool):  # `secret = false` must not become a secret that anyone can guess.
        reader.fail(f"{key} is {str(value).lower()}.", "Write text in quotes, or leave it out.")
    return reader.text(value, key).strip() or None


def whole(*, least: int) -> Kind:
    def read(reader: ConfigReader, value: object, key: str) -> int:
        if not (number := reader.number(value, key, least=least)).is_integer():
            reader.fail(f"{key} is {number}.", "Write a whole number.")
        return int(number)

    return read


_PLAIN: Mapping[object, Kind] = {
    bool: ConfigReader.flag,
    int: whole(least=1),
    **dict.fromkeys((float, float | None), lambda reader, value, key: reader.number(value, key, least=1e-6)),
    **dict.fromkeys((str, str | None), text),
    **dict.fromkeys((tuple[str, ...], tuple[str, ...] | None), ConfigReader.strings),
}


class Table:
    """The kind of a table whose keys are a dataclass's."""

    def __init__(self, shape: Any) -> None:
        self._shape = shape
        self.keys = {f.name: Key(f) for f in dataclasses.fields(shape) if get_origin(f.type) is Annotated}

    def __call__(self, reader: ConfigReader, value: object, key: str, **given: object) -> Any:
        reader.check_keys(entry := reader.table(value, key), f"{key}.", tuple(self.keys))
        return self._shape(**given | self.values(reader, entry, f"{key}."))

    def values(
        self, reader: ConfigReader, entry: Mapping[str, Any], prefix: str = "", *, base: object = None
    ) -> dict[str, Any]:
        """Of the keys that are set. What an inner table leaves out comes from its like in `base`."""
        found = {}
        for name, key in self.keys.items():
            if name in entry or key.is_required:
                given = (
                    vars(getattr(base, name))
                    if isinstance(key.kind, Table) and getattr(base, name, None)
                    else {}
                )
                found[name] = key.kind(reader, entry.get(name, ""), reader.spelled(prefix + name), **given)
                if found[name] is None and key.is_required:
                    reader.fail(f"{prefix}{name} is missing.", f"Set it: {key.description}")
        return {name: value for name, value in found.items() if value is not None}

    def described(self, prefix: str = "") -> Iterator[tuple[str, "Key"]]:
        """Each key, with its whole name."""
        for name, key in self.keys.items():
            kind, name = (key.kind.each, f"{name}.NAME") if isinstance(key.kind, ByName) else (key.kind, name)
            if isinstance(kind, Table):
                yield from kind.described(f"{prefix}{name}.")
            else:
                yield prefix + name, key


class ByName:
    """The kind of a table whose keys the user chooses. An inner table gets its key as `name`."""

    def __init__(self, each: Kind) -> None:
        self.each = each

    def __call__(self, reader: ConfigReader, value: object, key: str) -> dict[str, Any]:
        found = {}
        for name, item in reader.table(value, key).items():
            given = {"name": name} if isinstance(self.each, Table) else {}
            found[name] = self.each(reader, item, f"{key}.{name}", **given)
        return {name: value for name, value in found.items() if value is not None}


class Key:
    def __init__(self, field: dataclasses.Field[Any]) -> None:
        hint, *notes = get_args(field.type)
        self.description: str = notes[0] if isinstance(notes[0], str) else ""
        self.kind: Kind = notes[-1] if callable(notes[-1]) else _PLAIN[hint]
        self.default = None if field.default is dataclasses.MISSING else field.default
        self.is_required = field.default is field.default_factory is dataclasses.MISSING
