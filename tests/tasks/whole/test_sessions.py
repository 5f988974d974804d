"""One diff, undo, verdict, page and cost for all the tasks of a session."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import longrein
from longrein import Usage
from longrein._core.disk.state import state_folder
from longrein._tasks.whole.account import total_usage
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import Terminal, cli
from rig.repos import RIGHT, WRONG, git

TIDY = "def add(a, b):\n    return b + a\n"


def text(**changed):
    """Twenty lines, of which `n3="x"` replaces the third."""
    return "".join(f"{changed.get(f'n{number}', number)}\n" for number in range(1, 21))


@pytest.fixture
def repo(make_repo):
    return make_repo({**repos.LIGHT_CALCULATOR, "deep/er/list.txt": text(), "list.txt": text()})


@pytest.fixture
def turn(repo):
    """Runs the session's next task. `meanwhile` acts in its turn, as a command would."""
    reports = []

    def run(edits, *, name="fake", meanwhile=None, prompt="Go", **options):
        if meanwhile:
            edits = {str(repo.parent / "pause"): "", **edits}
            options["approve"] = lambda request: meanwhile() or True
        options = {"verify": False, "fix_rounds": 0, "continue_last": bool(reports), **options}
        reports.append(longrein.run(prompt, project=repo, agent=FakeAgent([edits], name=name), **options))
        return reports[-1]

    return run


def whole(repo, verb, *more):
    return cli("tasks", verb, "--whole", *more, cwd=repo)


