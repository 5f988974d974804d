-- A chat.db as the first release wrote it, with work left in it. Every later version must read it: never edit it.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE inbox (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, conversation TEXT NOT NULL,
    stage TEXT NOT NULL DEFAULT 'new', incoming TEXT, targets TEXT, at REAL NOT NULL
);
CREATE INDEX inbox_waiting ON inbox (conversation, number) WHERE incoming IS NOT NULL;
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, chat INTEGER NOT NULL, outgoing TEXT,
    message_id INTEGER, at REAL NOT NULL
);
CREATE INDEX outbox_waiting ON outbox (chat, number) WHERE outgoing IS NOT NULL;
CREATE TABLE buttons (
    token TEXT PRIMARY KEY, chat INTEGER NOT NULL, topic INTEGER, family TEXT, action TEXT NOT NULL,
    details TEXT NOT NULL, used_by TEXT, at REAL NOT NULL
);
CREATE INDEX buttons_by_family ON buttons (family);
CREATE TABLE statuses (task TEXT PRIMARY KEY, message_id INTEGER NOT NULL);
CREATE TABLE choices (
    name TEXT NOT NULL, conversation TEXT NOT NULL, project TEXT NOT NULL, agent TEXT NOT NULL,
    value TEXT NOT NULL, PRIMARY KEY (name, conversation, project, agent)
);

INSERT INTO inbox VALUES
    (1, 'k1', '7', 'begun', '{"kind": "message", "key": "k1", "place": {"chat": 7, "topic": null}, "sender": 7,
        "message_id": 1, "sent_at": 1798000000, "text": "/verify", "command": "verify", "uploads": [], "album": null,
        "room_left": null, "forwarded": false, "replies_to": null, "quoted": "", "press_id": null}', NULL, 1798000000),
    (2, 'k2', '7', 'new', '{"kind": "message", "key": "k2", "place": {"chat": 7, "topic": null}, "sender": 7,
        "message_id": 2, "sent_at": 1798000000, "text": "/model", "command": "model", "uploads": [], "album": null,
        "room_left": null, "forwarded": false, "replies_to": null, "quoted": "", "press_id": null}', NULL, 1798000000),
    (3, 'k3', '7', 'new', '{"kind": "message", "key": "k3", "place": {"chat": 7, "topic": null}, "sender": 7,
        "message_id": 3, "sent_at": 1798000000, "text": "/model default", "command": "model", "uploads": [],
        "album": null, "room_left": null, "forwarded": false, "replies_to": null, "quoted": "", "press_id": null}',
        NULL, 1798000000),
    (4, 'k4', '7', 'whole', '{"kind": "message", "key": "k4", "place": {"chat": 7, "topic": null}, "sender": 7,
        "message_id": 4, "sent_at": 1798000000, "text": "Stored on arrival", "command": null, "uploads": [],
        "album": "9", "room_left": null, "forwarded": false, "replies_to": null, "quoted": "", "press_id": null}',
        NULL, 1798000000);
INSERT INTO outbox VALUES
    (1, 'report 0123456789ab', 7, '{"place": {"chat": 7, "topic": null}, "text": {"text": "Stored for sending",
        "spans": [{"style": "bold", "start": 0, "end": 6, "detail": ""}]},
        "keyboard": [[{"label": "Stop", "token": "t1"}]], "reply_to": 1, "file_name": null, "content": "",
        "replaces": null, "deletes": null}', NULL, 1798000000);
INSERT INTO buttons VALUES ('t1', 7, NULL, 'f1', 'stop', '{"task": "0123456789ab"}', NULL, 1798000000);
INSERT INTO choices VALUES ('model', '7', 'app', 'small', 'stored-model');
