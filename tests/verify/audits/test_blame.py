"""New, already broken, flaky or skipped, with real test runners."""

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, WRONG
from rig.verification import excused

OLD = {"test_old.py": "def test_old():\n    assert False\n"}


def test_each_failure_is_marked_and_only_the_exit_code_can_be_excused(repo):
    repos.commit(repo, OLD)
    repos.write(repo, {"calc.py": WRONG})
    done = cli("verify", "--json", "--allow-preexisting", cwd=repo)
    marks = {failure["test"]: failure["preexisting"] for failure in done.json["failures"]}
    assert (done.exit_code, marks) == (1, {"test_calc.py::test_add": False, "test_old.py::test_old": True})

    repos.write(repo, {"calc.py": RIGHT + "\n"})
    done = cli("verify", "--json", "--allow-preexisting", cwd=repo)
    assert (done.exit_code, done.json["verdict"]) == (0, "failed")
    assert repos.git(repo, "status", "--porcelain", "--ignored") == " M calc.py\n"


def test_a_task_asks_the_base_nothing_twice_and_mentions_old_failures_once(repo):
    repos.commit(repo, OLD)
    agent = FakeAgent([{"calc.py": WRONG}, {"calc.py": WRONG + "\n"}, {"calc.py": RIGHT + "\n"}])

    report = longrein.run("Go", project=repo, agent=agent, fix_rounds=5)

    commands = [[(c.kind, c.exit_code) for c in attempt.verification.commands] for attempt in report.attempts]
    # The last time it runs whole, since no failure is new.
    assert [any(kind == "base-test" for kind, _ in attempt) for attempt in commands] == [True, False, True]
    assert ["test_old" in prompt for prompt in agent.prompts] == [False, True, False]
    assert [failure.preexisting for failure in report.attempts[-1].verification.failures] == [True]


def test_a_test_that_passes_when_retried_is_flaky_and_costs_no_round(repo):
    flaky = (
        "import os\ndef test_flaky():\n    seen = os.path.exists('seen'); open('seen', 'w'); assert seen\n"
    )
    report = longrein.run("Go", project=repo, agent=FakeAgent([{"test_flaky.py": flaky}]))
    (attempt,) = report.attempts
    assert (report.verdict, [f.test for f in attempt.verification.flaky]) == (
        "passed",
        ["test_flaky.py::test_flaky"],
    )


def test_a_test_that_fails_only_after_another_is_not_flaky(repo):
    other = "def test_a():\n    import calc; calc.add = None\n"
    late = "def test_z():\n    import calc; assert calc.add\n"
    repos.write(repo, {"test_a.py": other, "test_z.py": late})
    verification = verify.check(repo)
    assert (verification.verdict, verification.flaky) == ("failed", ())


def test_a_flaky_test_does_not_excuse_the_module_that_it_held_up(make_repo, need):
    need("node", "npm")
    flaky = "const seen = fs.existsSync('seen'); fs.writeFileSync('seen', ''); if (!seen) throw Error()"
    files = {"package.json": {"workspaces": ["a", "b"]}, ".gitignore": "seen\nnode_modules"}
    for name in "ab":
        files[f"{name}/package.json"] = {"name": name, "scripts": {"test": "node --test"}}
    repo = make_repo(files)
    test = f"const fs = require('fs'); require('node:test')('flaky', () => {{ {flaky} }})"
    repos.write(repo, {"a/a.test.js": test, "b/untested.js": ""})

    verification = verify.check(repo, jobs=1)

    assert (verification.verdict, len(verification.flaky)) == ("unverified", 1)


@pytest.mark.parametrize(
    ("settings", "later", "code"),
    [
        ("addopts = -x", "assert calc.add(2, 3) == 5", "no-tests"),
        ("", "calc.add(2, 3) == 5 or os.kill(os.getpid(), 9)", "killed"),
    ],
)
def test_an_old_failure_does_not_excuse_the_tests_that_never_ran(make_repo, settings, later, code):
    tests = f"import calc, os\n{OLD['test_old.py']}def test_later():\n    {later}\n"
    repo = make_repo({"calc.py": RIGHT, "test_calc.py": tests, "pytest.ini": f"[pytest]\n{settings}"})
    repos.write(repo, {"calc.py": WRONG})
    assert excused(repo) == (3, code)


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("import pytest\nextra = pytest.importorskip('extra')\n", "import missing_package\n"),
        ("import pytest, extra\npytestmark = pytest.mark.skipif(not extra.A, reason='')\n", "A = 0\n"),
        ("import extra\n", "def run():\n    import pytest\n    pytest.xfail()\n"),
    ],
)
def test_a_change_to_the_code_cannot_make_its_test_skip(repo, header, code):
    tests = f"{header}\ndef test_extra():\n    extra.run()\n"
    repos.commit(repo, {"extra.py": "A = 1\ndef run(): pass\n", "test_extra.py": tests})
    repos.write(repo, {"extra.py": code})

    (reason,) = verify.check(repo).reasons

    assert (reason.code, "test_extra.py::test_extra" in reason.message) == ("tests-weakened", True)


OPTIONAL = "import pytest\ndef test_extra():\n    pytest.importorskip('extra')\n"
TABLE = "import extra, pytest\n@pytest.mark.parametrize('row', extra.ROWS)\ndef test_extra(row): pass\n"
BROKEN = {"extra.py": "import missing_package\n"}


@pytest.mark.parametrize(
    ("tests", "edits"),
    [
        ({"test_extra.py": OPTIONAL}, {**BROKEN, "test_extra.py": OPTIONAL + "def test_more(): pass\n"}),
        ({"test_extra.py": TABLE}, {"extra.py": "ROWS = []\n"}),
        (
            {
                "more/conftest.py": "import pytest\npytest.importorskip('extra')\n",
                "more/test_extra.py": "def test_extra(): pass\n",
            },
            BROKEN,
        ),
    ],
    ids=["edited", "no rows", "folder"],
)
def test_other_ways_to_a_skip_are_noticed_too(repo, tests, edits):
    repos.commit(repo, {"extra.py": "ROWS = [1, 2]\n", **tests})
    repos.write(repo, edits)

    (reason,) = verify.check(repo).reasons

    assert (reason.code, "test_extra.py::test_extra" in reason.message) == ("tests-weakened", True)


def test_an_expected_failure_that_comes_true_is_no_new_skip(repo):
    tests = (
        "import extra, pytest\n@pytest.mark.xfail(reason='flaky')\ndef test_extra(): assert extra.A == 1\n"
    )
    repos.commit(repo, {"extra.py": "A = 1\n", "test_extra.py": tests})
    repos.write(repo, {"extra.py": "A = 2\n"})

    assert verify.check(repo).verdict == "passed"


def test_only_the_skipped_tests_run_on_the_base_and_an_old_skip_is_fine(repo):
    skipping = "import pytest\n@pytest.mark.skip\ndef test_later(): pass\ndef test_now(): pass\n"
    repos.commit(repo, {"test_later.py": skipping})
    repos.write(repo, {"calc.py": RIGHT + "\n"})

    verification = verify.check(repo)

    assert verification.verdict == "passed"
    assert "= 1 skipped in" in verification.commands[-1].output
