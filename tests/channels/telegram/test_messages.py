"""What becomes of a message, in the shapes and at the moments that Telegram can deliver one."""

from rig.daemon import USER
from rig.telegram import RefusalError, buttons


def titles(chat):
    """Of the conversation's tasks, oldest first."""
    rows = chat.ask("/tasks", " completed ")["text"].splitlines()
    return [row.split(maxsplit=2)[2] for row in reversed(rows)]


def test_messages_in_quick_succession_are_a_turn_each(chat):
    sent = [chat.send(f"-message {number}")["message_id"] for number in range(10)]
    answers = [chat.hear("-message") for _ in sent]
    assert [answer["reply_to_message"]["message_id"] for answer in answers] == sent
    assert [answer["text"].count("-message") for answer in answers] == [1] * 10


def test_a_paste_that_the_app_cut_is_one_turn(chat):
    paste = "".join(f"word{number:04} " for number in range(600)) + "end"
    with chat.telegram.at_once():
        chat.send(paste)
    parts = [chat.hear("word0000"), chat.hear("word0599")]
    assert paste in " ".join(part["text"] for part in parts)

    with chat.telegram.at_once():  # As Telegram Desktop cuts: at a line's end, and maybe half-way.
        chat.send("Early" + " cut" * 550)
        chat.send("/tmp is full" + "!" * 1950)
    chat.hear("/tmp is full")
    assert [title[:8] for title in titles(chat)] == ["word0000", "Early cu"]


def test_what_follows_a_long_message_is_not_always_its_end(chat):
    with chat.telegram.at_once():
        for text in ("x" * 4096, "/model", "y" * 3000, "Another task"):
            chat.send(text)
    chat.hear("Choose with /model")
    assert chat.hear("Another task")["reply_to_message"]["text"] == "Another task"
    assert [title[:7] for title in titles(chat)] == ["xxxxxxx", "yyyyyyy", "Another"]


def test_a_message_is_answered_where_it_was_sent(chat, new_chat):
    topic, unused = (new_chat(chat_id=chat.id, thread_id=number) for number in (11, 12))
    assert topic.ask("in a topic", "in a topic")["message_thread_id"] == 11
    general = chat.ask("in General", "in General")
    chained = chat.ask("a reply there", "a reply there", reply_to=general)
    assert "in General" in chained["text"]
    assert not {"is_topic_message"} & {*general, *chained}
    assert "1 message," in topic.ask("/status", "Session")["text"]
    unused.ask("/status", "No session yet")


def test_an_answer_arrives_whole_in_messages_that_telegram_accepts(chat):
    linked = chat.ask("See [it](http://localhost:3000) in [a](src/a.py)", "localhost")
    assert "it (http://localhost:3000) in a (src/a.py)" in linked["text"]
    blocks = [f"def f{number}():\n" + "    go('😀')\n" * 120 + "    return" for number in range(8)]
    with chat.telegram.at_once():
        chat.send("".join(f"## Part\n```py\n{block}\n```\n" for block in blocks) + "Fin")
    chat.hear("Fin")
    parts = [reply for reply in chat.replies if "def f" in reply["text"]]
    assert [block for block in blocks if not any(block in part["text"] for part in parts)] == []
    assert sum(entity["type"] == "pre" for part in parts for entity in part["entities"]) == 8
    chat.ask("\a", "empty answer")
    assert [call for call in chat.calls("sendMessage", "editMessageText") if call["status"] == 400] == []


def test_only_an_edit_that_changes_the_text_gets_a_reply(chat):
    message = chat.send("/sessions")
    chat.telegram.push("edited_message", message)  # As after a reaction to it.
    chat.telegram.push("edited_message", {**message, "text": "Changed"})
    chat.ask("/tasks", "No tasks here yet")
    assert sum("An edit does not reach the agent" in reply["text"] for reply in chat.replies) == 1


def test_a_button_acts_in_its_topic_even_if_its_message_is_inaccessible(chat, new_chat, shared_daemon):
    topic = new_chat(chat_id=chat.id, thread_id=5)
    offer = topic.ask("/projects", "1. app")
    shared_daemon.press(
        {"date": 0, **{key: offer[key] for key in ("chat", "message_id", "reply_markup")}}, "b"
    )
    assert topic.hear("Now: b")["message_thread_id"] == 5
    chat.ask("/model", "app · Echo")


