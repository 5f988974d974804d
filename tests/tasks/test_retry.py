"""Running a task again."""

import json
import sqlite3
from contextlib import closing

import pytest

import longrein
from longrein._core.disk.state import state_folder
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import Terminal, cli
from rig.repos import RIGHT, WRONG, git

TIDY = "def add(a, b):\n    return b + a\n"


def first_try(repo, edits=None, *, name="fake", **options):
    options = {"verify": False, "fix_rounds": 0, "memory": False, **options}
    return longrein.run("Tidy add", project=repo, agent=FakeAgent([edits or {}], name=name), **options)


def said(report):
    return " ".join(notice.message for notice in report.notices if notice.code == "retried")


def test_another_agent_starts_afresh_with_runs_output_and_exit_code(repo, install_agent, model, tmp_path):
    (log := tmp_path / "log.txt").write_text("the attached words")
    first = first_try(repo, {"calc.py": WRONG, "junk.py": ""}, verify=True, attachments=[log], model="m-1")
    log.unlink()
    codex = install_agent("codex")

    refused = cli("tasks", "retry", "--agent", codex, "--json", cwd=repo)
    assert (refused.exit_code, refused.json["error"]["code"], model.requests) == (2, "edits-left", [])
    assert cli("tasks", "retry", "--agent=nobody", "--edits=undo", cwd=repo).exit_code == 2
    assert (repo / "calc.py").read_text() == WRONG

    model.script({"write": "calc.py", "text": "def add(a, b):\n    return 0\n"})
    done = cli("tasks", "retry", "--agent", codex, "--edits=undo", "--json", cwd=repo)
    report = done.json
    assert (done.exit_code, report["verdict"], len(report["attempts"])) == (1, "failed", 1)
    assert (report["agent"], report["prompt"], report["model"] != "m-1") == ("codex", "Tidy add", True)
    assert "the attached words" in str(model.requests[0])
    assert "Its edits were undone: calc.py, junk.py" in done.stderr
    assert git(repo, "status", "--porcelain") == " M calc.py\n"
    assert cli("tasks", "show", first.id, "--json").json["undone"]

    model.script({"say": "Nothing to do."})
    events = cli("tasks", "retry", "--edits=undo", "--events", cwd=repo)
    last = json.loads(events.stdout.splitlines()[-1])["report"]
    assert (events.exit_code, last["agent"], last["session_id"] != report["session_id"]) == (0, "codex", True)


def test_a_terminal_is_asked_about_the_edits_and_for_what_was_granted_before(repo, install_agent, model):
    first_try(repo, {"calc.py": WRONG}, name=install_agent("claude"), access="full", allow_commands=["touch"])
    model.script({"shell": "touch made.txt"})
    with Terminal("tasks", "retry", "-C", repo) as terminal:
        terminal.reply("Undo them first?", "y")
        terminal.reply("Allow?", "y")
        assert terminal.finish() == 0
    assert ("--access full" in terminal.screen, "--allow-command touch" in terminal.screen) == (True, True)
    assert git(repo, "status", "--porcelain") == "?? made.txt\n"


def test_full_access_has_to_be_granted_again(repo):
    first, history = first_try(repo, access="full", pass_env=["TOKEN"]), longrein.TaskHistory(repo)
    outside = repo.parent / "outside.txt"

    again = history.retry(first.id, agent=FakeAgent([{str(outside): "x"}]))
    assert (again.access, outside.exists()) == ("read-write", False)
    assert ("It had full access" in said(again), "TOKEN" in said(again)) == (True, True)
    assert history.retry(first.id, agent=FakeAgent(), access=None).access == "read-write"
    assert history.retry(first.id, agent=FakeAgent(), access="full").access == "full"


def test_a_follow_up_keeps_the_level_and_the_worktree_that_it_inherited(repo):
    history = longrein.TaskHistory(repo)
    first_try(repo, access="readonly")
    follow_up = first_try(repo, continue_last=True)
    again = history.retry(agent=FakeAgent())
    assert (again.access, again.session_id != follow_up.session_id) == ("readonly", True)
    assert "It continued a session" in said(again)

    first_try(repo, worktree=True)
    follow_up = first_try(repo, {"calc.py": WRONG}, continue_last=True)
    again = history.retry(agent=FakeAgent([{"calc.py": TIDY}]))
    assert again.branch not in (None, follow_up.branch)
    assert f"stay on the branch {follow_up.branch}" in said(again)
    assert (repo / "calc.py").read_text() == RIGHT


def test_edits_are_kept_on_request_and_not_asked_about_once_they_are_gone(repo):
    first, history = first_try(repo, {"calc.py": TIDY}), longrein.TaskHistory(repo)
    events = []
    kept = history.retry(first.id, agent=FakeAgent(), edits="keep", on_event=events.append)
    assert ("Its edits stay: calc.py" in said(kept), events[-1].type) == (True, "task.completed")

    repos.write(repo, {"calc.py": TIDY + "# mine\n"})
    with pytest.raises(longrein.LongreinError, match="Nothing was undone"):
        history.retry(first.id, agent=FakeAgent(), edits="undo")
    repos.write(repo, {"calc.py": RIGHT})
    assert "edits" not in said(history.retry(first.id, agent=FakeAgent()))


def test_a_race_is_run_as_a_race(repo, install_agent, model):
    agents = [FakeAgent([{"calc.py": TIDY}], name=install_agent(name)) for name in ("claude", "codex")]
    longrein.run("Tidy add", project=repo, agent=agents, wait_all=True)
    again = cli("tasks", "retry", "--json", cwd=repo).json
    assert [candidate["agent"] for candidate in again["candidates"]] == ["claude", "codex"]


def test_a_model_string_still_picks_the_agent(repo, install_agent, model):
    install_agent("claude")
    first = cli("run", "-C", repo, f"--model=openai-{install_agent('codex')}/m-1", "--json", "Go").json
    again = cli("tasks", "retry", "--json", cwd=repo).json
    assert (again["agent"], again["model"]) == (first["agent"], first["model"]) == ("codex", "m-1")


def test_what_cannot_be_retried_says_why(repo):
    first, history = first_try(repo), longrein.TaskHistory(repo)
    for options, cause in (
        ({}, "fake"),
        ({"continue_last": True}, "starts afresh"),
        ({"edits": "drop"}, "edits is 'drop'"),
        ({"max_cost": 0}, "max_cost is 0"),
    ):
        with pytest.raises(longrein.UsageError, match=cause):
            history.retry(first.id, **options)
    with closing(sqlite3.connect(state_folder() / "tasks.db")) as database, database:
        database.execute("DELETE FROM specs")
    done = cli("tasks", "retry", first.id)
    assert (done.exit_code, "kept for 30 days" in done.stderr) == (2, True)
