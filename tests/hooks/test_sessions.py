"""A user's day with the hooks. A stand-in sends the events, so that each can come at a chosen moment."""

import time

import psutil
import pytest

import longrein
from longrein.testing import FakeAgent
from rig import hooks, programs, repos
from rig.faces import LONGREIN, cli, wait_until

BETTER = "def add(a, b):\n    return b + a\n"
SLOW = f"import pathlib, time\npathlib.Path('began.log').touch()\ntime.sleep(60)\n{repos.RIGHT}"


def line(answer):
    assert list(answer) == ["systemMessage"], answer
    return answer["systemMessage"]


def residents(home):
    def holds_a_lock(process):
        return any(
            file.path.startswith(f"{home}/.longrein/hooks/") for file in process.info["open_files"] or ()
        )

    return [*filter(holds_a_lock, psutil.process_iter(["open_files"]))]


def give_up(session):
    """Break a test, and ignore what longrein says of it."""
    session.prompt("Break it")
    session.write("calc.py", repos.WRONG)
    assert [session.stop().get("decision") for _ in range(2)] == ["block", "block"]
    return line(session.stop())


def test_a_turn_that_changed_nothing_runs_no_test_and_says_nothing(session, repo):
    repos.write(repo, {"calc.py": SLOW})
    session.prompt("What does add do?")
    session.shell("python3 -c pass")

    assert session.stop() == {}
    assert [(task["verdict"], task["changed_files"]) for task in hooks.tasks_of(repo)] == [("skipped", [])]


def test_a_commit_does_not_hide_weakened_tests(session):
    session.prompt()
    session.write("calc.py", repos.WRONG)
    session.write("test_calc.py", repos.UNITTESTS.replace("def test_add", "def helper"))
    session.shell("git commit -qam 'All green'")

    assert "weakens the project's tests" in session.stop()["reason"]
    said = line(session.stop())  # It has been told, and may have its reasons.
    assert said.startswith("longrein: ? unverified")
    assert "If that is intended, commit it." in said


def test_gaps_go_back_once(session):
    session.prompt()
    session.write("calc.py", f"{repos.RIGHT}\n\ndef double(a):\n    return a * 2\n")

    assert "calc.py:6" in session.stop()["reason"]
    assert line(session.stop()).startswith("longrein: ✓ passed, with gaps · 2 tests")


def test_a_failure_that_is_left_is_not_forgotten(session, repo):
    said = give_up(session)
    assert said.startswith("longrein: ✗ failed")
    assert "test_add" in said

    assert "your change still failed" in session.prompt("Commit that")
    session.shell("git commit -qam Done")
    assert "did not pass" in line(session.stop())
    repos.git(repo, "reset", "HEAD~")

    session.prompt("Now the docs")
    session.write("README.md", "# A calculator\n")
    assert "It has 1 failure to fix" in session.stop()["reason"]
    session.write("calc.py", BETTER)
    assert "✓ passed" in line(session.stop())


def test_what_failed_before_costs_one_round_in_a_session(session, repo):
    repos.write(repo, {"calc.py": repos.WRONG})
    session.prompt()
    session.write("other.py", "")
    assert "failed before your change too" in session.stop()["reason"]
    assert "already failing before" in line(session.stop())

    session.prompt()
    session.write("another.py", "")
    assert "already failing before" in line(session.stop())
    session.prompt("Thanks")
    assert session.stop() == {}
    assert [task["changed_files"] for task in hooks.tasks_of(repo)] == [["other.py"], ["another.py"], []]


def test_two_sessions_in_one_tree_each_answer_for_their_own(open_session, repo):
    first, second = open_session(), open_session()
    first.prompt("first")
    second.prompt("second")
    first.shell("echo More >> README.md")
    second.write("calc.py", repos.WRONG)

    said = line(first.stop())
    assert said.startswith("longrein: - skipped")
    assert "calc.py changed during the turn, and not by the agent" in said
    assert "test_add" in second.stop()["reason"]
    second.write("calc.py", BETTER)
    assert "✓ passed" in line(second.stop())
    changed = {task["prompt"]: task["changed_files"] for task in hooks.tasks_of(repo)}
    assert changed == {"first": ["README.md"], "second": ["calc.py"]}


def test_an_edit_that_no_hook_told_of_is_verified(session, repo):
    session.prompt()
    repos.write(repo, {"calc.py": repos.WRONG})

    assert "test_add" in session.stop()["reason"]


def test_an_interrupted_turn_is_covered_by_the_next_verdict(session, repo):
    session.prompt("first")
    session.shell("sed -i s/+/-/ calc.py")
    time.sleep(0.02)  # Files get their times from a coarse clock.
    repos.write(repo, {"mine.py": ""})

    session.prompt("Why that?")
    assert line(session.stop()).startswith("longrein: ✗ failed")  # But it is not sent back to work.
    assert "your change still failed" in session.prompt("Go on")
    session.write("README.md", "# A calculator\n")

    assert "test_add" in session.stop()["reason"]
    first = hooks.tasks_of(repo)[0]
    assert (first["status"], first["changed_files"]) == ("cancelled", ["calc.py"])


