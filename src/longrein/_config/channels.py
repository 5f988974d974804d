"""The channels. Each is on if config.toml has a table of its name, and is imported only then."""

import dataclasses
from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from longrein._config.schema import ConfigReader, Table


class ChannelEntry(NamedTuple):
    table: str
    """Where to find its keys, declared as `schema` says. A field with `repr=False` is a secret.

    It may have a method `settled(reader)`, for the checks that span several keys.
    """
    opener: str
    """Where to find a function of the `Runner`, whose async context is a `Channel` or a `Messenger`."""

    @property
    def keys(self) -> Table:
        return Table(resolve_name(self.table))


CHANNELS = {
    "telegram": ChannelEntry(
        "longrein._config.telegram:Telegram", "longrein._channels.telegram.messenger:open_telegram"
    ),
    "github": ChannelEntry("longrein._config.github:GitHub", "longrein._channels.github.channel:open_github"),
}


def read_channels(reader: ConfigReader, document: Mapping[str, Any]) -> dict[str, Any]:
    tables = {
        name: entry.keys(reader, document[name], name) for name, entry in CHANNELS.items() if name in document
    }
    return {name: read.settled(reader) if hasattr(read, "settled") else read for name, read in tables.items()}


def secrets_of(table: Any) -> Iterator[str]:
    return (
        value for key in dataclasses.fields(table) if not key.repr and (value := getattr(table, key.name))
    )
