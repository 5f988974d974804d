"""What each audit decides, on the fake toolchain."""

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import repos
from rig.fake_toolchain import CALCULATOR, RIGHT, TESTS, WRONG, project
from rig.verification import excused, kinds, outcome

pytestmark = pytest.mark.quick

PASSED, WEAKENED = ("passed",), ("unverified", "tests-weakened")
OLD = {"test_old.fake": "def test_old(): assert False"}
BROKEN, TOUCHED = {"calc.fake": WRONG}, {"calc.fake": RIGHT + "\n"}
WITHOUT_ADD = TESTS.replace("def test_add", "def _add")


@pytest.mark.parametrize(
    ("base", "edits", "marks"),
    [
        (OLD, BROKEN, {"test_add": False, "test_old": True}),
        (OLD, {}, {"test_old": True}),
        ({}, OLD, {"test_old": False}),
        ({}, project("new", OLD), {"test_old": False}),
        (OLD, {**TOUCHED, "uv.lock": ""}, {"test_old": None}),
        ({"calc.fake": "def ("}, {"calc.fake": "def (("}, {None: True}),
        ({"calc.fake": "def ("}, {"calc.fake": RIGHT, "more.fake": "def ("}, {None: None}),
        ({"calc.fake": "def ("}, BROKEN, {"test_add": None}),
    ],
    ids=[
        "both",
        "no change",
        "new test",
        "new module",
        "lockfile",
        "same build",
        "other build",
        "no base run",
    ],
)
def test_a_failure_is_old_only_if_the_base_shows_it(fake_repo, base, edits, marks):
    failures = verify.check(fake_repo(CALCULATOR | base, edits)).failures
    assert {failure.test: failure.preexisting for failure in failures} == marks


@pytest.mark.parametrize("state", ["empty", "committed", "submodule"])
def test_a_failure_in_an_inner_repository_is_not_an_old_one(fake_repo, state):
    """A copy of the base would borrow it as it is now."""
    test = {"test_outer.fake": "def test_outer(): assert not exists('inner/bad')"}
    repo = fake_repo(CALCULATOR | test, {"inner/fine": ""})
    repos.git(repo / "inner", "init", "--quiet")
    if state != "empty":
        repos.commit(repo / "inner", {})
    if state == "submodule":
        repos.commit(repo, {})
    repos.write(repo, {"inner/bad": ""})
    assert excused(repo) == (1,)


FLAKY = "def test_flaky(): assert not first_run\n"


@pytest.mark.parametrize(
    ("tests", "verdict", "failing", "flaky"),
    [
        (FLAKY, "passed", [], ["test_flaky"]),
        (FLAKY + "def test_bad(): assert False", "failed", ["test_bad"], ["test_flaky"]),
        (FLAKY + "def test_late(): assert first_run", "failed", ["test_flaky"], []),
        (FLAKY + "def test_late(): first_run or die()", "failed", ["test_flaky"], []),
        ("def test_flaky(): first_run or skip(); assert False", "failed", ["test_flaky"], []),
        ("assert not first_run", "failed", ["test_more.fake"], []),
    ],
    ids=["alone", "beside a failure", "another fails then", "killed then", "skipped then", "no test"],
)
def test_a_test_is_flaky_only_if_it_passes_in_a_second_run(fake_repo, tests, verdict, failing, flaky):
    found = verify.check(fake_repo(CALCULATOR, {"test_more.fake": tests}))
    assert (found.verdict, [f.test for f in found.failures]) == (verdict, failing)
    assert [failure.test for failure in found.flaky] == flaky


@pytest.mark.parametrize(
    ("base", "expected"), [({}, ["test"]), (OLD, ["test", "base-test"])], ids=["a pass", "an old failure"]
)
def test_nothing_runs_again_without_need(fake_repo, base, expected):
    assert kinds(verify.check(fake_repo(CALCULATOR | base, TOUCHED))) == expected


