"""The environment that longrein keeps for a project outlasts installs that fail."""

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


def test_installs_that_fail_cost_the_environment_nothing(make_repo, publish, home):
    """One story, since making the environment takes seconds."""
    wheel = publish(1, "")
    repo = make_repo({**FILES, "requirements.txt": f"helper @ {wheel.as_uri()}\n"})
    assert verify.check(repo).verdict == "passed"
    wheel.unlink()
    repos.write(repo, {"calc.py": repos.RIGHT + "\n"})

    coverage_that_cannot_be_installed_costs_only_the_measurement(repo)
    a_requirement_that_could_not_be_installed_can_be_taken_back(repo)
    an_install_that_failed_halfway_is_done_again(repo, home)


def coverage_that_cannot_be_installed_costs_only_the_measurement(repo):
    measured = verify.check(repo, coverage=True)
    plain = verify.check(repo)

    assert (plain.verdict, "install" in kinds(plain)) == ("passed", False)
    assert (measured.verdict, [file.no_data for file in measured.coverage.files]) == ("passed", [True])
    assert outcome(verify.check(repo, fail_under=1)) == ("unverified", "coverage")


def a_requirement_that_could_not_be_installed_can_be_taken_back(repo):
    repos.write(repo, {"requirements.txt": "no-such-package\n"})
    assert outcome(verify.check(repo)) == ("unverified", "install")

    repos.git(repo, "checkout", "requirements.txt")
    again = verify.check(repo)
    assert (again.verdict, "install" in kinds(again)) == ("passed", False)


def an_install_that_failed_halfway_is_done_again(repo, home):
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
