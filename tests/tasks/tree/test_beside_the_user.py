"""The user keeps working while a task runs. Nothing of theirs is claimed, changed or lost."""

import os
from pathlib import Path

import pytest

import longrein
from longrein import agents
from longrein._git.large_files import LARGE
from longrein._tasks.tree.branch_watch import is_a_move
from longrein._tasks.tree.reach import Reach
from longrein.agents import Adapter
from longrein.agents._internal import only_looks
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import background, cli, wait_until
from rig.repos import RIGHT, WRONG, git

HALF_TYPED = {"test_draft.py": "def test_draft(:\n"}
MINE = "# mine\n"


class Watched(FakeAgent):
    """`meanwhile` is what the user does once the agent has its first prompt."""

    def __init__(self, edits, meanwhile):
        super().__init__(edits)
        self._meanwhile = [meanwhile]

    def _take_turn(self, prompt):
        while self._meanwhile:
            self._meanwhile.pop()()
        return super()._take_turn(prompt)


def run(repo, agent, **options):
    return longrein.run("Go", project=repo, agent=agent, approve=lambda request: True, **options)


def saving(repo, files):
    return lambda: repos.write(repo, files)


def codes(report):
    return [notice.code for notice in report.notices if notice.code != "unconfined"]


def during_a_request(repo, model, agent, meanwhile, *flags):
    """The model's first answer waits for the user."""
    with background("run", "-C", repo, "--agent", agent, "--json", *flags, "Go") as process:
        wait_until(lambda: model.requests)
        meanwhile()
        process.communicate()
    return process.returncode, cli("tasks", "show", "--json", cwd=repo).json


def test_a_file_saved_during_an_answer_is_not_the_agents(agent, model, repo):
    model.script({"shell": "cat calc.py", "delay": 1}, {"say": "It adds."})

    exit_code, report = during_a_request(repo, model, agent, saving(repo, HALF_TYPED))

    assert (exit_code, report["changed_files"], len(report["attempts"])) == (0, [], 1)
    assert "edited-meanwhile" in [notice["code"] for notice in report["notices"]]


def test_nor_is_it_once_codex_has_looked_around_in_its_usual_way(install_agent, model, repo):
    model.script({"shell": "find . -name '*.py' | sort; nl -ba calc.py | sed -n '1,20p'", "delay": 1})
    exit_code, report = during_a_request(repo, model, install_agent("codex"), saving(repo, HALF_TYPED))
    assert (exit_code, report["changed_files"]) == (0, [])


@pytest.mark.quick
@pytest.mark.parametrize(
    "script",
    ["rg -n 'a|b' -g '*.py' --pretty src", "cd src && cat *.py", "sed -n '1,$p' a b", "git diff | head -9"],
)
def test_commands_that_only_look(script):
    assert only_looks(script)


@pytest.mark.quick
@pytest.mark.parametrize(
    "script",
    [
        *("sed -i s/a/b/ a", "sed -n 1p -i a", "sed -n 'w b' a", "sed -n '1p\nw b' a", "sed -n 1p *"),
        *("find . -delete", "find . '-exec' rm '{}' +", "find . -fprint a", "rg --pre=sh a", "rg --pre sh a"),
        *(
            "sort -o a a",
            "echo a > b",
            "cat a | tee b",
            "ls $(make)",
            "ls\nmake",
            "git diff --output=a",
            "./ls",
        ),
    ],
)
def test_commands_that_may_write(script):
    assert not only_looks(script)


def test_a_refused_command_changed_nothing(install_agent, model, repo):
    model.script({"shell": "make clean", "delay": 1}, {"say": "I may not."})
    _, report = during_a_request(repo, model, install_agent("claude"), saving(repo, HALF_TYPED))
    assert report["changed_files"] == []


@pytest.mark.quick
@pytest.mark.parametrize(("name", "may_have_written"), [("claude", False), ("codex", True)])
def test_a_refusal_that_follows_a_try_in_the_sandbox_rules_out_no_edit(name, may_have_written):
    reach = Reach(agents.get_agent(name))
    for event in (
        agents.ToolStarted(id="call", name="shell", summary="make", input={"command": "make"}),
        agents.ApprovalRequested(id="ask", kind="command", tool="shell", summary="run make", command="make"),
        agents.ApprovalResolved(id="ask", summary="run make", approved=False, by="nobody"),
        agents.ToolCompleted(id="call", ok=False),
    ):
        reach.see(event)
    assert reach.is_unbounded == may_have_written


