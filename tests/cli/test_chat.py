"""`longrein chat`: in a real terminal of 80 columns, and from a pipe."""

import contextlib
import re
import threading

import pytest

from rig.faces import LONGREIN, cli, processes_in
from rig.repos import RIGHT, WRONG
from rig.screen import ESCAPE, Screen

TIDY = f"# Adds.\n{RIGHT}"
CTRL_C, CTRL_D, UP = "\x03", "\x04", f"{ESCAPE}[A"


@contextlib.contextmanager
def chatting(repo, *flags):
    with Screen(LONGREIN, "chat", *flags, cwd=repo, columns=80, lines=100) as screen:
        screen.wait_for("Chatting with")
        yield screen


def leave(screen):
    screen.press(CTRL_D)
    screen.wait_until(lambda: screen.process.poll() is not None)
    return screen.process.returncode


def test_each_turn_is_verified_by_one_warm_agent_and_can_be_seen_and_undone(repo, install_agent, model):
    install_agent("codex")
    calc = repo / "calc.py"
    with chatting(repo) as screen:
        model.script(
            {"write": str(calc), "text": WRONG},
            {"say": "Done."},
            {"write": str(calc), "text": TIDY},
            {"say": "# Mended\n\nIt **adds** now:\n\n- with `a + b`\n- " + "and a word " * 12},
        )
        screen.enter("Tidy add")
        screen.wait_for("calc.py (task ")
        assert "Fix round 1 of 2" in screen.text
        assert re.search(r"Verdict +passed", screen.text)
        assert "It adds now:" in screen.text
        assert re.search(r"• with a \+ b\n +• and a word .* (and|a|word)\n +(and|a|word) ", screen.text)
        agent = processes_in(repo)

        screen.enter("/diff")
        screen.wait_for("+# Adds.")
        screen.enter("/undo")
        screen.wait_for("Restored calc.py.")
        assert calc.read_text() == RIGHT

        model.script({"say": "So be it."})
        screen.press(f"Two\\\rlines{ESCAPE}\r")
        screen.enter("and a third")
        screen.wait_for("So be it.")
        assert "Two\\nlines\\nand a third" in model.requests[0].text
        assert "The user has undone your change to calc.py" in model.requests[0].text
        assert "Tidy add" in model.requests[0].text
        assert {*agent} <= {*processes_in(repo)}

        screen.enter("/fly")
        screen.wait_for("There is no command /fly.")
        assert leave(screen) == 0
        screen.wait_for("Continue  longrein chat")
    assert processes_in(repo) == []

    with chatting(repo) as screen:
        screen.press(UP * 2)
        screen.wait_for("> Two\n  lines\n  and a third")


@pytest.mark.parametrize(
    ("name", "steers"), [("claude", True), ("codex", True), ("pi", True), ("gemini", False)]
)
def test_what_is_typed_during_a_turn_steers_or_is_queued(repo, install_agent, model, name, steers):
    install_agent(name)
    model.script({"say": "First answer.", "until": (typed := threading.Event())}, {"say": "Second answer."})
    with chatting(repo, "Think about add") as screen:
        screen.wait_until(lambda: model.requests and re.search(r"thinking… \d:\d\d", screen.text))
        screen.enter("And about zero")
        screen.wait_for("Passed on to the agent." if steers else "Queued until this turn has ended.")
        typed.set()
        screen.wait_for("Second answer.")
        screen.enter("/quit")
        screen.wait_for("Continue")
    assert [request.text.count("And about zero") for request in model.requests] == [0, 1]
    assert len(cli("tasks", "list", "--json", cwd=repo).json) == (1 if steers else 2)


def test_ctrl_c_stops_the_turn_and_not_the_chat_and_a_draft_answers_no_question(repo, install_agent, model):
    install_agent("claude")
    model.script({"say": "Never.", "until": threading.Event()})
    with chatting(repo, "Think") as screen:
        screen.wait_until(lambda: model.requests)
        screen.enter("Use kumquat")
        screen.wait_for("Passed on")
        screen.enter("/help")
        screen.wait_for("Queued")
        screen.press(CTRL_C)
        screen.wait_for("Not sent: /help")
        screen.wait_for("cancelled")
        assert "may not have read: Use kumquat" in screen.text

        model.script({"shell": "touch made", "until": (drafted := threading.Event())}, {"say": "I see."})
        screen.enter("Touch it")
        screen.wait_until(lambda: model.requests)
        screen.press("keep it read-onl")
        screen.wait_for("> keep it read-onl")
        drafted.set()
        screen.wait_for("To answer, first send your message")
        screen.press("y\r")
        screen.wait_for("Allow?")
        screen.enter("no, use the editor")
        screen.wait_for("I see.")
        screen.wait_until(lambda: any("keep it read-only" in request.text for request in model.requests))
    assert not (repo / "made").exists()
    assert "use the editor" in model.requests[1].text


def test_another_agent_reviews_and_takes_over(repo, install_agent, model):
    install_agent("claude"), install_agent("codex")
    model.script(
        {"write": str(repo / "more.py"), "text": TIDY},
        {"say": "Commented."},
        {"say": "The comment says nothing."},
        {"say": "Here I am."},
    )
    messages = "Comment on add\n\n/review\n/agent nobody\n/agent codex\nAre you there?\n/diff all\n"
    done = cli("chat", "--agent", "claude", stdin=messages, cwd=repo)
    assert done.exit_code == 0
    assert [request.path for request in model.requests] == [*["/v1/messages"] * 2, *["/v1/responses"] * 2]
    assert "+# Adds." in model.requests[2].text
    assert "The comment says nothing." in model.requests[3].text
    assert "Comment on add" in model.requests[3].text
    for words in ("claude gets this review", "nobody", "codex answers next", "Here I am.", "+# Adds."):
        assert words in done.stdout


def test_the_exit_code_is_the_last_tasks(repo, install_agent, model):
    install_agent("codex")
    model.script({"write": str(repo / "calc.py"), "text": WRONG})
    assert cli("chat", "--fix-rounds", "0", stdin="Break it\n/diff\n", cwd=repo).exit_code == 1
    assert "Restored calc.py." in cli("chat", "--continue", stdin="/undo\n", cwd=repo).stdout