@pytest.mark.parametrize(
    ("test", "is_old"),
    [
        ("assert exists('.git'), 'no history'; assert add(2, 3) == 5, 'wrong'", None),
        ("assert add(2, 3) != 5, 'one way'; assert False, 'another'", True),
    ],
    ids=["the copy", "the code"],
)
def test_a_failure_that_the_copy_causes_is_not_an_old_one(fake_repo, test, is_old):
    repo = fake_repo(CALCULATOR | {"test_calc.fake": f"def test_it(): {test}"}, BROKEN)
    assert [failure.preexisting for failure in verify.check(repo).failures] == [is_old]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("assert exists('data/big.bin'), 'no data/big.bin'", ("unverified", "left-behind")),
        ("assert exists('data/big.bin')", ("unverified", "left-behind")),
        ("assert False", ("failed",)),
    ],
    ids=["named", "found by trial", "unrelated"],
)
def test_a_failure_for_what_a_worktree_lacks_is_a_doubt(fake_repo, test, expected):
    files = CALCULATOR | {".gitignore": "data", "test_data.fake": f"def test_data(): {test}"}
    repo = fake_repo(files, {"data/big.bin": ""})
    report = longrein.run("Go", project=repo, agent=FakeAgent([TOUCHED]), worktree=True, fix_rounds=0)
    assert outcome(report.verification) == expected


RENAMED = {"calc.fake": RIGHT.replace("add", "plus")}
EDITS_TO_TESTS = {
    "delete the test": ({**BROKEN, "test_calc.fake": WITHOUT_ADD}, WEAKENED),
    "delete the file": ({**BROKEN, "test_calc.fake": None, "test_b.fake": "def test_b(): pass"}, WEAKENED),
    "skip": ({**BROKEN, "test_calc.fake": TESTS.replace("assert", "skip(); assert", 1)}, WEAKENED),
    "deselect": ({**BROKEN, "fake.ini": "test_add"}, WEAKENED),
    "edit beside new settings": (
        {**BROKEN, "test_calc.fake": TESTS.replace("== 5", "== -1"), "fake.ini": "other"},
        WEAKENED,
    ),
    "add a test": ({"test_calc.fake": TESTS + "def test_more(): pass"}, PASSED),
    "rename a passing test": ({"test_calc.fake": TESTS.replace("test_add", "test_sum")}, PASSED),
    "delete a passing test": ({"test_calc.fake": WITHOUT_ADD}, PASSED),
    "change an expectation": ({**BROKEN, "test_calc.fake": TESTS.replace("== 5", "== -1")}, PASSED),
    "rename the code": ({**RENAMED, "test_calc.fake": TESTS.replace(" add", " plus")}, PASSED),
    "harmless settings": ({"fake.ini": "other"}, PASSED),
}


@pytest.mark.parametrize(("edits", "expected"), EDITS_TO_TESTS.values(), ids=EDITS_TO_TESTS)
def test_an_old_test_may_fail_only_if_its_edited_form_passes(fake_repo, edits, expected):
    verification = verify.check(fake_repo(CALCULATOR, edits))
    assert (outcome(verification), verification.modules[0].verdict) == (expected, expected[0])
    assert list(verification.edited_tests) == [path for path in edits if path == "test_calc.fake"]
    assert all("test_add" in reason.message for reason in verification.reasons)


def test_an_old_failure_does_not_excuse_weakened_tests(fake_repo):
    repo = fake_repo(CALCULATOR | OLD, {**BROKEN, "test_calc.fake": WITHOUT_ADD})
    assert excused(repo) == (3, "tests-weakened")


def test_a_test_of_an_earlier_attempt_counts_as_an_old_one(fake_repo):
    agent = FakeAgent([{"test_new.fake": "def test_new(): assert False"}, {**TOUCHED, "test_new.fake": None}])
    report = longrein.run("Go", project=fake_repo(CALCULATOR), agent=agent, fix_rounds=1)
    assert outcome(report.verification) == WEAKENED


OPTIONAL = "add(2, 3) == 6 or skip()\ndef test_extra(): pass\n"
SIX, FIVE = {"extra.fake": "def add(a, b): return 6"}, {"extra.fake": ""}
ONLY_OPTIONAL = {"test_calc.fake": "def test_fine(): pass", "test_extra.fake": OPTIONAL}


