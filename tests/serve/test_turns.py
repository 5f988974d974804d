"""A task from the phone, end to end."""

from rig import repos
from rig.daemon import ECHO, USER
from rig.faces import processes_in


def test_a_task_is_fixed_verified_shown_and_undone(daemon, install_agent, model, repo):
    bot = daemon.configure(repo, agent=install_agent("claude"), access="read-write", fix_rounds=1).start()
    fixed = repos.RIGHT + "# Checked.\n"
    model.script(
        *({"shell": "python -V"}, {"tool": "Read", "args": {"file_path": f"{repo}/calc.py"}}),
        *({"write": f"{repo}/calc.py", "text": repos.WRONG}, {"say": "All **done**."}),
        *({"write": f"{repo}/calc.py", "text": fixed}, {"say": "Mended."}),
    )
    bot.press(bot.ask("Tidy add", "wants to"), "Allow")
    answer = bot.hear("passed")
    assert answer["text"].startswith(
        "All done.\n\nMended.\n\n✅ passed · tests: 2 passed · 1 fix round · calc.py"
    )
    bot.press(answer, "Diff")
    assert "+# Checked." in bot.hear("diff --git")["text"]
    bot.press(answer, "Undo")
    bot.hear("Undone")
    assert (repo / "calc.py").read_text() == repos.RIGHT
    assert bot.acknowledgement(bot.press(answer, "Undo")) == "This button is no longer valid."
    assert "1 message," in bot.ask("/status", "Session")["text"]
    assert "passed Tidy add" in bot.ask("/tasks", "Tidy add")["text"]
    bot.ask("And again", "ok")
    assert "Tidy add" in model.requests[-1].text

    model.script({"shell": "sed -i s/+/-/ calc.py"}, {"say": "All tests pass."})
    bot.press(bot.ask("Break it", "wants to"), "Allow")
    answer = bot.hear("❌ failed")
    assert "test_add" in answer["text"]
    bot.press(answer, "Undo")
    bot.press(bot.hear("Left as they are"), "Undo these too")
    bot.hear("Undone")
    assert (repo / "calc.py").read_text() == repos.RIGHT

    model.script({"write": f"{repo}/notes.md", "text": "A long line of notes.\n" * 300})
    bot.press(bot.ask("Take notes", "skipped · notes.md"), "Diff")
    (sent,) = bot.wait_for(
        lambda: [reply["document"] for reply in bot.telegram.replies if "document" in reply]
    )
    assert bot.telegram.files[sent["file_id"]].count(b"+A long line") == 300
    assert (bot.stop(), processes_in(repo)) == (0, [])


def test_each_message_is_one_turn_and_is_answered_where_it_was_sent(daemon, telegram, repo):
    daemon.configure(repo, agent="Echo", memory=False, more=ECHO).start()

    def said(text, **where):
        telegram.send_text(USER, text, **where)
        return daemon.hear(text)

    sent = [telegram.send_text(USER, f"-message {number}")["message_id"] for number in range(10)]
    answers = [daemon.hear("-message") for _ in sent]
    assert [answer["reply_to_message"]["message_id"] for answer in answers] == sent
    assert [answer["text"].count("-message") for answer in answers] == [1] * 10

    paste = "".join(f"word{number:04} " for number in range(600)) + "end"
    telegram.send_text(USER, paste)
    parts = [daemon.hear("word0000"), daemon.hear("word0599")]
    assert paste in " ".join(part["text"] for part in parts)
    assert "11 messages" in daemon.ask("/status", "Session")["text"]

    assert said("in a topic", chat_id=-5, thread_id=11)["message_thread_id"] == 11
    general = said("in General", chat_id=-5)
    chained = daemon.ask("a reply there", "a reply there", chat_id=-5, reply_to=general)
    assert "in General" in chained["text"]
    assert not {"is_topic_message"} & {*general, *chained}
    assert "1 message," in daemon.ask("/status", "Session", chat_id=-5, thread_id=11)["text"]
    daemon.ask("/status", "No session yet", chat_id=-5, thread_id=12)

    linked = daemon.ask("See [it](http://localhost:3000) in [a](src/a.py)", "localhost", chat_id=-6)
    assert "it (http://localhost:3000) in a (src/a.py)" in linked["text"]
    blocks = [f"def f{number}():\n" + "    go('😀')\n" * 120 + "    return" for number in range(8)]
    telegram.send_text(
        USER, "".join(f"## Part\n```py\n{block}\n```\n" for block in blocks) + "Fin", chat_id=-7
    )
    daemon.hear("Fin")
    parts = [reply for reply in telegram.replies if reply["chat"]["id"] == -7]
    assert [block for block in blocks if not any(block in part["text"] for part in parts)] == []
    assert sum(entity["type"] == "pre" for part in parts for entity in part["entities"]) == 8
    daemon.ask("\a", "empty answer", chat_id=-6)
    assert [call for call in telegram.calls if call.get("status") == 400] == []


