"""Whatever the Bot API does, an answer is delayed and never lost."""

import itertools
import signal

import psutil
import pytest

from rig import repos
from rig.daemon import USER
from rig.faces import PATIENCE
from rig.fault_run import SMALL_AGENT

GROUP = -100


@pytest.fixture
def small(daemon, repo):
    """Not yet started."""
    return daemon.configure(repo, agent="small", more=SMALL_AGENT)


def calls(telegram, *methods, chat=None):
    return [
        call
        for call in list(telegram.calls)
        if (not methods or call["method"] in methods)
        and (not chat or call["params"].get("chat_id") == str(chat))
    ]


def answers(daemon):
    return [text.split()[2].rstrip(".") for text in daemon.texts() if text.startswith("Done with")]


def is_answer(params):
    return params.get("text", "").startswith("Done with")


def test_a_bad_start_and_failed_sends_only_delay_answers(small, telegram):
    telegram.fail("getMe", "drop")
    telegram.fail("getMe", 502)
    telegram.fail("getUpdates", 409)
    telegram.webhook = "https://example.com/hook"
    telegram.push("message", {"from": {"id": USER}, "chat": {"id": USER}, "text": "?", "entities": 7})
    small.start().hear("?")
    for fault in (429, 502, "drop", "drop_after"):
        telegram.fail("sendMessage", fault, when=is_answer)
        small.ask(f"{fault} 0 slowly", f"Done with {fault}.")
    small.hear("Done with drop_after.")  # Telegram cannot be asked whether the first one arrived.

    telegram.fail("getFile", 502)
    telegram.send_document(USER, "notes.txt", b"What the file says")
    small.hear("What the file says")

    telegram.fail("sendMessage", 403, when=is_answer)
    telegram.send_text(USER, "blocked 0 slowly")
    small.wait_for(lambda: "is closed" in small.log)
    small.ask("back 0 slowly", "Done with back.")

    telegram.fail("sendMessage", 502, times=10**6, when=lambda p: is_answer(p) and small.process is doomed)
    doomed = small.process
    telegram.send_text(USER, "unsent 0 slowly")
    small.wait_for(lambda: any("unsent" in call["params"]["text"] for call in calls(telegram, "sendMessage")))
    small.kill()
    assert "interrupted" not in small.start().hear("Done with unsent.")["text"]
    small.ask("last 0 slowly", "Done with last.")
    assert answers(small) == ["429", "502", "drop", *["drop_after"] * 2, "blocked", "back", "unsent", "last"]


def test_nothing_goes_to_a_chat_that_must_wait_and_then_the_answer_does(small, telegram):
    def in_private(params):
        return params.get("chat_id") == str(USER) and params.get("text", "").startswith("⏳")

    telegram.fail("sendMessage", 429, retry_after=4, when=in_private)
    small.start()
    for _ in range(21):
        telegram.send_text(USER, "/tasks", chat_id=GROUP)
    telegram.send_text(USER, "held 2.5 slowly")
    refused = small.wait_for(lambda: [call for call in calls(telegram) if call.get("status") == 429])[0]
    small.hear("Done with held.")
    later = [call for call in calls(telegram, chat=USER) if call["time"] > refused["time"]]
    assert [(call["method"], is_answer(call["params"])) for call in later] == [("sendMessage", True)]
    assert later[0]["time"] - refused["time"] >= 4
    assert len(calls(telegram, "sendMessage", chat=GROUP)) == 20  # A group's share of a minute.
    small.kill()  # Asked to stop, it would wait for the group's last message.


def test_progress_keeps_the_pace_and_no_token_gets_out(
    daemon, telegram, make_repo, model, install_agent, monkeypatch, home
):
    telegram.token = "123456:scripted-_token_-of-the-bot"  # Markdown would read emphasis in it.
    for name in ("LONGREIN_TELEGRAM_TOKEN", "MY_BOT"):
        monkeypatch.setenv(name, telegram.token)
    check = "import os\n\ndef test_no_token():\n    assert 'of-the-bot' not in str(os.environ)\n"
    repo = make_repo({**repos.CALCULATOR, "test_token.py": check})
    model.script(
        {"write": f"{repo}/more.py", "text": "MORE = 1\n"},
        {"say": f"{telegram.token} word " * 20 + "End.", "pause": 0.1},
    )
    telegram.fail("setMyCommands", 502)
    daemon.configure(repo, agent=install_agent("claude"), access="read-write").start()
    answer = daemon.ask("Go", "End.")
    assert answer["text"].startswith("[secret] word " * 20 + "End.\n\n✅ passed · tests: 3 passed")

    daemon.wait_for(lambda: calls(telegram, "deleteMessage"))
    *progress, last = calls(telegram, "sendMessage", "editMessageText")
    assert "End." in last["params"]["text"]
    assert any("[secret] word" in call["params"]["text"] for call in progress)
    for paced, least in ((progress, 2), (calls(telegram, "sendChatAction"), 4)):
        assert min(b["time"] - a["time"] for a, b in itertools.pairwise(paced)) >= least
    assert calls(telegram, "deleteMessage")[0]["time"] > last["time"]

    environments = [child.environ() for child in psutil.Process(daemon.process.pid).children(recursive=True)]
    logs = [file.read_text() for file in home.glob(".longrein/logs/**/*.log")]
    assert environments
    assert logs
    assert "of-the-bot" not in str((environments, logs, daemon.log, telegram.calls))


def test_a_refused_token_is_an_error_and_an_outage_is_not(small, telegram):
    right, telegram.token = telegram.token, "123456:another"
    assert small.start(wait=False).process.wait(PATIENCE) == 2
    assert "does not accept the bot's token (401). Copy it again" in small.log
    assert right not in small.log

    telegram.token = right
    telegram.fail("*", 502, times=10**6)
    small.start(wait=False).wait_for(lambda: small.log.count("getMe failed") > 1)
    assert small.stop(signal.SIGINT) == 0
