"""A task from the phone, end to end."""

from rig import repos
from rig.daemon import ECHO, USER
from rig.faces import processes_in
from rig.telegram import RefusalError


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
        "All done.\n\nFix round 1:\n\nMended.\n\n✅ passed · tests: 2 passed · 1 fix round · calc.py"
    )
    bot.press(answer, "Diff")
    assert "+# Checked." in bot.hear("diff --git")["text"]
    assert "passed Tidy add" in bot.ask("/tasks", "Tidy add")["text"]
    bot.press(answer, "Undo")
    bot.hear("Undone")
    assert (repo / "calc.py").read_text() == repos.RIGHT
    assert bot.acknowledgement(bot.press(answer, "Undo")) == "This button is no longer valid."
    assert "1 message," in bot.ask("/status", "Session")["text"]
    task = bot.ask("/tasks", "undone Tidy add")["text"].split()[0]
    bot.ask("And again", "ok")
    assert "Tidy add" in model.requests[-1].text

    model.script({"shell": "sed -i s/+/-/ calc.py"}, {"say": "All tests pass."})
    bot.press(bot.ask("Break it", "wants to"), "Allow")
    answer = bot.hear("❌ failed")
    assert "test_add" in answer["text"]
    bot.ask("/diff", "+    return a - b")
    bot.ask(f"/diff {task[:6]}", "+# Checked.")
    bot.ask(f"/undo {task}", "No single task here has the id", chat_id=-5)
    bot.press(bot.ask("/undo", "Left as they are"), "Undo these too")
    bot.hear("Undone")
    assert (repo / "calc.py").read_text() == repos.RIGHT

    model.script({"write": f"{repo}/notes.md", "text": "A long line of notes.\n" * 300})
    answer = bot.ask("Take notes", "skipped · notes.md")
    bot.telegram.fail("sendDocument", RefusalError("not enough rights to send documents to the chat"))
    bot.press(answer, "Diff")
    bot.hear("could not be shown")  # And the chat's other messages do not wait behind it.
    bot.press(answer, "Diff")
    (sent,) = bot.wait_for(
        lambda: [reply["document"] for reply in bot.telegram.replies if "document" in reply]
    )
    assert bot.telegram.files[sent["file_id"]].count(b"+A long line") == 300
    assert (bot.stop(), processes_in(repo)) == (0, [])


def test_there_is_always_a_way_out_of_a_hung_turn(daemon, telegram, install_agent, model, repo):
    more = f"{ECHO}[limits]\nmax_queued = 3"
    daemon.configure(
        repo, agent=install_agent("claude"), access="full", memory=False, steer=False, more=more
    ).start()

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


def test_a_session_outlives_restarts_until_it_expires(daemon, install_agent, model, repo):
    def start(**settings):
        daemon.stop()
        daemon.configure(repo, agent="claude", memory=False, verify=False, **settings).start()

    install_agent("claude")
    start()
    daemon.ask("Message 1.", "ok")
    with daemon.database("queue.db") as database:
        database.execute("UPDATE longrein_sessions SET turns = turns + 47")
    start()
    answers = [daemon.ask(f"Message {number}.", "ok")["text"] for number in (49, 50, 51)]
    assert ["50 messages" in answer for answer in answers] == [False, True, False]
    assert "Message 1." in model.requests[-1].text

    daemon.stop()
    with daemon.database("queue.db") as database:
        database.execute("UPDATE longrein_sessions SET used_at = used_at - 7200")
    start(access="full", allowed_tools=["Read"], more=f"{ECHO}[limits]\nsession_ttl_hours = 1")
    daemon.ask("/status", "No session yet")
    daemon.ask("/agent Echo", "cannot be chosen from here")
    daemon.ask("Later", "had expired")
    assert "Message 50." not in model.requests[-1].text