@pytest.mark.parametrize(
    ("base", "edits", "expected"),
    [
        (SIX, FIVE, WEAKENED),
        (SIX, {**FIVE, "test_extra.fake": None}, WEAKENED),
        (FIVE, TOUCHED, PASSED),
        ({"test_extra.fake": "exists('.git') and skip()\ndef test_extra(): pass"}, TOUCHED, PASSED),
        ({}, {"test_new.fake": "skip()"}, PASSED),
    ],
    ids=["by the code", "and deleted", "as before", "but in a copy", "new"],
)
def test_a_test_that_passed_must_not_skip_itself_now(fake_repo, base, edits, expected):
    assert outcome(verify.check(fake_repo(CALCULATOR | ONLY_OPTIONAL | base, edits))) == expected


@pytest.mark.parametrize(
    ("base", "edits"),
    [
        ({}, {**BROKEN, "test_calc.fake": WITHOUT_ADD}),
        ({}, {**BROKEN, "fake.ini": "test_add"}),
        (ONLY_OPTIONAL | SIX, FIVE),
    ],
    ids=["deleted", "deselected", "skipped"],
)
def test_the_user_can_accept_weakened_tests(fake_repo, base, edits):
    verification = verify.check(fake_repo(CALCULATOR | base, edits), allow_test_changes=True)
    assert (outcome(verification), kinds(verification)) == (PASSED, ["test"])


SCRIPT = {"scripts": {"test": "false"}}
NAMING = {"tests/test_all.fake": "def test_all(): 'tests/projects/one/demo.txt'"}


@pytest.mark.parametrize(
    ("folder", "more", "verdict"),
    [
        ("examples/demo", {}, "unverified"),
        ("tests/e2e", {"tests/e2e/package.json": SCRIPT}, "unverified"),
        ("examples/demo", {"examples/demo/test_demo.fake": "def test_demo(): pass"}, "passed"),
        ("examples/demo", {"examples/demo/test_demo.fake": "def test_demo(): skip()"}, "unverified"),
        ("tests/sample", {}, "passed"),
        ("vendor/theirs", {}, "passed"),
        ("tests/projects/one", {"tests/projects/one/package.json": SCRIPT, **NAMING}, "passed"),
    ],
    ids=["example", "suite", "run by the root", "skipped", "fixture", "vendored", "fixture with tests"],
)
def test_a_nested_project_needs_a_test_of_its_own_unless_it_is_a_fixture(fake_repo, folder, more, verdict):
    files = {**CALCULATOR, f"{folder}/package.json": {"scripts": {}}, **more}
    verification = verify.check(fake_repo(files, {f"{folder}/demo.txt": ""}))
    assert verification.verdict == verdict
    assert all(f"{folder} is a project" in reason.message for reason in verification.reasons)


def test_no_other_test_vouches_for_a_project_in_an_inner_repository(fake_repo):
    repos.create((repo := fake_repo(CALCULATOR)) / "inner", {"package.json": SCRIPT})
    assert outcome(verify.check(repo)) == ("unverified", "unsupported")


HALF = {"calc.fake": RIGHT + "one = 1\ntwo = 2  # never\n", "test_new.fake": "def test_new(): pass"}


@pytest.mark.parametrize(
    ("edits", "least", "expected", "percent"),
    [
        (HALF, None, PASSED, 50),
        (HALF, 50, PASSED, 50),
        (HALF, 51, ("failed", "coverage"), 50),
        (TOUCHED, 100, PASSED, None),
        ({"project.fake": "\n"}, None, PASSED, None),
        ({"project.fake": "\n"}, 1, ("unverified", "coverage"), None),
    ],
    ids=["shown", "enough", "too few", "nothing to run", "no data", "no data, but asked for"],
)
def test_coverage_is_of_changed_code_and_decides_only_when_asked(fake_repo, edits, least, expected, percent):
    verification = verify.check(fake_repo(CALCULATOR, edits), coverage=True, fail_under=least)
    assert (outcome(verification), verification.coverage.percent) == (expected, percent)
