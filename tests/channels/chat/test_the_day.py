"""Steering, plans, a refusal's reason, a subscription's limit, and the user's own sessions."""

import threading
import time

from rig import hooks, wiring
from rig.daemon import USER
from rig.repos import RIGHT


def steer(bot, text):
    bot.telegram.send_text(USER, text)
    bot.wait_for(lambda: f"Passed on to the agent: {text}" in str(bot.telegram.calls))


def test_a_message_during_a_turn_steers_it_and_is_answered_once(bot, telegram, model):
    model.script({"say": "First.", "until": (steered := threading.Event())}, {"say": "With zero too."})
    telegram.send_text(USER, "Think about add")
    bot.wait_for(lambda: model.requests)
    steer(bot, "And about zero")
    steered.set()
    bot.hear("With zero too.")
    model.script({"say": "Third."})
    bot.ask("What else?", "Third.")
    assert [request.text.count("And about zero") for request in model.requests] == [1]


def test_a_message_that_steered_a_task_outlives_a_crash(bot, telegram, model):
    model.script({"say": "Never.", "until": threading.Event()})
    telegram.send_text(USER, "Think about add")
    bot.wait_for(lambda: model.requests)
    steer(bot, "And about zero")
    bot.kill()
    model.script()
    bot.start().wait_for(lambda: any("And about zero" in request.text for request in model.requests))


def test_a_plan_is_amended_and_edits_only_after_its_button(bot, model, repo):
    edit = {"write": str(repo / "more.py"), "text": RIGHT}
    model.script({"say": "Plan A."}, edit, {"say": "Plan B."}, edit, {"say": "Carried out."})
    first = bot.ask("/plan Add more", "Plan A.")
    bot.press(first, "Amend")
    bot.hear("what should be different")
    second = bot.ask("Make it shorter", "Plan B.")
    bot.press(first, "Drop")
    bot.hear("no longer the last")
    assert not (repo / "more.py").exists()
    bot.press(second, "Carry out")
    assert "passed" in bot.hear("Carried out.")["text"].lower()
    assert (repo / "more.py").read_text() == RIGHT
    assert "Plan B." in model.requests[-1].text


def test_a_refusal_carries_its_reason(bot, telegram, model, repo):
    model.script({"shell": "touch made"}, {"say": "I see."})
    bot.ask("Touch it", "touch made")
    bot.ask("deny use the editor", "I see.")
    assert not (repo / "made").exists()
    assert "use the editor" in model.requests[1].text


def test_a_task_outwaits_a_limit_through_a_restart_and_holds_up_no_other(
    daemon, install_agent, home, model, repo
):
    wiring.claude_login(home)
    bot = daemon.configure(repo, agent=install_agent("claude", key=None), access="read-write").start()
    model.script(wiring.limit_until(int(time.time()) + 3600), {"say": "Meanwhile."})
    assert "resets" in bot.ask("Much later", "goes on then by itself")["text"]
    bot.ask("Something else", "Meanwhile.")
    bot.ask("/cancel all", "Stopped")

    model.script(wiring.limit_until(int(time.time()) + 4), {"say": "Went on."})
    bot.ask("Tidy add", "goes on then by itself")
    bot.kill()
    assert bot.start().hear("Went on.")["reply_to_message"]["text"] == "Tidy add"
    assert "Meanwhile." in model.requests[1].text


def test_the_bot_adopts_a_session_begun_in_the_agents_own_program(bot, install_agent, model, repo):
    bot.ask("/adopt", "No agent has a session of your own")
    model.script({"say": "The word is kumquat."})
    hooks.headless(install_agent("codex"), repo, "Choose a word")
    bot.ask("/adopt", "Going on with your codex session: Choose a word")
    model.script({"say": "As I said."})
    bot.ask("Which was it?", "As I said.")
    assert model.requests[0].path == "/v1/responses"
    assert "The word is kumquat." in model.requests[0].text
