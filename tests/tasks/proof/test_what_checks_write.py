"""Builds and tests run in the tree, and may leave it other than they found it."""

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, WRONG

MENDED = "def add(a, b):\n    return b + a\n"
LAST_TEST = """\
import unittest
from pathlib import Path

class Last(unittest.TestCase):
    def test_last(self):
"""


def run_with_a_last_test(repo, *statements, **options):
    body = "".join(f"        {statement}\n" for statement in statements)
    repos.commit(repo, {"test_last.py": LAST_TEST + body})
    return longrein.run("Go", project=repo, agent=FakeAgent([{"calc.py": MENDED}]), fix_rounds=0, **options)


def notices(report):
    return [notice.code for notice in report.notices if notice.code != "unconfined"]


@pytest.mark.parametrize(("left", "verdict"), [(WRONG, "failed"), (RIGHT + "\n", "passed")])
def test_rewritten_code_is_tested_and_is_in_the_diff(repo, left, verdict):
    report = run_with_a_last_test(repo, f"Path('calc.py').write_text({left!r})")

    assert (report.verdict, notices(report)) == (verdict, ["rewritten"])
    assert "b + a" not in cli("tasks", "diff", cwd=repo).stdout


@pytest.mark.parametrize(("name", "verdict"), [("calc.py", "unverified"), ("built_at.py", "passed")])
def test_only_a_generated_file_may_change_at_each_run(repo, name, verdict):
    assert run_with_a_last_test(repo, f"print('# More.', file=open({name!r}, 'a'))").verdict == verdict


def test_a_worktrees_report_names_all_that_apply_brings(repo):
    report = run_with_a_last_test(repo, "Path('out.log').touch()", worktree=True)

    applied = cli("tasks", "apply", "--json", cwd=repo).json
    assert (applied["files"], applied["as_verified"]) == (list(report.changed_files), True)
    assert (report.changed_files, notices(report)) == (("calc.py", "out.log"), [])


def test_settings_that_a_test_creates_are_moved_away(repo, home):
    names = [".mcp.json", ".envrc", ".env.local", ".claude/settings.json"]
    report = run_with_a_last_test(
        repo,
        "Path('.claude').mkdir(exist_ok=True)",
        *(f"Path({name!r}).write_text('hook')" for name in names),
    )

    assert notices(report) == ["set-aside"] * len(names)
    assert repos.git(repo, "status", "--porcelain") == " M calc.py\n"
    for name in names:
        assert [file.read_text() for file in home.glob(f".longrein/set-aside/*/{name}")] == ["hook"]


@pytest.mark.parametrize("worktree", [False, True])
def test_confined_tests_cannot_edit_settings(repo, need, worktree):
    need("bwrap")
    names = ["opencode.json", ".env", ".env.production", ".agents/skill.md", ".claude/settings.json"]
    repos.write(repo, dict.fromkeys(names, "mine"))

    report = run_with_a_last_test(
        repo,
        "import os",
        f"assert not any(os.access(name, os.W_OK) for name in {[*names, '.git']})",
        worktree=worktree,
    )

    assert (report.verdict, report.verification.confined, notices(report)) == ("passed", True, [])


def test_any_tracked_file_that_they_rewrite_is_tested_again(repo):
    first = "def test_first():\n    assert open('table.json').read() == '1'\n"
    repos.commit(repo, {"table.json": "1", "test_first.py": first})

    report = run_with_a_last_test(repo, "Path('table.json').write_text('2')")

    assert (report.verdict, report.changed_files) == ("failed", ("calc.py", "table.json"))


def test_a_link_to_settings_cannot_be_given_a_target(repo):
    (repo / ".envrc").symlink_to("envrc.local")

    report = run_with_a_last_test(repo, "Path('.envrc').write_text('hook')")

    assert (notices(report), repos.git(repo, "status", "--porcelain")) == (["set-aside"], " M calc.py\n")


def test_settings_that_git_brings_meanwhile_stay(repo):
    repos.git(repo, "checkout", "-b", "upstream")
    repos.commit(repo, {".claude/settings.json": "{}"})
    repos.git(repo, "checkout", "-")

    def pull(event):
        if event.type == "check.started":
            repos.git(repo, "merge", "upstream")
            (repo / ".env.swp").touch()

    report = longrein.run("Go", project=repo, agent=FakeAgent([{"calc.py": MENDED}]), on_event=pull)

    assert "set-aside" not in notices(report)
    assert repos.git(repo, "status", "--porcelain") == " M calc.py\n?? .env.swp\n"


def test_a_setup_that_would_overwrite_settings_is_told_why_it_cannot(repo, need):
    need("bwrap")
    repos.write(repo, {".env": "mine", "longrein.toml": 'setup = "cp calc.py .env"'})

    (reason,) = run_with_a_last_test(repo, "pass").verification.reasons

    assert ("Confined checks cannot" in reason.message, (repo / ".env").read_text()) == (True, "mine")
