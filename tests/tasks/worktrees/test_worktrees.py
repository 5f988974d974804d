"""Tasks in worktrees, and what becomes of their work."""

import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import javascript, repos
from rig.faces import cli
from rig.repos import RIGHT, WRONG

NOTED = RIGHT + "\n\n# A note.\n"


def run(repo, *edits, prompt="Go", **options):
    return longrein.run(prompt, project=repo, agent=FakeAgent(edits=list(edits)), worktree=True, **options)


def files_of(repo):
    return {f: f.read_bytes() for f in repo.rglob("*") if f.is_file() and ".git" not in f.parts}


def test_a_real_agent_works_beside_uncommitted_work_and_comes_back_to_it(agent, model, repo):
    repos.write(repo, {"calc.py": NOTED, "draft.txt": "mine", "staged.txt": "staged"})
    repos.git(repo, "add", "staged.txt")
    before, status = files_of(repo), repos.git(repo, "status", "--porcelain")
    model.script({"write": "first.py", "text": "A = 1\n"})
    first = cli("run", "--agent", agent, "--worktree", "--json", "Go", cwd=repo).json
    worktree = Path(first["worktree"])
    assert (first["verdict"], first["changed_files"], first["project"]) == ("passed", ["first.py"], str(repo))
    assert [(worktree / name).read_text() for name in ("calc.py", "draft.txt")] == [NOTED, "mine"]

    model.script({"write": "second.py", "text": "B = 2\n"})
    second = cli("run", "--continue", "--json", "More", cwd=repo).json
    assert (second["worktree"], second["session_id"]) == (first["worktree"], first["session_id"])
    assert (files_of(repo), repos.git(repo, "status", "--porcelain")) == (before, status)
    applied = cli("tasks", "apply", "--json", cwd=repo).json
    assert (applied["files"], applied["as_verified"]) == (["first.py", "second.py"], True)
    assert cli("tasks", "apply", cwd=repo).stdout == "Nothing to apply.\n"


def test_apply_merges_with_later_edits_and_undo_takes_it_out(repo):
    repos.commit(repo, {"old.txt": "old", "long.txt": "a\n\n\n\n\nz\n"})
    run(repo, {"long.txt": "A\n\n\n\n\nz\n", "old.txt": None, "d/new.bin": b"\0\xff"}, verify=False)
    repos.commit(repo, {"long.txt": "a\n\n\n\n\nZ\n"})
    said = cli("tasks", "apply", cwd=repo).stdout
    assert ("Run `longrein verify`" in said, "it was not verified" in said) == (True, True)
    assert [(repo / "long.txt").read_text(), (repo / "old.txt").exists()] == ["A\n\n\n\n\nZ\n", False]
    assert (repo / "d/new.bin").read_bytes() == b"\0\xff"
    run(repo, {"calc.py": NOTED}, verify=False)
    assert [cli("tasks", verb, cwd=repo).exit_code for verb in ("apply", "undo")] == [0, 0]
    assert (repo / "calc.py").read_text() == RIGHT
    assert cli("tasks", "apply", cwd=repo).stdout.startswith("Applied to calc.py.\n")
    assert cli("tasks", "show", "--json", cwd=repo).json["undone"] is False


def test_a_write_that_fails_halfway_changes_nothing(repo):
    repos.write(repo, {"z.txt": "mine\n", ".gitattributes": "z.txt filter=picky\n"})
    run(repo, {"a.txt": "a", "calc.py": NOTED, "z.txt": "theirs\n"}, verify=False)
    for name, value in {"clean": "cat", "smudge": "grep mine", "required": "true"}.items():
        repos.git(repo, "config", f"filter.picky.{name}", value)
    before = files_of(repo)
    done = cli("tasks", "apply", cwd=repo)
    assert (files_of(repo), "Nothing was applied" in done.stderr) == (before, True)


@pytest.mark.parametrize(
    "ours",
    [
        {"calc.py": WRONG},
        {"calc.py": None},
        {"new/a.txt": "mine"},
        {"new": "a file"},
        {"new/a.txt/b": "folder"},
    ],
)
@pytest.mark.parametrize("ignored", [False, True])
def test_a_conflict_changes_nothing(repo, ours, ignored):
    run(repo, {"calc.py": RIGHT.replace("a + b", "b + a"), "new/a.txt": "theirs", "z.txt": ""}, verify=False)
    repos.write(repo, ours | ({".gitignore": "new\n"} if ignored else {}))
    before = files_of(repo)
    done = cli("tasks", "apply", "--json", cwd=repo)
    assert (done.exit_code, done.json["error"]["code"], files_of(repo)) == (1, "conflict", before)