def test_what_a_command_wrote_before_a_sandbox_stopped_it_is_verified(install_agent, model, repo, home):
    model.script({"shell": f"sed -i s/+/-/ calc.py; touch {home}/outside"})
    report = cli("run", "--agent", install_agent("codex"), "--fix-rounds=0", "--json", "Go", cwd=repo).json
    assert (report["changed_files"], report["verdict"]) == (["calc.py"], "failed")


def test_an_adapter_that_may_not_report_its_tools_answers_for_every_change(repo):
    silent = Adapter(name="silent", connect=Watched([], saving(repo, {"calc.py": WRONG}))._connect)
    assert run(repo, silent, fix_rounds=0).verdict == "failed"


def test_a_failure_in_the_users_file_is_not_called_the_agents_and_undo_brings_the_file_back(repo):
    draft = {"test_draft.py": "def test_draft():\n    assert False\n"}
    agent = Watched([{"calc.py": RIGHT + "\n"}, {"test_draft.py": None}], saving(repo, draft))

    report = run(repo, agent, fix_rounds=1)

    assert [failure.preexisting for failure in report.attempts[0].verification.failures] == [True]
    assert "The user changed test_draft.py while you worked" in agent.prompts[1]
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert git(repo, "status", "--porcelain", "--", "*.py") == "?? test_draft.py\n"


def test_a_half_typed_file_beside_the_agents_edit_is_an_old_failure(repo):
    report = run(repo, Watched([{"new.py": ""}], saving(repo, HALF_TYPED)), fix_rounds=0)
    assert [failure.preexisting for failure in report.verification.failures] == [True]


def test_what_a_fix_round_removes_stays_in_its_attempt(repo):
    agent = Watched([{"../approved": ""}, {"test_draft.py": None}], saving(repo, HALF_TYPED))

    report = run(repo, agent, fix_rounds=1)

    assert (report.changed_files, "no edit of yours explains test_draft.py" in agent.prompts[1]) == ((), True)
    assert f"tasks diff {report.id} --attempt 1" in report.notices[-1].message
    git(repo, "gc", "--quiet", "--prune=now")
    assert "+def test_draft(:" in cli("tasks", "diff", report.id, "--attempt", 1).stdout
    assert cli("tasks", "diff", report.id, "--attempt", 2).stdout == ""
    assert cli("tasks", "diff", report.id, "--attempt", 3).exit_code == 2


def test_undo_leaves_what_the_user_saved_before_the_agents_edit(repo):
    report = run(
        repo, Watched([{"calc.py": MINE + WRONG}], saving(repo, {"calc.py": MINE + RIGHT})), verify=False
    )

    assert (codes(report), "+# mine" in cli("tasks", "diff", cwd=repo).stdout) == ([], False)
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert (repo / "calc.py").read_text() == MINE + RIGHT


def test_with_each_real_agent_too_and_a_file_that_it_only_read_stays_the_users(each_agent, model, repo):
    notes = repo / "notes.txt"
    # Qwen overwrites only what it has read with its own tool.
    read = {"tool": "read_file", "args": {"file_path": str(notes)}}
    model.script(
        {"shell": "cat calc.py", "delay": 1},
        read if each_agent == "qwen" else {"shell": "cat notes.txt"},
        {"write": str(notes), "text": MINE * 2},
    )

    exit_code, report = during_a_request(
        repo, model, each_agent, saving(repo, {"notes.txt": MINE, **HALF_TYPED}), "--no-verify"
    )
    cli("tasks", "undo", cwd=repo)

    assert (exit_code, report["changed_files"]) == (0, ["notes.txt"])
    assert "edited-meanwhile" in [notice["code"] for notice in report["notices"]]
    assert (MINE in notes.read_text(), (repo / "test_draft.py").exists()) == (True, True)


@pytest.mark.parametrize("after_a_command", [False, True])
def test_lines_that_the_agent_overwrites_are_kept(repo, after_a_command):
    edits = {"../approved": ""} if after_a_command else {}
    agent = Watched([edits | {"calc.py": WRONG}], saving(repo, {"calc.py": MINE + RIGHT}))

    (notice,) = run(repo, agent, verify=False).notices

    assert Path(notice.message.split()[-1].rstrip(".")).read_text() == MINE + RIGHT
    assert cli("tasks", "undo", cwd=repo).exit_code == (2 if after_a_command else 0)


