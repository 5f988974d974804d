"""Approvals and the agent's questions."""

from rig.daemon import USER
from rig.telegram import buttons

OPTIONS = [{"label": "tabs", "description": "Tabs"}, {"label": "spaces", "description": "Spaces"}]
QUESTION = {"question": "Which?", "header": "Style", "options": OPTIONS, "multiSelect": False}
ASKING = {"tool": "AskUserQuestion", "args": {"questions": [QUESTION]}}


def closed(bot, request, words):
    def now():
        return next(reply for reply in bot.telegram.replies if reply["message_id"] == request["message_id"])

    bot.wait_for(lambda: words in now()["text"])
    return not buttons(now())


def test_a_request_is_answered_once_by_a_button_or_a_typed_reply(
    daemon, telegram, install_agent, model, repo
):
    bot = daemon.configure(
        repo, agent=install_agent("claude"), access="read-write", verify=False, steer=False
    ).start()

    model.script(*({"shell": f"touch {name}"} for name in "abcd"), {"say": "Touched."})
    first = bot.ask("Touch them", "touch a")
    bot.press(first, "Deny")
    second = bot.hear("touch b")
    assert bot.acknowledgement(bot.press(first, "Allow")) == "This button is no longer valid."
    bot.press(second, "Allow", user=666)
    telegram.send_text(USER, "No.")
    third = bot.hear("touch c")
    telegram.send_text(USER, "Something else")
    telegram.send_text(USER, "Allow")
    fourth = bot.hear("touch d")
    assert bot.acknowledgement(bot.press(third, "Allow")) == ""
    bot.hear("no longer asked")
    bot.press(fourth, "Allow")
    bot.hear("Touched.")
    assert [name for name in "abcd" if (repo / name).exists()] == ["c", "d"]
    assert closed(bot, first, "Refused.")
    assert closed(bot, third, "Allowed.")
    assert bot.hear("ok")["reply_to_message"]["text"] == "Something else"

    model.script(ASKING, ASKING, ASKING, {"say": "Styled."})
    asked = bot.ask("Style it", "Which?\n1. tabs\n2. spaces", chat_id=-5)
    bot.press(asked, "spaces")
    for reply in ("1", "form feeds"):
        bot.hear("Your next message is the answer")
        telegram.send_text(USER, reply, chat_id=-5)
    bot.hear("Styled.")
    answers = [request.text.rpartition('Which?\\"=\\"')[2] for request in model.requests[1:]]
    assert [answer.partition("\\")[0] for answer in answers] == ["spaces", "tabs", "form feeds"]
    assert closed(bot, asked, "Answered: spaces")

    model.script({"shell": "touch e"})
    request = bot.ask("Once more", "touch e", chat_id=-6)
    telegram.send_text(USER, "allow", chat_id=-6, thread_id=3)  # Another conversation's word is no answer.
    bot.ask("/cancel", "Stopped", chat_id=-6, thread_id=3)
    bot.ask("/cancel", "Stopped", chat_id=-6)
    assert closed(bot, request, "No longer asked.")
    assert not (repo / "e").exists()

    # A question that died with the daemon swallows no message.
    model.script(ASKING, {"say": "Went on."}, {"say": "Heard it."})
    question = bot.ask("Style it again", "Which?", chat_id=-5)
    bot.wait_until_confirmed()
    bot.kill()
    telegram.send_text(USER, "Use form feeds", chat_id=-5)
    assert closed(bot.start(), question, "No longer asked.")
    assert bot.hear("Heard it.")["reply_to_message"]["text"] == "Use form feeds"


def test_silence_is_a_refusal(daemon, install_agent, model, repo):
    more = "[limits]\napproval_timeout = 0.3"
    daemon.configure(repo, agent=install_agent("claude"), access="read-write", more=more).start()
    model.script({"shell": "touch late"}, ASKING, {"say": "Gave up."})

    request = daemon.ask("Touch it", "wants to")
    question = daemon.hear("Which?")
    assert "Refused, with read-write access" in daemon.hear("Gave up.")["text"]
    assert closed(daemon, request, "No answer came in time")
    assert closed(daemon, question, "No answer came in time")
    assert not (repo / "late").exists()