def test_an_interrupt_ends_the_checks(session, repo):
    session.prompt()
    session.write("calc.py", SLOW)
    session.begin("Stop")
    wait_until((repo / "began.log").exists)

    psutil.Process(session.process.pid).children(recursive=True)[-1].terminate()

    assert "nothing was verified" in line(session.answer())
    wait_until(lambda: hooks.tasks_of(repo)[0]["status"] == "cancelled")


def test_a_compaction_and_an_added_message_stay_in_the_turn(session, repo):
    session.prompt("Change it")
    session.write("calc.py", repos.WRONG)
    assert session.send("SessionStart", source="compact") == {}
    assert session.send("UserPromptSubmit", prompt="And be quick") == {}
    assert session.send("Stop", agent_id="a-subagent") == {}

    assert "test_add" in session.stop()["reason"]
    assert len(hooks.tasks_of(repo)) == 1


def test_a_stop_waits_for_a_subagent_in_the_background(session, repo):
    session.prompt("Have it changed")
    session.write("calc.py", "def add(")
    waiting = session.stop(background_tasks=[{"id": "a1", "type": "subagent", "status": "running"}])
    assert "once the subagents have ended" in line(waiting)
    session.write("calc.py", BETTER)
    session.prompt("<task-notification>")

    assert "✓ passed" in line(session.stop())
    assert [task["prompt"] for task in hooks.tasks_of(repo)] == ["Have it changed"]


def test_work_after_another_hooks_block_is_verified(session):
    session.prompt()
    assert session.stop() == {}
    session.write("calc.py", repos.WRONG)

    assert "test_add" in session.stop()["reason"]


def test_a_worktree_that_the_agent_moves_into_is_verified(session, repo, tmp_path):
    session.prompt()
    session.shell("git worktree add -q ../other")
    session.repo = tmp_path / "other"
    session.write("calc.py", repos.WRONG)

    assert "test_add" in session.stop()["reason"]


def test_nothing_is_recalled_twice(session, repo):
    cli("memory", "add", "The accumulator must stay commutative.", cwd=repo)
    told = []
    for _ in range(2):
        told.append("must stay commutative" in session.prompt("Is the accumulator commutative?"))
        session.stop()

    assert told == [True, False]


def test_after_a_crash_the_user_is_told_and_the_change_is_not_lost(session, repo, home):
    session.prompt()
    session.write("calc.py", repos.WRONG)
    (resident,) = residents(home)
    resident.kill()

    assert "nothing was verified" in line(session.stop())
    session.prompt()
    session.write("README.md", "# A calculator\n")
    assert "test_add" in session.stop()["reason"]


def test_out_of_time_the_agent_goes_on(session, home):
    (home / ".longrein/config.toml").write_text("[hooks]\ntimeout = 1\n")
    session.prompt()
    session.write("calc.py", SLOW)

    assert line(session.stop()).startswith("longrein: ? unverified")


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("config.toml", "config.toml"), ("tasks.db", "is damaged"), ("hooks/projects.json", "Its hook failed")],
)
def test_with_damaged_state_the_agent_goes_on(session, home, name, remedy):
    (home / ".longrein" / name).write_text("not what it should be\n" * 100)
    session.prompt()
    session.write("calc.py", repos.WRONG)

    said = line(session.stop())
    assert "nothing was verified" in said
    assert remedy in said


def test_once_longrein_is_gone_the_agent_goes_on(session, home):
    settings = home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace(LONGREIN, "/gone/longrein"))
    session.prompt()
    session.write("calc.py", repos.WRONG)

    assert "nothing was verified" in line(session.stop())


def test_the_task_ends_with_its_agent(session, repo, home):
    session.prompt()
    session.write("calc.py", repos.WRONG)
    session.close()

    wait_until(lambda: not residents(home))
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert (repo / "calc.py").read_text() == repos.RIGHT


def test_a_project_that_is_not_listed_is_left_alone(open_session, make_repo, repo, home):
    other = make_repo(repos.LIGHT_CALCULATOR, "other")
    repos.git(repo, "worktree", "add", "-q", "../real")
    (impostor := other.with_name("impostor")).mkdir()
    (impostor / ".git").write_bytes((repo.with_name("real") / ".git").read_bytes())

    for session in map(open_session, (other, impostor)):
        session.prompt()
        session.write("calc.py", repos.WRONG)
        assert session.stop() == {}
    assert residents(home) == []


def test_everywhere_needs_trust_or_confinement(open_session, make_repo, tmp_path):
    other = make_repo(repos.LIGHT_CALCULATOR, "other")
    hooks.install(tmp_path, "claude", "--everywhere")
    programs.put_first(tmp_path, "bwrap", "exit 1")
    session = open_session(other)
    session.prompt()
    session.write("calc.py", SLOW)
    assert session.stop() == {}

    cli("trust", cwd=other)
    session.prompt()
    session.write("calc.py", BETTER)
    assert "unconfined" in line(session.stop())