def test_a_slow_command_stays_in_the_project_that_it_was_sent_to(chat):
    with chat.telegram.at_once():
        chat.send("/run where")
        chat.send("/project a")
    assert chat.hear("exit code 0")["text"].endswith("/app")


def test_a_message_that_is_handled_again_acts_only_on_what_it_first_did(new_chat, shared_daemon):
    daemon = shared_daemon
    chats = {"allow": new_chat("a"), "/cancel": new_chat("b"), "/clear": new_chat("c")}
    for chat in chats.values():
        chat.send("first unclear")
        chat.send("second unclear")
    for chat in chats.values():
        chat.hear("wants to")
        chat.ask("/status", "Queued: 1 message")
    with daemon.database("chat.db") as database:  # They take effect, but are never noted as handled.
        database.execute(
            "CREATE TRIGGER cut BEFORE UPDATE OF incoming ON inbox BEGIN SELECT RAISE(FAIL, 'cut'); END"
        )
        try:
            for text, chat in chats.items():
                chat.send(text)
            for text, chat in chats.items():
                chat.hear("allow_once" if text == "allow" else "Stopped")
                chat.hear("wants to")
            daemon.wait_until_confirmed()
        finally:
            daemon.kill()
            database.execute("DROP TRIGGER cut")
            daemon.start()

    for chat in chats.values():
        daemon.press(chat.hear("wants to"), "Allow")
    for chat in chats.values():
        assert chat.hear("allow_once")["reply_to_message"]["text"] == "second unclear"
        assert titles(chat) == ["first unclear", "second unclear"]


def test_update_ids_may_start_again_while_the_bot_cannot_be_reached(chat):
    telegram = chat.telegram

    def stale(params):
        return int(params.get("offset", 0)) > 10**9

    with telegram.at_once():
        telegram.restart_update_ids(10**9)
        telegram.fail("getUpdates", "drop", when=stale)
        chat.send("/sessions")
    telegram.wait_for(
        lambda: any(call.get("status") == "drop" and stale(call["params"]) for call in telegram.calls)
    )
    with telegram.at_once():
        telegram.restart_update_ids(10**6)
        chat.send("/tasks")
    chat.hear("No tasks here yet")


def test_a_download_waits_for_as_long_as_telegram_asks(chat):
    chat.telegram.fail("getFile", 429, retry_after=1)
    chat.telegram.send_document(USER, "notes.txt", b"What the file says", **chat.where)
    chat.hear("What the file says")
    assert [call["status"] for call in chat.telegram.calls if call["method"] == "getFile"] == [429, 200]

    chat.telegram.fail("getFile", RefusalError("Too Many Requests", 429, retry_after=3600))
    chat.telegram.send_document(USER, "notes.txt", b"More", **chat.where)
    chat.hear("could not be downloaded")
    assert len([call for call in chat.telegram.calls if call["method"] == "getFile"]) == 3


def test_a_group_that_became_a_supergroup_gets_its_answers_and_keeps_its_messages(new_chat, shared_daemon):
    old, new = new_chat("a"), new_chat()
    request = old.ask("unclear", "wants to")
    moved = RefusalError("group chat was upgraded to a supergroup chat", migrate_to_chat_id=new.id)
    old.telegram.fail("*", moved, times=10**6, when=old.is_for)
    shared_daemon.press(request, "Deny")
    new.hear("reject_once")
    shared_daemon.wait_until_confirmed()
    # There, the old group's message ids are those of other messages.
    assert new.calls("editMessageText", "deleteMessage") == []
    assert not any("reply_parameters" in call["params"] for call in new.calls("sendMessage"))
    assert f"Group {old.id} is now {new.id}" in shared_daemon.log


def test_a_status_that_arrived_unconfirmed_goes_when_its_button_is_pressed(chat, shared_daemon):
    chat.telegram.fail("sendMessage", "drop_after", when=lambda p: chat.is_for(p) and "⏳" in p["text"])
    stray = chat.ask("long 987 slowly", "⏳")
    shared_daemon.press(stray, "Stop")
    chat.hear("Stopped")
    shared_daemon.wait_for(lambda: not any(map(buttons, chat.replies)))
