"""The tables of chat.db. A released migration is never edited.

The JSON columns are part of the format. A field of `Incoming` or `Outgoing`, a button's action and its
details, and the name of a choice may be added; to rename, retype or remove one takes a migration.
"""

_TABLES = (
    # A row outlives its `incoming` or `outgoing`, so that its key is recognised if it comes again.
    """CREATE TABLE inbox (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        conversation TEXT NOT NULL,
        stage TEXT NOT NULL DEFAULT 'new',
        incoming TEXT,
        targets TEXT,
        at REAL NOT NULL
    )""",
    "CREATE INDEX inbox_waiting ON inbox (conversation, number) WHERE incoming IS NOT NULL",
    """CREATE TABLE outbox (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        chat INTEGER NOT NULL,
        outgoing TEXT,
        message_id INTEGER,
        at REAL NOT NULL
    )""",
    "CREATE INDEX outbox_waiting ON outbox (chat, number) WHERE outgoing IS NOT NULL",
    """CREATE TABLE buttons (
        token TEXT PRIMARY KEY,
        chat INTEGER NOT NULL,
        topic INTEGER,
        family TEXT,
        action TEXT NOT NULL,
        details TEXT NOT NULL,
        used_by TEXT,
        at REAL NOT NULL
    )""",
    "CREATE INDEX buttons_by_family ON buttons (family)",
    "CREATE TABLE statuses (task TEXT PRIMARY KEY, message_id INTEGER NOT NULL)",
    """CREATE TABLE choices (
        name TEXT NOT NULL,
        conversation TEXT NOT NULL,
        project TEXT NOT NULL,
        agent TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (name, conversation, project, agent)
    )""",
)


def _ids_as_text(table: str, column: str, top: str, *fields: str) -> str:
    """For each document that has a place at `top`. A topic of 0 was none."""
    texts = (
        f"'{top}.{field}', CAST(nullif(json_extract({column}, '{top}.{field}'), {none}) AS TEXT)"
        for field, none in {"place.chat": "NULL", "place.topic": 0, **dict.fromkeys(fields, "NULL")}.items()
    )
    changed = f"json_set({column}, '{top}.place.channel', 'telegram', {', '.join(texts)})"
    return f"UPDATE {table} SET {column} = {changed} WHERE json_type({column}, '{top}.place') = 'object'"


def _retyped(table: str, columns: str, values: str = "*") -> tuple[str, ...]:
    return (
        f"CREATE TABLE retyped ({columns})",
        f"INSERT INTO retyped SELECT {values} FROM {table}",
        f"DROP TABLE {table}",
        f"ALTER TABLE retyped RENAME TO {table}",
    )


# Ids become text, which an INTEGER column would change. A `chat` or `conversation` is a place's key.
_ANY_CHANNEL = (
    _ids_as_text("inbox", "incoming", "$", "sender", "message_id", "replies_to"),
    _ids_as_text("buttons", "details", "$.message", "sender", "message_id", "replies_to"),
    _ids_as_text("outbox", "outgoing", "$", "reply_to", "deletes"),
    *_retyped(
        "outbox",
        "number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, chat TEXT NOT NULL, outgoing TEXT, "
        "message_id TEXT, at REAL NOT NULL",
    ),
    "CREATE INDEX outbox_waiting ON outbox (chat, number) WHERE outgoing IS NOT NULL",
    *_retyped(
        "buttons",
        "token TEXT PRIMARY KEY, conversation TEXT NOT NULL, family TEXT, action TEXT NOT NULL, "
        "details TEXT NOT NULL, used_by TEXT, at REAL NOT NULL",
        "token, chat || coalesce('/' || nullif(topic, 0), ''), family, action, details, used_by, at",
    ),
    "CREATE INDEX buttons_by_family ON buttons (family)",
    *_retyped("statuses", "task TEXT PRIMARY KEY, message_id TEXT NOT NULL"),
)

MIGRATIONS = (_TABLES, _ANY_CHANNEL)
