"""Coverage, JUnit, Markdown, and confinement."""

from xml.etree import ElementTree

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import WRONG

BRANCHING = "def add(a, b):\n    if a < 0:\n        return 0\n    # Plain.\n    return b + a\n"
UNITTEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self):\n        calc.add(1, 2)\n"


@pytest.mark.parametrize("tests", [repos.TESTS, UNITTEST], ids=["pytest", "unittest"])
def test_coverage_is_of_the_changed_lines_and_fails_nothing(repo, tests):
    repos.commit(repo, {"test_calc.py": tests})
    repos.write(repo, {"calc.py": BRANCHING, "unused.py": "x = 1\n"})

    verification = verify.check(repo, coverage=True)

    calc, unused = verification.coverage.files
    assert (calc.covered, calc.missed, calc.branches) == (
        (2, 5),
        (3,),
        verify.BranchCounts(covered=1, missed=1),
    )
    assert (unused.missed, verification.verdict) == ((1,), "passed")


def test_too_few_lines_fail_the_command(repo):
    repos.write(repo, {"calc.py": BRANCHING, "unused.py": "x = 1\n"})
    done = cli("verify", "--fail-under", "51", cwd=repo)
    assert (done.exit_code, "50.0% of the changed lines ran, under 51%." in done.stdout) == (1, True)


def test_no_data_is_never_full_coverage(make_repo):
    repo = make_repo(
        {"manage.py": "", "calc.py": "", "longrein.toml": '[[checks]]\ncommand = "true"\nkind = "test"'}
    )
    repos.write(repo, {"calc.py": BRANCHING})
    verification = verify.check(repo, fail_under=1)
    assert (verification.coverage.files[0].no_data, verification.coverage.percent) == (True, None)
    assert (verification.verdict, verification.reasons[0].code) == ("unverified", "coverage")


def test_what_a_test_prints_stays_text_in_junit_and_markdown(repo, tmp_path):
    evil = "def test_evil():\n    raise Exception('\\n```\\n<b>]]>\\x01')\n"
    repos.write(repo, {"calc.py": WRONG, "test_evil.py": evil})

    done = cli("verify", "--markdown", "--junit", tmp_path / "out.xml", cwd=repo)

    top = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (top.get("failures"), "<b>]]>" in top.findall(".//failure")[1].text) == ("2", True)
    assert done.stdout.startswith("### longrein verify: failed\n")
    assert done.stdout.count("\n````\n") == 2


def test_unverified_is_an_error_in_junit(make_repo, tmp_path):
    cli("verify", "--junit", tmp_path / "out.xml", cwd=make_repo({"calc.py": ""}))
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("errors") == "1"


def test_a_tasks_checks_write_only_to_the_tree_and_cannot_read_state_or_logins(repo, home, need):
    need("bwrap")
    repos.write(home, {".claude/.credentials.json": "hunter2", ".claude.json": "hunter2", ".bashrc": "mine"})
    repos.write(home, {".local/share/uv/tools/tool.py": "", ".bun/install/global/tool.js": ""})
    probe = """\
import os, subprocess, tempfile, pytest
from pathlib import Path

def test_confined():
    Path("in-tree").touch()
    tempfile.TemporaryFile().close()
    tools = [Path.home() / ".local/share/uv/tools/tool.py", Path.home() / ".bun/install/global/tool.js"]
    for path in (Path.home() / ".bashrc", Path(".git/config"), Path.home() / "new", *tools):
        with pytest.raises(OSError):
            path.write_text("")
    assert subprocess.run(["grep", "-rs", "hunter[2]", Path.home()]).returncode != 0
    assert not (Path.home() / ".longrein/tasks.db").exists()
"""
    report = longrein.run("Go", project=repo, agent=FakeAgent([{"test_probe.py": probe}]), fix_rounds=0)

    verification = report.attempts[0].verification
    assert (verification.failures, verification.confined, report.notices) == ((), True, ())
    assert (repo / "in-tree").exists()


def test_required_confinement_runs_nothing_without_bubblewrap(repo, home, tmp_path, monkeypatch):
    repos.write(home, {".longrein/config.toml": '[verify]\nconfine = "require"'})
    (tmp_path / "bin/bwrap").unlink(missing_ok=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    report = cli("verify", "--json", cwd=repo).json
    assert (report["reasons"][0]["code"], report["commands"]) == ("missing-tool", [])