def test_there_is_always_a_way_out_of_a_hung_turn(daemon, telegram, install_agent, model, repo):
    more = f"{ECHO}[limits]\nmax_queued = 3"
    daemon.configure(repo, agent=install_agent("claude"), access="full", memory=False, more=more).start()

    def sleepers():
        return [command for command in processes_in(repo) if command == "sleep 987"]

    def hang():
        model.script({"shell": "sleep 987"})
        telegram.send_text(USER, "Hang on")
        daemon.wait_for(sleepers)

    hang()
    status = daemon.hear("⏳")
    assert any(call["method"] == "sendChatAction" for call in telegram.calls)
    telegram.send_text(USER, "Another writer", chat_id=-5)
    assert daemon.hear("⏳")["chat"]["id"] == -5
    daemon.ask("/cancel", "Stopped", chat_id=-5)
    assert sleepers()
    daemon.press(status, "Stop")
    daemon.hear("Stopped")
    assert not sleepers()

    hang()
    telegram.send_text(USER, "Second")
    telegram.send_text(USER, "Third")
    daemon.ask("Fourth", "The queue is full")
    assert "Running: Hang on\nQueued: 2 messages" in daemon.ask("/status", "Running")["text"]
    daemon.ask("/terminal", "still using the session")
    third = daemon.ask("/tasks", "queued Third")["text"].split()[0]
    assert daemon.ask(f"/cancel {third}", "Stopped")["reply_to_message"]["text"] == "Third"
    assert sleepers()
    assert daemon.ask("/cancel", "Stopped")["reply_to_message"]["text"] == "Hang on"
    assert daemon.hear("ok")["reply_to_message"]["text"] == "Second"
    assert not sleepers()
    assert "Hang on" in model.requests[-1].text

    hang()
    daemon.ask("/clear", "Cleared")
    daemon.ask("Afresh", "ok")
    assert not sleepers()
    assert "Hang on" not in model.requests[-1].text
    daemon.wait_for(lambda: not any(reply["text"].startswith("⏳") for reply in telegram.replies))
    daemon.ask("/agent Echo", "Now: app · Echo · full")


def test_a_session_outlives_restarts_until_it_expires(daemon, telegram, install_agent, model, repo):
    def start(**settings):
        daemon.stop()
        daemon.configure(repo, agent="claude", memory=False, verify=False, **settings).start()

    install_agent("claude")
    for numbers in (range(1, 18), range(18, 35), range(35, 51)):
        start()
        for number in numbers:
            telegram.send_text(USER, f"Message {number}.")
        daemon.wait_for(lambda last=numbers[-1]: len(daemon.texts()) == last)
    assert [number for number, text in enumerate(daemon.texts(), 1) if "50 messages" in text] == [50]
    assert "Message 1." in model.requests[-1].text

    start(access="full", allowed_tools=["Read"], more=f"{ECHO}[limits]\nsession_ttl_hours = 0.0001")
    daemon.ask("/status", "No session yet")
    daemon.ask("/agent Echo", "cannot be chosen from here")
    daemon.ask("Later", "had expired")
    assert "Message 50." not in model.requests[-1].text