@pytest.fixture
def with_another_branch(repo):
    git(repo, "checkout", "--quiet", "-b", "other")
    repos.commit(repo, HALF_TYPED)
    git(repo, "checkout", "--quiet", "main")


@pytest.mark.usefixtures("with_another_branch")
@pytest.mark.parametrize(
    "move", ["checkout other", "checkout --detach other", "merge other", "switch -c new"]
)
def test_a_move_of_the_checkout_stops_the_task(repo, move):
    agent = Watched([{"../approved": "", "new.py": ""}], lambda: git(repo, *move.split()))

    report = run(repo, agent)

    assert (report.error.code, report.changed_files, len(agent.prompts)) == ("branch-moved", ("new.py",), 1)
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.usefixtures("with_another_branch")
def test_a_move_stops_a_turn_that_is_under_way(install_agent, model, repo):
    model.script({"write": str(repo / "late.py"), "text": "", "delay": 80})
    exit_code, report = during_a_request(
        repo, model, install_agent("claude"), lambda: git(repo, "switch", "other")
    )
    assert (exit_code, report["error"]["code"], report["changed_files"]) == (4, "branch-moved", [])


@pytest.mark.usefixtures("with_another_branch")
def test_a_move_during_the_checks_gives_no_verdict(repo):
    def switch(event):
        if event.type == "check.started":
            git(repo, "switch", "other")

    report = run(repo, FakeAgent([{"new.py": ""}]), on_event=switch)

    assert (report.error.code, report.verdict, report.changed_files) == ("branch-moved", None, ("new.py",))


def test_an_agent_may_branch_and_commit(install_agent, model, repo):
    model.script({"shell": "git switch -c fix && echo >> calc.py && git commit -am Fix"})
    report = cli("run", "--agent", install_agent("claude"), "--access", "full", "--json", "Go", cwd=repo).json
    assert (report["verdict"], report["changed_files"]) == ("passed", ["calc.py"])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("switched", "verbs", "agent_ran_git", "moved"),
    [
        (False, {"commit"}, False, False),
        (False, {"commit", "pull"}, False, True),
        (False, {"reset"}, False, True),
        (True, set(), False, True),
        (False, {"rebase"}, True, False),
        (True, {"commit"}, True, False),
        (True, {"checkout"}, True, True),
    ],
)
def test_what_counts_as_a_move(switched, verbs, agent_ran_git, moved):
    assert is_a_move(switched=switched, verbs=verbs, agent_ran_git=agent_ran_git) == moved


def test_a_large_untracked_file_is_not_stored(repo, home):
    repos.write(repo, {"data.bin": os.urandom(LARGE + 1)})
    sizes = []

    def measure():
        sizes.extend(file.stat().st_size for file in (home / ".longrein/snapshots").rglob("*"))

    assert run(repo, Watched([{"calc.py": WRONG}], measure), verify=False).changed_files == ("calc.py",)
    assert 0 < sum(sizes) < LARGE / 10


def test_a_large_untracked_file_that_the_agent_deletes_comes_back(repo):
    repos.write(repo, {"data.bin": (content := b"row\n" * LARGE)})
    assert run(repo, FakeAgent([{"data.bin": None}]), verify=False).changed_files == ("data.bin",)
    assert cli("tasks", "undo", cwd=repo).exit_code == 0
    assert (repo / "data.bin").read_bytes() == content


def test_a_write_into_a_large_untracked_file_is_verified_and_named(repo):
    test = "import os\n\ndef test_data():\n    assert os.path.getsize('data.bin') > 9\n"
    repos.commit(repo, {"test_data.py": test})
    repos.write(repo, {"data.bin": bytes(LARGE + 1)})

    report = run(repo, Watched([{"../approved": ""}], saving(repo, {"data.bin": "cut"})), fix_rounds=0)

    assert (report.verdict, codes(report)) == ("failed", ["unseen"])


def test_the_base_has_a_large_untracked_file_too(repo):
    test = "from calc import add\n\ndef test_data():\n    assert add(len(open('data.bin').read(2)), 1) == 3\n"
    repos.commit(repo, {"test_calc.py": test})
    repos.write(repo, {"data.bin": bytes(LARGE + 1)})

    (failure,) = run(repo, FakeAgent([{"calc.py": WRONG}]), fix_rounds=0).verification.failures

    assert not failure.preexisting