def changed_lines(patch):
    return [line for line in patch.splitlines() if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


def test_the_diff_is_the_net_change_and_undo_takes_it_all_out(repo, turn):
    longrein.run("Another session", project=repo, agent=FakeAgent([{"other.txt": "o\n"}]), verify=False)
    first = turn({"list.txt": text(n1="one"), "passing.txt": "p\n", "image.bin": bytes(range(256))})
    turn({})
    turn({"list.txt": text(n1="uno"), "passing.txt": None, "deep/er/list.txt": None, "moved.txt": text()})

    patch = whole(repo, "diff", first.id).stdout
    assert (changed_lines(patch), "rename to moved.txt" in patch) == (["-1", "+uno"], True)
    shown = whole(repo, "show", "--json").json
    assert shown["changed_files"] == ["deep/er/list.txt", "image.bin", "list.txt", "moved.txt"]
    assert (len(shown["tasks"]), shown["tasks"][0], shown["verdict"]) == (3, first.id, None)

    assert whole(repo, "undo").exit_code == 0
    assert git(repo, "status", "--porcelain") == "?? other.txt\n"
    assert [task["undone"] for task in cli("tasks", "list", "--json").json] == [True, False, True, False]
    assert (whole(repo, "diff").stdout, whole(repo, "undo").stdout) == ("", "Nothing to restore.\n")
    assert "Verdict   undone" in whole(repo, "show").stdout
    subprocess.run(["git", "apply"], cwd=repo, input=patch.encode(), check=True)
    assert (repo / "image.bin").read_bytes() == bytes(range(256))


def test_what_the_user_edits_between_and_after_is_neither_shown_nor_lost(repo, turn):
    repos.write(repo, {"deep/uncommitted.txt": "mine\n"})  # Its folder's tree is in no commit and no pack.
    turn({"list.txt": text(n1="one")})
    repos.write(repo, {"list.txt": text(n1="one", n8="mine"), "calc.py": TIDY})
    turn({"list.txt": text(n1="one", n8="mine", n14="two")})
    repos.write(repo, {"list.txt": text(n1="one", n8="mine", n14="two", n20="later")})

    diff = whole(repo, "diff")
    assert (changed_lines(diff.stdout), diff.stderr) == (["-1", "+one", "-14", "+two"], "")
    assert whole(repo, "undo", "--json").json["restored"] == ["list.txt"]
    assert (repo / "list.txt").read_text() == text(n8="mine", n20="later")
    assert (repo / "calc.py").read_text() == TIDY


def test_a_line_of_the_users_that_the_agent_took_out_comes_back(repo, turn):
    turn({"list.txt": text(n1="one")})
    repos.write(repo, {"list.txt": text(n1="one", n8="mine")})
    turn({"list.txt": text()})

    assert changed_lines(whole(repo, "diff").stdout) == ["-mine", "+8"]
    assert whole(repo, "undo").exit_code == 0
    assert (repo / "list.txt").read_text() == text(n8="mine")


def test_an_edit_of_the_agents_own_lines_splits_the_diff_and_stops_the_undo(repo, turn):
    turn({"list.txt": text(n1="one"), "new.txt": "n\n"})
    repos.write(repo, {"list.txt": text(n1="mine")})
    turn({"list.txt": text(n1="mine", n14="two")})

    diff = whole(repo, "diff")
    assert sorted(changed_lines(diff.stdout)) == ["+n", "+one", "+two", "-1", "-14"]
    assert "in parts" in diff.stderr
    refused = whole(repo, "undo", "--json")
    assert (refused.exit_code, refused.json["error"]["code"]) == (1, "conflict")
    assert (repo / "list.txt").read_text() == text(n1="mine", n14="two")
    assert (repo / "new.txt").exists()
    assert not any(task["undone"] for task in cli("tasks", "list", "--json").json)


def test_what_was_undone_or_taken_back_by_hand_is_passed_over(repo, turn):
    turn({"list.txt": text(n1="one"), "calc.py": TIDY})
    turn({"list.txt": text(n1="two")})
    cli("tasks", "undo", turn({"dropped.txt": "d\n"}).id)
    assert "dropped" not in whole(repo, "diff").stdout

    repos.write(repo, {"list.txt": text(n1="one"), "calc.py": RIGHT, "dropped.txt": "mine now\n"})
    assert whole(repo, "undo", "--json").json["restored"] == ["list.txt"]
    assert git(repo, "status", "--porcelain") == "?? dropped.txt\n"


def test_a_file_that_may_be_the_users_is_asked_about_once(repo, turn):
    turn({"calc.py": TIDY}, meanwhile=lambda: repos.write(repo, {"list.txt": text(n1="a")}))
    turn({}, meanwhile=lambda: repos.write(repo, {"list.txt": text(n1="b")}))

    assert whole(repo, "undo", "--json").json["error"]["code"] == "unexplained"
    assert (repo / "calc.py").read_text() == TIDY
    with Terminal("tasks", "undo", "--whole", "-C", repo, columns=80) as terminal:
        terminal.reply("Restore it?", "n")
        assert terminal.finish() == 0
    assert [(repo / name).read_text() for name in ("calc.py", "list.txt")] == [RIGHT, text(n1="b")]


def test_a_killed_task_is_not_given_the_work_of_later_ones(repo, turn):
    turn({"first.txt": "1\n"})
    edits = {"list.txt": text(n1="killed"), "own.txt": "o\n", str(repo.parent / "pause"): ""}
    script = (
        f"import os, longrein; agent = longrein.testing.FakeAgent([{edits!r}])\n"
        "longrein.run('Go', agent=agent, continue_last=True, approve=lambda request: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=repo).returncode == 9
    turn({"list.txt": text(n1="killed", n2="next"), "deep/er/list.txt": None, "last.txt": "l\n"})

    diff = whole(repo, "diff")
    assert [line for line in changed_lines(diff.stdout) if line[0] == "+"] == [
        *("+1", "+l", "+killed", "+next", "+o")
    ]
    assert all(words in diff.stderr for words in ("did not record its change", "may be yours: list.txt"))
    assert whole(repo, "undo", "--unexplained", "restore").exit_code == 0
    assert git(repo, "status", "--porcelain") == ""


def test_a_pruned_task_is_named_instead_of_left_out(repo, turn):
    first = turn({"list.txt": text(n1="one")})
    turn({"new.txt": "n\n"})
    shutil.rmtree(state_folder() / "snapshots" / first.id)

    for verb in ("diff", "undo"):
        done = whole(repo, verb)
        assert (done.exit_code, done.stdout, f"{first.id} were pruned" in done.stderr) == (1, "", True)
    assert whole(repo, "show", "--json").json["changed_files"] == ["list.txt", "new.txt"]
    assert "were pruned" in whole(repo, "show", "--html", "-").stdout
    assert (repo / "new.txt").exists()


def test_the_session_goes_on_through_a_takeover_and_a_fallback(repo, turn):
    first = turn({"a.txt": "a\n"})
    second = turn({"b.txt": "b\n"}, name="other")
    spare = FakeAgent([{"calc.py": TIDY}], name="spare")
    third = turn({"calc.py": WRONG}, name="other", verify=True, fallback=spare)

    assert len({first.session_id, second.session_id, third.session_id}) == 3
    for task in (first, third):
        assert whole(repo, "show", task.id, "--json").json["tasks"] == [first.id, second.id, third.id]


def test_undo_reaches_the_tree_and_the_worktree_or_neither(repo, turn):
    turn({"here.txt": "h\n"})
    turn({"applied.txt": "a\n"}, worktree=True)
    assert cli("tasks", "apply", cwd=repo).exit_code == 0
    checkout = repo / turn({"list.txt": text(n1="one")}).worktree
    assert changed_lines(whole(repo, "diff").stdout) == ["+a", "+h", "-1", "+one"]

    repos.write(checkout, {"list.txt": text(n1="mine")})
    assert whole(repo, "undo").exit_code == 1
    assert git(repo, "status", "--porcelain") == "?? applied.txt\n?? here.txt\n"

    repos.write(checkout, {"list.txt": text(n1="one")})
    assert whole(repo, "undo", "--json").json["worktree"] == str(checkout)
    assert (git(repo, "status", "--porcelain"), git(checkout, "status", "--porcelain")) == ("", "")
    assert (checkout / "list.txt").read_text() == text()


def test_a_discarded_worktree_counts_until_the_session_goes_on(repo, turn):
    turn({"lost.txt": "l\n"}, worktree=True)
    cli("tasks", "discard", cwd=repo)
    assert changed_lines(whole(repo, "diff").stdout) == ["+l"]
    assert "was discarded" in whole(repo, "undo").stderr

    turn({"kept.txt": "k\n"}, worktree=True)
    assert changed_lines(whole(repo, "diff").stdout) == ["+k"]
    assert "discarded" in whole(repo, "show").stdout


def verdict(repo):
    shown = whole(repo, "show", "--json").json
    return shown["verdict"], " ".join(notice["message"] for notice in shown["notices"])


def test_a_pass_makes_up_for_the_failure_that_it_covers(repo, turn):
    failed = turn({"calc.py": WRONG}, verify=True)
    turn({}, verify=True)
    assert verdict(repo)[0] == "failed"
    mended = turn({"calc.py": TIDY}, verify=True)
    turn({}, verify=True)
    assert verdict(repo) == ("passed", "")
    assert "4 tasks, of which 2 changed nothing" in whole(repo, "show").stdout

    unchecked = turn({"extra.py": "A = 1\n"})
    assert (verdict(repo)[0], unchecked.id in verdict(repo)[1]) == ("unverified", True)
    cli("tasks", "undo", unchecked.id)
    assert verdict(repo) == ("passed", "")
    cli("tasks", "undo", mended.id)
    assert (verdict(repo)[0], failed.id in verdict(repo)[1]) == ("failed", True)


def test_a_pass_does_not_speak_for_work_that_it_did_not_cover(repo, turn):
    unchecked = turn({"extra.py": "A = 1\n"})
    repos.commit(repo, {})
    assert turn({"calc.py": TIDY}, verify=True).verdict == "passed"
    assert (verdict(repo)[0], unchecked.id in verdict(repo)[1]) == ("unverified", True)


@pytest.mark.parametrize("worktree", [False, True])
def test_a_pass_lapses_when_work_that_it_rested_on_is_undone(repo, turn, worktree):
    cli("tasks", "undo", turn({"early.py": "A = 1\n"}, worktree=worktree).id)
    helper = turn({"helper.py": "def plus(a, b):\n    return a + b\n"}, verify=True)
    turn({"calc.py": "from helper import plus as add\n"}, verify=True)
    assert cli("tasks", "apply", cwd=repo).exit_code == (0 if worktree else 2)
    assert verdict(repo) == ("passed", "")

    cli("tasks", "undo", helper.id)
    assert (verdict(repo)[0], f"{helper.id}, which was undone" in verdict(repo)[1]) == ("unverified", True)


@pytest.mark.proof
def test_the_grade_is_the_worst_of_the_passes(repo, turn):
    assert turn({"calc.py": TIDY}, verify=True).grade == "checked"
    assert whole(repo, "show", "--json").json["grade"] == "checked"
    turn({"extra.py": "def one():\n    return 1\n"}, verify=True, proof=False)
    assert whole(repo, "show", "--json").json["grade"] == "unknown"
    assert turn({"calc.py": TIDY + "\n\ndef two():\n    return 2\n"}, verify=True).grade == "gaps"
    assert "Verdict   passed, with gaps" in whole(repo, "show").stdout


def test_the_page_has_every_task_and_one_diff_and_no_secret(repo, turn):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    first = turn({"calc.py": WRONG}, verify=True, prompt=f"<b>Use</b> {secret}")
    last = turn({"calc.py": TIDY}, verify=True, prompt="Mend it")

    page = re.sub("</?span[^>]*>", "", whole(repo, "show", "--html", "-").stdout)  # Less its colours.
    assert all(part in page for part in (first.id, last.id, "&lt;b&gt;Use", "Mend it", "return b + a"))
    assert (page.count('class="file"'), secret in page, "<title>passed" in page) == (1, False, True)


PAID = Usage(input_tokens=10, output_tokens=2, cost_usd=0.1)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("other", "total"),
    [
        ({"usage": PAID, "undone": True}, Usage(input_tokens=20, output_tokens=4, cost_usd=0.2)),
        ({"usage": replace(PAID, cost_usd=None)}, Usage(input_tokens=20, output_tokens=4)),
        ({"usage": Usage()}, Usage()),
        ({"usage": Usage(), "attempts": (), "status": "error"}, PAID),
        ({"usage": Usage(), "attempts": (), "status": "error", "seconds": None}, Usage()),
    ],
    ids=["undone", "no price", "told nothing", "never began", "killed"],
)
def test_an_unknown_part_makes_the_sum_unknown(other, total):
    known = {"id": "a", "agent": "x", "prompt": "Go", "project": "/", "access": "full", "started_at": ""}
    paid = longrein.Report(**known, status="completed", seconds=1, usage=PAID)
    paid = replace(paid, attempts=(longrein.Attempt(text=""),))
    assert total_usage([paid, replace(paid, **other)]) == total


def test_flags_that_are_about_one_task_are_refused(repo, turn):
    turn({"a.txt": "a\n"})
    assert [whole(repo, "diff", "--attempt=1").exit_code, whole(repo, "show", "--follow").exit_code] == [2, 2]


@pytest.mark.parametrize("worktree", [False, True])
def test_a_running_task_shows_its_change_so_far_and_goes_on(repo, turn, worktree):
    turn({"earlier.txt": "e\n"})
    seen = {}

    def files():
        folders = (repo, state_folder() / "snapshots", state_folder() / "worktrees")
        return {file: file.read_bytes() for top in folders for file in top.rglob("*") if file.is_file()}

    def look(request):
        repos.write(repo, {"mine.txt": "m\n"})
        before = files()
        seen.update(own=cli("tasks", "diff", "--json", cwd=repo).json, whole=whole(repo, "diff").stdout)
        seen.update(show=whole(repo, "show", "--json").json, undo=whole(repo, "undo").exit_code)
        seen.update(attempt=cli("tasks", "diff", "--attempt=1", cwd=repo).exit_code, same=files() == before)
        return False

    report = turn(
        {"calc.py": TIDY, str(repo.parent / "pause"): "", "late.txt": "l\n"}, approve=look, worktree=worktree
    )

    assert ("+    return b + a" in seen["own"]["diff"], "late.txt" in seen["own"]["diff"]) == (True, False)
    notices = {notice["code"]: notice["message"] for notice in seen["own"]["notices"]}
    assert ("unfinished" in notices, "mine.txt" in notices.get("edited-meanwhile", "")) == (
        True,
        not worktree,
    )
    assert {"+e", "+    return b + a"} <= {*changed_lines(seen["whole"])}
    assert (seen["show"]["status"], seen["show"]["verdict"]) == ("running", None)
    assert (seen["undo"], seen["attempt"], seen["same"]) == (2, 2, True)
    assert (report.status, report.changed_files) == ("completed", ("calc.py", "late.txt"))
