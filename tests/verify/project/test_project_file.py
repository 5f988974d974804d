"""longrein.toml."""

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import automation, repos
from rig import fake_toolchain as fake
from rig.faces import cli
from rig.repos import RIGHT, WRONG
from rig.verification import codes

pytestmark = pytest.mark.quick

LINT = """\
[[checks]]
name = "no-todo"
command = ["sh", "-c", "! grep -n TODO calc.fake"]
"""
RUBY = {"Gemfile": "", "calc.rb": "", "run.sh": "cp report.in report.xml"}
PASSING = '<testsuites><testcase classname="a" name="one"/><testsuite/></testsuites>'
JUNIT = '[[checks]]\ncommand = "sh run.sh"\nreplace = true\njunit = "report.xml"'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lint_can_fail_a_change(fake_repo, encoding):
    settings = {"longrein.toml": LINT.replace("\n", "\r\n").encode(encoding)}
    repo = fake_repo(fake.CALCULATOR | settings, {"calc.fake": RIGHT + "# TODO\n"})
    assert [(f.module, f.message) for f in verify.check(repo).failures] == [("custom:no-todo", "3:# TODO")]


def test_a_lint_cannot_pass_a_change(fake_repo):
    repo = fake_repo({"longrein.toml": LINT, fake.MANIFEST: "", "calc.fake": RIGHT})
    assert verify.check(repo).verdict == "unverified"


def test_the_check_that_the_report_suggests_works(make_repo):
    repo = make_repo({"calc.lua": "", "test": "true", **automation.workflow("sh test")})
    (reason,) = verify.check(repo).reasons
    repos.commit(repo, {"longrein.toml": reason.message[reason.message.index("[[checks]]") :]})
    verification = verify.check(repo)
    assert (verification.verdict, [module.evidence for module in verification.modules]) == (
        "passed",
        ["exit-code"],
    )


@pytest.mark.parametrize(
    ("report", "verdict"),
    [
        (PASSING, "passed"),
        (
            '<testsuite failures="6"><testcase name="a"><failure/><rerunFailure/></testcase></testsuite>',
            "failed",
        ),
        ('<testsuite><testcase name="a"><flakyFailure/></testcase></testsuite>', "passed"),
        ('<testsuite tests="9"/>', "unverified"),
        (PASSING[:-9], "unverified"),
        ('<!DOCTYPE a [<!ENTITY x "y">]><testsuite><testcase name="&x;"/></testsuite>', "unverified"),
        (
            '<!DOCTYPE a [<!ENTITY x SYSTEM "calc.rb">]><testcase name="a">&x;</testcase>',
            "unverified",
        ),
    ],
)
def test_a_junit_report_is_read_by_its_cases(make_repo, report, verdict):
    verification = verify.check(make_repo({**RUBY, "longrein.toml": JUNIT, "report.in": report}))
    assert (verification.verdict, len(verification.failures)) == (verdict, verdict == "failed")


def test_a_report_from_an_earlier_run_is_no_evidence(make_repo):
    repo = make_repo({**RUBY, "longrein.toml": JUNIT, "run.sh": "", "report.xml": PASSING})
    assert codes(verify.check(repo)) == ["no-tests"]


REPLACED = {"calc.fake": WRONG, "longrein.toml": '[[checks]]\ncommand = "true"\nreplace = true'}


def test_a_task_uses_the_file_from_before_the_turn(fake_repo):
    repo = fake_repo(fake.CALCULATOR)
    assert longrein.run("Go", project=repo, agent=FakeAgent([REPLACED]), fix_rounds=0).verdict == "failed"


def test_a_change_to_the_file_cannot_replace_the_tests_that_it_fails(fake_repo):
    assert codes(verify.check(fake_repo(fake.CALCULATOR, REPLACED))) == ["tests-weakened"]


@pytest.mark.parametrize(("setup", "verdict"), [("touch ../up", "passed"), ("false", "unverified")])
def test_teardown_follows_setup_whatever_happens(fake_repo, tmp_path, setup, verdict):
    test = "def test_up(): assert exists('../up')"
    settings = f'setup = "{setup}"\nteardown = "touch ../down"\nserial = true'
    repo = fake_repo({fake.MANIFEST: "", "longrein.toml": settings, "test_up.fake": test})
    assert (verify.check(repo).verdict, (tmp_path / "down").exists()) == (verdict, True)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[checks]\ncommand = 'x'", "double brackets"),
        ("[[checks]]\ncomand = 'x'", "Did you mean command?"),
        ("[[checks]]\ncommand = 'a && b'", "needs a shell"),
        ("[[checks]]\ncommand = 'x'\npath = '../out'", "leads out"),
        ("access = 'full'", "access is not a setting"),
        ("serial = 'yes'", "true or false"),
    ],
)
def test_a_mistake_is_explained_in_one_line(repo, text, says):
    repos.write(repo, {"longrein.toml": text})
    with pytest.raises(longrein.UsageError, match=r"longrein\.toml") as raised:
        verify.check(repo)
    assert (says in str(raised.value), "\n" in str(raised.value)) == (True, False)


@pytest.mark.parametrize("command", [["verify"], ["run", "Go"]])
def test_a_mistake_is_one_line_and_costs_no_turn(repo, command):
    repos.write(repo, {"longrein.toml": "serial = 'yes'"})
    done = cli(*command, cwd=repo)
    assert (done.exit_code, done.stderr.count("\n"), "longrein.toml" in done.stderr) == (2, 1, True)
    assert "true or false" in done.stderr


@pytest.mark.parametrize(
    "command", ['"sh run.sh calc.sh"', '["sh", "-c", "sh -n calc.sh && sh run.sh calc.sh"]']
)
@pytest.mark.parametrize("weakened", ["run.sh", "tests/add.sh"])
def test_code_that_a_check_names_is_not_put_back_with_the_tests(make_repo, command, weakened):
    files = {"calc.sh": "echo 5", "run.sh": 'sh tests/add.sh "$1"', "tests/add.sh": '[ "$(sh "$1")" = 5 ]'}
    repo = make_repo({**files, "longrein.toml": f"[[checks]]\ncommand = {command}\nreplace = true"})
    repos.write(repo, {"calc.sh": "echo  5", weakened: files[weakened] + "\n"})
    assert verify.check(repo).verdict == "passed"
    repos.write(repo, {"calc.sh": "echo 6", weakened: "true"})
    assert codes(verify.check(repo)) == ["tests-weakened"]


def test_mending_code_that_is_compiled_with_its_test_passes(make_repo, need):
    need("cc")
    check = '[[checks]]\ncommand = ["sh", "-c", "cc -o t test.c calc.c && ./t"]\nreplace = true'
    test = "int five(void);\nint main(void) { return five() != 5; }\n"
    files = {"calc.c": "int five(void) { return 6; }\n", "test.c": test, ".gitignore": "t\n"}
    repo = make_repo({**files, "longrein.toml": check})
    repos.write(repo, {"test.c": "int main(void) { return 0; }\n"})
    assert codes(verify.check(repo)) == ["tests-weakened"]
    repos.write(repo, {"calc.c": "int five(void) { return 5; }\n", "test.c": test})
    assert verify.check(repo).verdict == "passed"
