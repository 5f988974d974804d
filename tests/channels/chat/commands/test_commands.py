"""The chat's commands."""

import shlex
import sys

from rig import repos
from rig.daemon import ECHO, USER
from rig.faces import cli, processes_in


def test_projects_agents_and_models_are_chosen_for_each_conversation(
    daemon, telegram, install_agent, model, repo, make_repo
):
    site = make_repo({"README.md": "# Site\n"}, "site")
    more = f'[projects.Site]\npath = "{site}"\nagent = "Echo"\ndescription = "The <b>shop</b>"\n{ECHO}'
    daemon.configure(repo, agent=install_agent("claude"), more=more).start()

    daemon.ask("/status", "No project is chosen")
    daemon.press(daemon.ask("Held back", "Which project"), "Site")
    daemon.hear("Held back")
    listed = daemon.ask("/projects", "1. app · claude · readonly")
    assert "2. Site · Echo · readonly ✓\n    The <b>shop</b>" in listed["text"]
    daemon.press(listed, "app")
    daemon.hear("Now: app")
    daemon.ask("/project 2", "Now: Site")
    daemon.ask("/project 3", "Choose one of: app, Site")
    daemon.ask("/switch APP", "Now: app")
    daemon.ask("/model chosen-model", "Now: app · claude · chosen-model · readonly")
    daemon.ask("The word is quince", "ok")
    assert model.requests[-1].body["model"] == "chosen-model"

    daemon.stop()
    daemon.start()
    daemon.ask("/model", "app · claude · chosen-model")
    sessions = daemon.ask("/sessions", "app · claude · 1 message")
    assert "Site · Echo · 1 message" in sessions["text"]
    command = shlex.split(daemon.ask("/terminal", "longrein run")["text"].split("\n")[1])
    assert cli(*command[1:-1], "And then medlar").exit_code == 0
    daemon.ask("Back on the phone", "ok")
    assert all(word in model.requests[-1].text for word in ("quince", "medlar"))
    daemon.ask("/model default", "Now: app · claude · readonly")
    daemon.ask("/project site", "Now: Site · Echo")
    daemon.press(daemon.ask("/agent", "Installed: claude"), "claude")
    daemon.hear("Now: Site · claude")
    daemon.ask("/agent echo", "Now: Site · Echo")
    daemon.ask("/agent gemini", "not installed")
    daemon.ask("/agent nobody", "nobody")
    daemon.ask("/status", "No project is chosen", chat_id=-5)

    model.script({"delay": 987})
    daemon.ask("/project app", "Now: app", chat_id=-5)
    telegram.send_text(USER, "Think long", chat_id=-5)
    daemon.wait_for(lambda: model.requests)
    daemon.ask("Conversations run side by side", "side by side")


def test_help_memory_and_verification_answer_even_if_the_agent_never_starts(daemon, telegram, make_repo):
    repo = make_repo(repos.CALCULATOR)
    more = f'[agents.mute]\ncommand = "{sys.executable}"\nargs = ["-c", "import time; time.sleep(987)"]'
    daemon.configure(repo, agent="mute", more=more).start()

    text = daemon.ask("/start", "Send a task")["text"]
    assert daemon.ask("/HELP@Scripted_Bot", "Send a task")["text"] == text
    menu = [entry["command"] for entry in daemon.wait_for(lambda: telegram.commands)]
    assert {"projects", "project", "switch", "sessions", "status", "clear", "cancel", "tasks"} < {*menu}
    assert [name for name in menu if f"/{name} - " not in text] == []
    telegram.send_text(USER, "/status@another_bot")
    daemon.ask("/Stauts", "Did you mean /status?")
    assert len(daemon.texts()) == 3
    daemon.ask("/tasks", "No tasks here yet")
    daemon.ask("/sessions", "no session here yet")
    daemon.ask("/cancel", "Nothing is running")
    daemon.ask("/cancel 12ab", "No open task")

    daemon.ask("/remember", "nothing to remember")
    daemon.ask("/remember Invoices are rounded half up", "Remembered as")
    daemon.ask("/memory invoices", "rounded half up")
    daemon.ask("/memory", "notes: 1 item")
    assert "rounded half up" in cli("memory", "search", "invoices", "-C", repo).stdout

    daemon.ask("/verify", "✅ passed · tests: 2 passed")
    repos.write(repo, {"test_slow.py": "import os\n\n\ndef test_slow():\n    os.system('sleep 987')\n"})
    telegram.send_text(USER, "/verify")
    daemon.wait_for(lambda: "sleep 987" in processes_in(repo))
    daemon.ask("/cancel", "Stopped")
    daemon.wait_for(lambda: "sleep 987" not in processes_in(repo))
    assert (daemon.stop(), processes_in(repo)) == (0, [])


def test_weakened_tests_name_a_remedy_that_works_from_chat(daemon, make_repo):
    repo = make_repo(repos.CALCULATOR)
    cases = (
        f"def test_that_adding_{n}_to_two_gives_their_sum():\n    assert add(2, {n}) == {2 + n}\n"
        for n in range(12)
    )
    repos.commit(repo, {"test_calc.py": "\n".join([repos.TESTS, *cases])})
    repos.write(repo, {"calc.py": repos.WRONG, "test_calc.py": "def test_nothing():\n    pass\n"})

    daemon.configure(repo, agent="Echo", more=ECHO).start()
    assert "set allow_test_changes for the project" in daemon.ask("/verify", "The change edits")["text"]
    daemon.stop()
    daemon.configure(repo, agent="Echo", allow_test_changes=True, more=ECHO).start()
    daemon.ask("/verify", "✅ passed")
