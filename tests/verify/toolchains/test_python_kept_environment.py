"""The environment that longrein keeps for a project outlasts installs that fail."""

import pytest

from longrein import verify
from rig import repos
from rig.verification import kinds, outcome

TEST = """\
import unittest, calc

class Test(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
"""
FILES = {"calc.py": repos.RIGHT, "test_calc.py": TEST}


@pytest.fixture
def installed_then_offline(make_repo, publish):
    wheel = publish(1, "")
    repo = make_repo({**FILES, "requirements.txt": f"helper @ {wheel.as_uri()}\n"})
    assert verify.check(repo).verdict == "passed"
    wheel.unlink()
    repos.write(repo, {"calc.py": repos.RIGHT + "\n"})
    return repo


def test_coverage_that_cannot_be_installed_costs_only_the_measurement(installed_then_offline):
    measured = verify.check(installed_then_offline, coverage=True)
    plain = verify.check(installed_then_offline)

    assert (plain.verdict, "install" in kinds(plain)) == ("passed", False)
    assert (measured.verdict, [file.no_data for file in measured.coverage.files]) == ("passed", [True])
    assert outcome(verify.check(installed_then_offline, fail_under=1)) == ("unverified", "coverage")


def test_a_requirement_that_could_not_be_installed_can_be_taken_back(installed_then_offline):
    repo = installed_then_offline
    repos.write(repo, {"requirements.txt": "no-such-package\n"})
    assert outcome(verify.check(repo)) == ("unverified", "install")

    repos.git(repo, "checkout", "requirements.txt")
    again = verify.check(repo)
    assert (again.verdict, "install" in kinds(again)) == ("passed", False)


def test_an_install_that_failed_halfway_is_done_again(installed_then_offline, home):
    repo = installed_then_offline
    repos.write(repo, {"requirements.txt": "no-such-package\n"})
    verify.check(repo)
    (record,) = home.glob(".longrein/environments/*/lib/*/site-packages/helper-*-info")
    record.rename(record.with_name("~elper-1.dist-info"))  # As pip does before it replaces a package.

    repos.git(repo, "checkout", "requirements.txt")
    assert "install" in kinds(verify.check(repo))


def test_a_python_that_lacks_only_coverage_is_kept_until_that_can_be_had(
    make_repo, make_venv, publish, tmp_path, home, monkeypatch
):
    make_venv(tmp_path / "bare")
    monkeypatch.setenv("PATH", f"{tmp_path}/bare/bin:{tmp_path}/bin:/usr/bin:/bin")
    repo = make_repo(FILES)
    assert verify.check(repo, coverage=True).verdict == "passed"

    publish(1, "", name="coverage")
    assert verify.check(repo, coverage=True).verdict == "passed"
    assert len([*home.glob(".longrein/environments/*/lib/*/site-packages/coverage.py")]) == 1