def test_a_worktree_deleted_by_hand_loses_no_work_and_discard_leaves_nothing(repo):
    agent = FakeAgent(edits=[{"calc.py": NOTED}, {"b.txt": "b"}])
    first = longrein.run("Go", project=repo, agent=agent, worktree=True, verify=False)
    shutil.rmtree(first.worktree)
    longrein.run("More", project=repo, agent=agent, continue_last=True, verify=False)
    assert Path(first.worktree, "calc.py").read_text() == NOTED
    shutil.rmtree(first.worktree)
    assert cli("tasks", "apply", "--json", cwd=repo).json["files"] == ["b.txt", "calc.py"]
    assert cli("tasks", "discard", cwd=repo).exit_code == 0
    assert (repos.git(repo, "branch"), len(repos.git(repo, "worktree", "list").splitlines())) == (
        "* main\n",
        1,
    )
    assert (
        "was removed" in cli("tasks", "apply", cwd=repo).stderr,
        "+b" in cli("tasks", "diff", cwd=repo).stdout,
    ) == (True, True)
    with pytest.raises(longrein.UsageError, match="--worktree"):
        longrein.run("Again", project=repo, agent=agent, continue_last=True)


def test_old_worktrees_go_unless_they_have_unapplied_work(repo, home):
    unapplied, unchanged, by_hand = run(repo, {"a.txt": "a"}, verify=False), run(repo), run(repo)
    applied = run(repo, {"b.txt": "b"}, verify=False)
    cli("tasks", "apply", cwd=repo)
    Path(by_hand.worktree, "mine.txt").write_text("mine")
    database = sqlite3.connect(home / ".longrein/tasks.db", isolation_level=None)
    database.execute("UPDATE worktrees SET used_at = 0")
    database.close()
    run(repo)
    assert [Path(r.worktree).exists() for r in (unapplied, by_hand, unchanged, applied)] == [
        True,
        True,
        False,
        False,
    ]


def test_a_repository_without_commits_and_a_folder_without_git(tmp_path):
    repos.write(tmp_path / "new", repos.LIGHT_CALCULATOR)
    with pytest.raises(longrein.UsageError, match="git init"):
        run(tmp_path / "new")
    repos.git(tmp_path / "new", "init")
    assert run(tmp_path / "new", {"calc.py": NOTED}).verdict == "passed"


def test_an_editable_install_loads_the_worktree_and_named_files_come_along(make_repo, python_with_pytest):
    tests = "import subprocess\n\ndef test_it():\n    assert open('.env').read() == 'x'\n"
    tests += "    subprocess.run(['check-it'], check=True)\n"
    repo = make_repo(
        {
            "lib/code/calc.py": RIGHT,
            "test_it.py": tests,
            ".gitignore": ".venv\n.env\nother\n",
            "longrein.toml": 'copy = [".env"]',
        }
    )
    shutil.copytree(python_with_pytest, repo / ".venv", symlinks=True)
    script = f"#!{repo}/.venv/bin/python\nimport calc\nassert calc.add(2, 3) == 5\n"
    repos.write(repo, {".env": "x", "other": "", ".venv/bin/check-it": script})
    (repo / ".venv/bin/check-it").chmod(0o755)
    next(repo.glob(".venv/lib/*/site-packages")).joinpath("calc.pth").write_text(f"{repo}/lib/code\n")
    report = run(repo, {"lib/code/calc.py": WRONG}, {"lib/code/calc.py": NOTED})
    assert [attempt.verification.verdict for attempt in report.attempts] == ["failed", "passed"]
    assert not Path(report.worktree, "other").exists()


def test_a_search_path_into_the_users_checkout_is_led_into_the_worktree(make_repo, monkeypatch):
    tests = "import calc\n\ndef test_it():\n    assert calc.add(2, 3) == 5\n"
    repo = make_repo({"lib/code/calc.py": RIGHT, "test_it.py": tests})
    monkeypatch.setenv("PYTHONPATH", f"{repo}/lib/code")
    verification = run(repo, {"lib/code/calc.py": WRONG}).attempts[0].verification
    assert [(f.test, f.preexisting) for f in verification.failures] == [("test_it.py::test_it", False)]


def test_node_modules_come_along_and_lead_into_the_worktree(make_repo, need):
    need("node", "npm")
    repo = make_repo(javascript.top() | javascript.member("a", scripts={}) | javascript.member("b", ["a"]))
    subprocess.run(["npm", "install", "--offline", "--no-audit"], cwd=repo, check=True, capture_output=True)
    verification = (
        run(repo, {"packages/a/index.js": "module.exports = 0;\n"}, fix_rounds=0).attempts[0].verification
    )
    assert [failure.test for failure in verification.failures] == ["b is one"]
    assert "install" not in [command.kind for command in verification.commands]


def test_undo_before_apply_says_where_it_acted_and_leaves_the_task_unapplied(repo):
    agent = FakeAgent(edits=[{"calc.py": RIGHT + "# A note.\n"}])
    report = longrein.run("Go", project=repo, agent=agent, worktree=True, verify=False)

    assert "in the task's worktree: it was never applied" in cli("tasks", "undo", cwd=repo).stdout
    assert repos.git(repo, "log", "-1", "--format=%s", report.branch) == f"Undo task {report.id}\n"
    assert cli("tasks", "apply", cwd=repo).stdout == "Nothing to apply.\n"
    shown = cli("tasks", "show", "--json", cwd=repo).json
    assert (shown["undone"], shown["applied"]) == (True, False)
    assert "+# A note." in cli("tasks", "diff", cwd=repo).stdout
