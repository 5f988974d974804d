"""Items' ids as people read and type them."""

import re

from longrein._core.errors import UsageError
from longrein._core.text import well_formed
from longrein.memory._store.database import MemoryStore

_HASH_SHOWN = 12
_MATCHES_NAMED = 3


def shortened(item_id: str) -> str:
    """With a commit's hash cut to a length that is unique in the largest repositories."""
    return re.sub(rf"^(git:[0-9a-f]{{{_HASH_SHOWN}}})[0-9a-f]+$", r"\1", item_id)


def find(store: MemoryStore, typed: str) -> int:
    """The key of the one item that is meant. Its source and its end may be left out."""
    sources, text = list(store.counts()), well_formed(typed)
    source, colon, start = text.partition(":")
    if colon and source in sources:
        sources = [source]
    else:
        start = text
    query = "SELECT key, source, id FROM items WHERE source = ? AND id >= ? AND id < ? ORDER BY id LIMIT 2"
    rows = [row for one in sources for row in store.rows(query, one, start, start + "\U0010ffff") if start]
    rows = [row for row in rows if row[2] == start] or rows
    if len(rows) == 1:
        return int(rows[0][0])
    if rows:
        some = ", ".join(shortened(f"{source}:{item}") for _, source, item in rows[:_MATCHES_NAMED])
        raise UsageError(
            f"Several items match {typed!r}, such as {some}.", "Give more of the id.", code="unknown-item"
        )
    raise UsageError(
        f"No item has the id {typed!r}.", "`longrein memory search` shows the ids.", code="unknown-item"
    )


def is_certain(typed: str, item_id: str) -> bool:
    """Whether it can mean no other item. The start of a name may be the whole name of one that has gone."""
    source, _, item = item_id.partition(":")
    is_short_hash = source == "git" and re.fullmatch(r"(?:git:)?[0-9a-f]{7,}", typed)
    return typed in (item_id, item) or bool(is_short_hash)
