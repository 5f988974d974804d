"""Who gets in, and with how much access."""

from rig.daemon import ECHO, USER
from rig.telegram import buttons

STRANGER, GROUP, OPEN_GROUP = 666, -5, -9


def test_only_the_config_admits_people_and_grants_access(daemon, telegram, install_agent, model, repo):
    daemon.configure(repo, agent=install_agent("claude"), memory=False, more=ECHO)
    admitted = f"allowed_users = [{USER}, {GROUP}]\nallowed_groups = [{OPEN_GROUP}]"
    daemon.config.write_text(daemon.config.read_text().replace(f"allowed_users = [{USER}]", admitted))
    daemon.start()

    offer = daemon.ask("/agent", "Installed", chat_id=GROUP)
    for chat in (STRANGER, GROUP):
        telegram.send_text(STRANGER, "/status", chat_id=chat)
        telegram.send_photo(STRANGER, b"\x89PNG\r\n", chat_id=chat)
        telegram.push("edited_message", telegram.send_text(STRANGER, "Let me in", chat_id=chat))
    daemon.press(offer, "claude", user=STRANGER)
    member = telegram.send_text(STRANGER, "From a member", chat_id=OPEN_GROUP)
    answer = daemon.hear("ok")
    assert answer["reply_to_message"]["text"] == "From a member"
    telegram.push("message", {**member, "text": "/status", "is_automatic_forward": True})
    daemon.ask("/tasks", "From a member", chat_id=OPEN_GROUP)
    assert (len(daemon.texts()), len(model.requests)) == (3, 1)
    assert not {"getFile", "answerCallbackQuery"} & {call["method"] for call in telegram.calls}

    # A button works only in its own chat, and the presses that were ignored have not used it up.
    elsewhere = {**answer, "reply_markup": {"inline_keyboard": [buttons(offer)]}}
    assert "no longer valid" in daemon.acknowledgement(daemon.press(elsewhere, "claude", user=STRANGER))
    daemon.press(offer, "claude")
    daemon.hear("Now: app · claude · readonly")

    for attempt in (
        "/model --dangerously-skip-permissions",
        "/agent claude --access full",
        "/project app full",
    ):
        daemon.ask(attempt, "⚠️")
    daemon.ask("/agent Echo", "cannot be chosen from here")
    assert [button["text"] for button in buttons(offer)] == ["claude"]
    daemon.ask("/access full", "Unknown command")
    model.script(
        {"tool": "Write", "args": {"file_path": f"{repo}/new.py", "content": ""}}, {"say": telegram.token}
    )
    daemon.ask("allow", "[secret]")
    assert not (repo / "new.py").exists()
    assert telegram.token not in daemon.log + "".join(daemon.texts())
