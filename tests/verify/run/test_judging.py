"""What one check shows of its modules, and what the modules show together."""

import signal

import pytest

from longrein import Reason, verify
from longrein.verify._run.judge import judge
from rig.fake_toolchain import CALCULATOR, RIGHT, WRONG, case, check, module, project, results
from rig.verification import check_once, excused, outcome

pytestmark = pytest.mark.quick

STALE = Reason(code="install", message="It loaded another copy.")
EXCUSING = check(excuse=lambda exit_code, output: Reason(code="missing-tool", message="No compiler."))
A, B = module("a"), module("b")


def judged(exit_code, reported, of=None, modules=(A,), disk_full=False):
    found = judge(
        of or check(), modules, exit_code=exit_code, output="Said.", results=reported, disk_full=disk_full
    )
    return [judgement for judgement, _ in found.values()]


def in_words(judgement):
    why = judgement.reason or judgement.incomplete
    return " ".join([judgement.verdict, why.code if why else judgement.evidence])


@pytest.mark.parametrize(
    ("exit_code", "reported", "of", "expected"),
    [
        (0, results("passed", "skipped"), None, "passed tests"),
        (0, None, check(known_runner=False), "passed exit-code"),
        (0, None, check("build"), "passed none"),
        (0, None, check("lint"), "passed none"),
        (0, None, None, "unverified no-tests"),
        (0, results(), None, "unverified no-tests"),
        (0, results("skipped"), None, "unverified no-tests"),
        (0, results("skipped"), check(known_runner=False), "unverified no-tests"),
        (0, results("passed", doubt=STALE), None, "unverified install"),
        (0, results("passed", "failed"), None, "failed tests"),
        (1, results("passed", "failed"), None, "failed tests"),
        (1, results("passed"), None, "failed tests"),
        (1, None, None, "failed none"),
        (1, None, check("build"), "failed none"),
        (-signal.SIGSEGV, None, None, "failed none"),
        (1, None, check("install"), "unverified install"),
        (1, None, EXCUSING, "unverified missing-tool"),
        (1, results("failed"), EXCUSING, "failed tests"),
        (None, results("passed"), None, "unverified timeout"),
        (-signal.SIGKILL, results("passed"), None, "unverified killed"),
        (137, None, None, "unverified killed"),
        (None, results("failed"), None, "failed timeout"),
        (137, results("failed"), None, "failed killed"),
        (1, results("failed", doubt=STALE), None, "failed install"),
        (1, results(case("failed", fatal=True)), None, "failed no-tests"),
        (1, results(case("failed", "test_it.fake")), None, "failed no-tests"),
    ],
)
def test_one_check(exit_code, reported, of, expected):
    assert [*map(in_words, judged(exit_code, reported, of))] == [expected]


@pytest.mark.parametrize(
    ("exit_code", "ending", "expected"),
    [(1, "passed", "unverified disk"), (0, "failed", "unverified disk"), (0, "passed", "passed tests")],
)
def test_a_full_disk_spoils_only_a_failure(exit_code, ending, expected):
    assert [*map(in_words, judged(exit_code, results(ending), disk_full=True))] == [expected]


def test_a_test_that_fails_on_a_full_disk_is_no_failure():
    (judgement,) = judged(1, results("failed"), disk_full=True)
    assert (in_words(judgement), judgement.failures) == ("unverified disk", ())


def test_a_failure_may_hide_what_a_script_does_after_its_runner():
    (judgement,) = judged(1, results("failed"), modules=[module("a", goes_on_after_tests=True)])
    assert in_words(judgement) == "failed no-tests"


@pytest.mark.parametrize(
    ("exit_code", "endings", "expected"),
    [
        (0, {"a": "passed", "b": "passed"}, ["passed tests", "passed tests"]),
        (0, {"a": "passed"}, ["passed tests", "unverified no-tests"]),
        (1, {"a": "passed", "b": "failed"}, ["passed tests", "failed tests"]),
        (1, {"a": "failed"}, ["failed tests", "unverified none"]),
        (1, {"a": "passed", "b": "passed", "only-built": "failed"}, ["failed tests", "passed tests"]),
        (137, {"a": "failed", "b": "passed"}, ["failed killed", "unverified killed"]),
        (1, {}, ["failed none", "unverified none"]),
    ],
)
def test_one_check_of_two_modules(exit_code, endings, expected):
    reported = results(*(case(ending, module=f"fake:{name}") for name, ending in endings.items()))
    assert [*map(in_words, judged(exit_code, reported, modules=[A, B]))] == expected


UNTESTED = {"calc.fake": RIGHT}
USER = {"test_app.fake": "def test_app(): assert add(1, 1) == 2"}
EDIT = {"lib/calc.fake": RIGHT + "\n"}


@pytest.mark.parametrize(
    ("lib", "app", "edits", "expected"),
    [
        (UNTESTED, USER, EDIT, ("passed",)),
        (CALCULATOR, {}, EDIT, ("passed",)),
        (UNTESTED, USER, {"lib/calc.fake": WRONG}, ("failed", "no-tests")),
        (UNTESTED, {}, EDIT, ("unverified", "no-tests")),
        (CALCULATOR, {}, {**EDIT, "app/app.fake": ""}, ("unverified", "no-tests")),
        (UNTESTED, USER, {"lib/calc.fake": "def ("}, ("failed",)),
        (CALCULATOR, {}, {"shared.cfg": ""}, ("passed",)),
        (UNTESTED, {}, {"shared.cfg": ""}, ("unverified", "no-tests", "no-tests")),
    ],
)
def test_a_changed_module_needs_a_test_of_its_own_or_of_a_dependent(fake_repo, lib, app, edits, expected):
    repo = fake_repo(project("lib", lib) | project("app", app, needs=["lib"]), edits)
    assert outcome(check_once(repo)) == expected


def test_a_build_alone_is_no_pass(fake_repo):
    assert outcome(verify.check(fake_repo(CALCULATOR), build_only=True)) == ("unverified", "build-only")


OLD = "def test_old(): assert False\n"


@pytest.mark.parametrize(
    ("lib", "app", "expected"),
    [
        ({**CALCULATOR, "test_old.fake": OLD}, {}, (0,)),
        (CALCULATOR, {"test_old.fake": OLD}, (0,)),
        ({**UNTESTED, "test_old.fake": OLD}, USER, (0,)),
        ({**UNTESTED, "test_old.fake": OLD}, {}, (3, "no-tests")),
        ({**CALCULATOR, "test_old.fake": "missing"}, {}, (3, "no-tests")),
        ({**CALCULATOR, "test_old.fake": OLD + "def test_later(): die()"}, {}, (3, "killed")),
    ],
    ids=["beside", "a dependent's only test", "a dependent passes", "none passes", "unloaded", "killed"],
)
def test_an_old_failure_is_excused_only_if_it_hides_nothing(fake_repo, lib, app, expected):
    assert excused(fake_repo(project("lib", lib) | project("app", app, needs=["lib"]), EDIT)) == expected
