"""What `longrein run` has for the whole day: defaults, plans, piped input, and the user's own sessions."""

import shlex
import threading

import pytest

from rig import hooks
from rig.faces import LONGREIN, Terminal, cli
from rig.repos import RIGHT, commit
from rig.screen import Screen

TIDY = f"# Adds.\n{RIGHT}"


def configure(home, text):
    (home / ".longrein").mkdir(mode=0o700, exist_ok=True)
    (home / ".longrein/config.toml").write_text(text)


def test_defaults_hold_per_project_and_give_way_to_flags(repo, make_repo, home, install_agent, model):
    install_agent("claude"), install_agent("codex")
    configure(
        home,
        f"""
        [run]
        agent = "claude"
        model = "chosen-model"
        allow_commands = ["touch"]
        [run.projects."{repo}"]
        agent = "codex"
        worktree = true
        """,
    )
    here = cli("run", "Look", "--json", cwd=repo).json
    assert (here["agent"], bool(here["worktree"])) == ("codex", True)
    assert model.requests[-1].body["model"] != "chosen-model"
    again = cli("run", "Look", "--continue", "--json", cwd=repo).json
    assert (again["session_id"], again["worktree"]) == (here["session_id"], here["worktree"])
    flagged = cli("run", "Look", "--agent", "claude", "--no-worktree", "--json", cwd=repo).json
    assert (flagged["agent"], flagged["worktree"]) == ("claude", None)

    other = make_repo({"a.txt": "a"}, "other")
    model.script({"shell": "touch made"})
    assert cli("run", "Touch", "--json", cwd=other).json["changed_files"] == ["made"]
    assert model.requests[0].body["model"] == "chosen-model"
    model.script({"shell": "touch unmade"})
    assert cli("run", "Touch", "--access", "readonly", "--json", cwd=other).json["refused"]
    assert not (other / "unmade").exists()


def test_the_repositorys_own_file_grants_nothing(repo, install_agent, model):
    install_agent("claude")
    commit(repo, {"longrein.toml": '[run]\nallow_commands = ["touch"]\n'})
    model.script({"shell": "touch made"})
    assert cli("run", "Touch", cwd=repo).exit_code == 2
    assert not (repo / "made").exists()


def test_with_nobody_to_ask_a_plan_edits_nothing_and_its_command_carries_it_out(repo, agent, model):
    edit = {"write": str(repo / "more.py"), "text": TIDY}
    model.script(edit, {"say": "1. Add a comment."})
    planned = cli("run", "--plan", "--allow-command", "touch", "Tidy add", cwd=repo)
    assert (planned.exit_code, (repo / "more.py").exists()) == (0, False)
    assert "1. Add a comment." in planned.stdout

    model.script(edit, {"shell": "touch made"})
    command = shlex.split(planned.stdout.partition("Carry out")[2])
    done = cli(*command[1:], "--json", cwd=repo).json
    assert (done["access"], done["attempts"][-1]["verification"]["verdict"]) == ("read-write", "passed")
    assert done["changed_files"] == ["made", "more.py"]
    assert "1. Add a comment." in model.requests[0].text


@pytest.mark.parametrize("is_approved", [True, False])
def test_a_plan_is_amended_and_then_approved_or_dropped(repo, install_agent, model, is_approved):
    install_agent("claude")
    edit = {"write": str(repo / "more.py"), "text": TIDY}
    model.script({"say": "Plan A."}, edit, {"say": "Plan B."}, edit)
    with Terminal("run", "-C", repo, "--plan", "Tidy add", columns=80) as terminal:
        terminal.reply("Carry out this plan?", "Make it shorter")
        terminal.reply("Carry out this plan?", "y" if is_approved else "n")
        assert terminal.finish() == 0
    assert (repo / "more.py").exists() == is_approved
    assert all(words in model.requests[-1].text for words in ("Tidy add", "Plan A.", "Make it shorter"))
    tasks = cli("tasks", "list", "--json", cwd=repo).json
    assert [task["access"] for task in tasks] == ["read-write"] * is_approved + ["readonly"] * 2


def test_a_long_log_on_stdin_is_cut_to_its_errors_and_its_end(repo, install_agent, model):
    install_agent("codex")
    noise = "".join(f"compiling unit {number}\n" for number in range(100_000))
    log = f"{noise}\x1b[31merror: no such crate\x1b[0m\0\n{noise}The end.\n"
    done = cli("run", "--attach", "-", "Fix this", stdin=log, cwd=repo)
    assert done.exit_code == 0
    assert "stdin" in done.stdout
    assert "not read" not in done.stderr
    (sent,) = (request.text.partition("<attachment name='stdin'>")[2] for request in model.requests)
    assert "error: no such crate\\n" in sent
    assert "The end.\\n</attachment>" in sent
    assert len(sent.partition("</attachment>")[0]) < 80_000


def test_piped_input_that_is_left_unread_is_told(repo, install_agent):
    install_agent("codex")
    assert "--attach -" in cli("run", "Fix this", stdin="a log\n", cwd=repo).stderr
    assert cli("run", "Fix this", stdin="", cwd=repo).stderr == ""
    empty = cli("run", "--attach", "-", "Fix this", stdin="", cwd=repo)
    assert (empty.exit_code, "2>&1" in empty.stderr) == (2, True)
    assert cli("run", "--attach", "-", "-", stdin="Both", cwd=repo).exit_code == 2


def test_continue_adopts_a_session_begun_in_the_agents_own_program(repo, each_agent, model):
    model.script({"say": "The word is kumquat."})
    hooks.headless(each_agent, repo, "Choose a word")
    model.script({"write": str(repo / "word.md"), "text": "kumquat\n"})
    report = cli("run", "--continue", "--no-memory", "Write it down", "--json", cwd=repo).json
    assert (report["status"], report["agent"], report["changed_files"]) == (
        "completed",
        each_agent,
        ["word.md"],
    )
    assert "adopted" in [notice["code"] for notice in report["notices"]]
    assert "The word is kumquat." in model.requests[0].text


def test_a_race_keeps_off_an_approval_and_ends_with_the_winners_answer(repo, install_agent, model):
    install_agent("claude"), install_agent("codex")
    asked = threading.Event()
    model.script({"shell": "touch made", "escalate": True}, {"shell": "ls", "until": asked})
    flags = ("--agent", "claude", "--agent", "codex", "--wait-all")
    with Screen(LONGREIN, "run", *flags, "Touch it", cwd=repo, columns=80) as screen:
        screen.wait_until(lambda: "Allow?" in screen.text and len(model.requests) == 2)
        asked.set()
        screen.wait_until(lambda: len(model.requests) == 3)  # The other has run its command since.
        model.script(*[{"say": "It is **made**."}] * 2)
        screen.press("y")
        screen.wait_until(lambda: screen.text.endswith(": y"))
        assert " ls" not in screen.text
        screen.press("\n")
        screen.wait_for("Continue")
        assert " ls" in screen.text
        assert " says\nIt is made." in screen.text
