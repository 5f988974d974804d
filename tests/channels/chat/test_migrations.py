"""A chat.db of the first release, whose ids were Telegram's integers, opens whole and carries on."""

import hashlib
import json
import time
from pathlib import Path

import pytest

from longrein._channels.chat.store import ChatStore
from rig.daemon import ECHO, USER

FIRST_RELEASE = Path(__file__).parents[2] / "service/chat-v1.sql"
GROUP, TOPIC = -1001234567890123, 3
PLACE, CONVERSATION = {"chat": GROUP, "topic": TOPIC}, f"{GROUP}/{TOPIC}"
ODD = 'a "quoted" \\ é 😀 \x00 end'


def incoming(key, text, **more):
    fields = {"kind": "message", "key": key, "place": PLACE, "sender": USER, "message_id": 9, "text": text}
    return fields | {"replies_to": None} | more


def outgoing(text="", **more):
    return json.dumps({"place": PLACE, "text": {"text": text, "spans": []}, "reply_to": None, **more})


@pytest.fixture
def old(daemon, home):
    """Adds rows to the release's tables, which are empty."""
    (home / ".longrein").mkdir(mode=0o700)
    with daemon.database("chat.db") as database:
        database.executescript(FIRST_RELEASE.read_text().partition("INSERT")[0])

    def insert(table, *rows):
        with daemon.database("chat.db") as database:
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    return insert


def test_only_the_ids_change(old, home):
    message = incoming("k", ODD, replies_to=8, uploads=[{"id": "12", "name": "a", "size": 5}])
    old(
        "inbox",
        (4, "k", CONVERSATION, "whole", json.dumps(message), '["t"]', 1),
        (5, "j", "7", "new", None, None, 2),
    )
    old("outbox", (6, "sent", GROUP, None, 41, 3), (7, "gone", GROUP, outgoing(ODD, deletes=40), None, 4))
    old("buttons", ("t", USER, None, "f", "stop", '{"task": "0012"}', "press", 5))
    old("statuses", ("0012", 42))

    store = ChatStore(home / ".longrein")
    inbox, outbox, buttons, statuses = (
        [
            [json.loads(value) if str(value).startswith("{") else value for value in row]
            for row in store.rows(query)
        ]
        for query in (f"SELECT * FROM {table}" for table in ("inbox", "outbox", "buttons", "statuses"))
    )
    store.close()

    place = {"channel": "telegram", "chat": str(GROUP), "topic": "3"}
    message |= {"place": place, "sender": "7", "message_id": "9", "replies_to": "8"}
    assert inbox == [
        [4, "k", CONVERSATION, "whole", message, '["t"]', 1],
        [5, "j", "7", "new", None, None, 2],
    ]
    deletion = json.loads(outgoing(ODD, place=place, deletes="40"))
    assert outbox == [[6, "sent", str(GROUP), None, "41", 3], [7, "gone", str(GROUP), deletion, None, 4]]
    assert buttons == [["t", "7", "f", "stop", {"task": "0012"}, "press", 5]]
    assert statuses == [["0012", "42"]]


def test_what_waited_is_done_once_in_its_own_project_and_session(old, daemon, telegram, repo, make_repo):
    where, now = {"chat_id": GROUP, "thread_id": TOPIC}, time.time()
    asked = telegram.send_text(USER, "Asked before", **where)
    telegram.pending.clear()
    sent = {"chat_id": GROUP, "message_thread_id": TOPIC}
    request, status = (
        telegram.call(telegram.token, "sendMessage", {**sent, "text": text})[1]["result"]["message_id"]
        for text in ("Open request", "Old status")
    )
    old(
        "inbox",
        (1, "waits", CONVERSATION, "new", json.dumps(incoming("waits", "It waited")), None, now),
        (2, "told", CONVERSATION, "new", json.dumps(incoming("told", "/help", command="help")), None, now),
    )
    keyboard = [[{"label": "app", "token": "t1"}]]
    old(
        "outbox",
        (1, "reply told 1", GROUP, None, 30, now),
        (2, "ask 1", GROUP, None, request, now),
        (3, "ask 1 closed", GROUP, outgoing("Closed request", replaces="ask 1"), None, now),
        (4, f"delete {GROUP} {status}", GROUP, outgoing(deletes=status), None, now),
        (
            5,
            "reply held 1",
            GROUP,
            outgoing("Which?", keyboard=keyboard, reply_to=asked["message_id"]),
            None,
            now,
        ),
    )
    held = {"project": "app", "message": incoming("held", "It was held", message_id=asked["message_id"])}
    old("buttons", ("t1", GROUP, TOPIC, "f1", "run-in", json.dumps(held), None, now))
    old(
        "choices",
        ("project", CONVERSATION, "", "", "site"),
        ("cleared-by", CONVERSATION, "site", "Echo", "c"),
    )

    site = make_repo({"README.md": "# Site\n"}, "site")
    more = f'[projects.site]\npath = "{site}"\nagent = "Echo"\nmemory = false\n{ECHO}'
    daemon.configure(repo, agent="Echo", memory=False, more=more).start()
    offer = daemon.hear("Which?")
    assert daemon.hear("It waited")["message_thread_id"] == TOPIC
    daemon.press(offer, "app")
    answer = daemon.hear("It was held")

    assert [one["reply_to_message"]["text"] for one in (offer, answer)] == ["Asked before"] * 2
    assert (daemon.texts()[:2], len(daemon.texts())) == (["Closed request", "Which?"], 4)
    with daemon.database("queue.db") as database:
        jobs = database.execute("SELECT id, conversation, session_key FROM longrein_tasks ORDER BY number")
        assert jobs.fetchall() == [
            (hashlib.sha256(key).hexdigest()[:12], CONVERSATION, json.dumps([CONVERSATION, *session]))
            for key, session in (
                (b"waits", ("site", str(site), "Echo", "c")),
                (b"held", ("app", str(repo), "Echo", None)),
            )
        ]