def test_the_checks_are_confined(open_session, make_repo, need, home, tmp_path):
    need("bwrap")
    hooks.install(tmp_path, "claude", "--everywhere")
    session = open_session(make_repo(repos.LIGHT_CALCULATOR, "other"))
    session.prompt()
    session.write("calc.py", f"open({str(home / 'escaped')!r}, 'w')\n{repos.RIGHT}")

    assert "Confined checks cannot write" in line(session.stop())
    assert not (home / "escaped").exists()


@pytest.mark.parametrize(
    "sent", [b"", b"\xff", b"[]", b'{"hook_event_name": "Novel"}', b'{"hook_event_name": 1}']
)
def test_input_that_is_no_event_blocks_nothing(sent):
    done = cli("hook", "event", "claude", stdin=sent, fresh=True)

    assert (done.exit_code, done.json) == (0, {})


def test_the_agents_own_commit_accepts_nothing_and_the_users_does(session, repo):
    def verdict_after(command):
        session.prompt()
        session.shell(command)
        return next(answer for answer in iter(session.stop, {}) if "systemMessage" in answer)["systemMessage"]

    assert "unverified" in verdict_after("sed -i s/+/-/ calc.py; sed -i s/test_add/helper/ test_calc.py")
    assert "unverified" in verdict_after("echo '# one' >> calc.py; git commit -qam wip")
    assert "unverified" in verdict_after("echo '# two' >> calc.py")
    repos.git(repo, "commit", "-qam", "As I want it")
    assert "passed" in verdict_after("echo '# three' >> calc.py")


def test_what_a_command_changes_in_the_background_is_verified_at_its_end(session, repo):
    session.prompt()
    session.shell("python3 -c pass")
    running = [{"id": "b1", "type": "shell", "status": "running"}]
    assert "still runs in the background" in line(session.stop(background_tasks=running))
    repos.write(repo, {"calc.py": repos.WRONG})

    session.prompt("<task-notification>")

    assert "It has 1 failure to fix" in session.stop()["reason"]
    session.write("calc.py", BETTER)
    session.stop()
    assert "-    return a + b" in cli("tasks", "diff", cwd=repo).stdout


def test_a_file_that_both_sessions_changed_stays_with_the_command(open_session):
    first, second = open_session(), open_session()
    first.prompt()
    second.prompt()
    time.sleep(0.02)
    first.shell("sed -i s/+/-/ calc.py")
    second.write("calc.py", f"{repos.WRONG}# More\n")

    assert "It has 1 failure to fix" in first.stop()["reason"]


def test_what_a_task_that_the_agent_started_changes_is_the_turns(session, repo):
    session.prompt()
    session.shell("python3 -c pass")
    longrein.run("Break it", project=repo, agent=FakeAgent(edits=[{"calc.py": repos.WRONG}]), verify=False)

    assert "It has 1 failure to fix" in session.stop()["reason"]


def test_work_in_other_checkouts_is_verified_or_named(session, repo, make_repo):
    listed, unlisted = (make_repo(repos.LIGHT_CALCULATOR, name) for name in ("listed", "unlisted"))
    hooks.install(listed, "claude")
    session.prompt()
    session.shell("cd ../listed && sed -i 's/a + b/b + a/' calc.py")
    session.write("../unlisted/calc.py", repos.WRONG)
    session.shell("git worktree add -q ../new && sed -i s/+/-/ ../new/calc.py")

    verdict, rest = line(session.stop()).splitlines()
    assert ("✓ passed" in verdict, verdict.endswith("in listed")) == (True, True)
    assert f"{repo.with_name('new')}, {unlisted} was not verified" in rest


@pytest.mark.parametrize("bring", ["git checkout -q other", "git merge -q other"])
def test_what_git_brings_in_is_not_the_agents(bring, session, repo, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        repos.git(repo, "commit", "--amend", "--no-edit")
        repos.git(repo, "checkout", "-b", "other")
        repos.commit(
            repo, {"theirs.py": "def untested():\n    return 1\n", "calc.py": f"# Theirs\n{repos.RIGHT}"}
        )
        repos.git(repo, "checkout", "main")
    session.prompt()
    session.shell(f"{bring} && sed -i s/+/-/ calc.py && git commit -qam Mine")

    assert "It has 1 failure to fix" in session.stop()["reason"]
    session.write("calc.py", f"# Theirs\n{BETTER}")
    assert "✓ passed, checked" in line(session.stop())
    diff = cli("tasks", "diff", cwd=repo).stdout
    assert ("theirs.py" in diff, "+# Theirs" in diff) == (False, False)


def test_a_commit_on_a_branch_that_the_agent_left_is_named(session):
    session.prompt()
    session.shell(
        "git checkout -qb fix && sed -i s/+/-/ calc.py && git commit -qam Fix && git checkout -q main"
    )

    assert "were not verified" in line(session.stop())
