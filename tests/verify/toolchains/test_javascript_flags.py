"""Test scripts whose own flags could clash with those that longrein adds."""

import pytest

from longrein import verify
from longrein.verify._toolchains.javascript.scripts import with_flags
from rig import javascript, programs, repos
from rig.verification import check_once, outcome

RIGHT, WRONG = "exports.add = (a, b) => a + b;\n", "exports.add = (a, b) => a - b;\n"
SUITE = """\
const assert = require("node:assert");
const { add } = require("../calc.js");
describe("add", () => {
  it("adds", () => assert.strictEqual(add(2, 3), 5));
  it("keeps zero", () => assert.strictEqual(add(2, 0), 2));
  it.skip("later", () => {});
});
"""
OLD_MOCHA = "node node_modules/mocha8/bin/mocha"


@pytest.fixture
def package(make_repo, need):
    need("node", "npm", "jest", "vitest", "mocha", "bun")

    def create(script, files=(), **scripts):
        imports = 'const { describe, it } = require("node:test");\n' if "--test" in script else ""
        repo = make_repo(
            {
                "package.json": {
                    "name": "calc",
                    "scripts": {"test": script, **scripts},
                    **javascript.NO_BABEL,
                },
                ".gitignore": "node_modules\nown.*\n",
                "calc.js": RIGHT,
                "test/calc.test.js": imports + SUITE,
                **dict(files),
            }
        )
        (repo / "node_modules").symlink_to(programs.PINNED.parent)
        return repo

    return create


@pytest.mark.parametrize(
    ("script", "own_report"),
    [
        ("vitest run --globals --reporter=junit --outputFile=own.txt", "<testsuites"),
        ("vitest run --globals --reporter json --outputFile own.txt", "numTotalTests"),
        ("vitest run --globals --reporter=json --outputFile.json=own.txt", "numTotalTests"),
        ("vitest run --globals --reporter=junit --outputFile.junit=own.txt", "<testsuites"),
        ("jest --json --outputFile=own.txt", "numTotalTests"),
        ("jest --", None),
        ("npx -- jest -- calc # All of them.", None),
        (OLD_MOCHA, None),
        (f"{OLD_MOCHA} -R xunit -O output=own.txt", "<testsuite"),
        ("mocha --reporter xunit --reporter-option output=own.txt", "<testsuite"),
        ("mocha --parallel --jobs 2 -- test", None),
        ("node --test --test-reporter=junit", None),
        ("node --test --test-reporter junit --test-reporter-destination own.txt", "<testsuites"),
        ("bun test --reporter=junit --reporter-outfile=own.txt", "<testsuites"),
    ],
)
def test_each_test_is_reported_and_the_script_keeps_its_own_report(package, script, own_report):
    repo = package(script)
    right = check_once(repo)
    assert (right.verdict, right.modules[0].tests) == ("passed", verify.TestCounts(passed=2, skipped=1))
    assert own_report is None or own_report in (repo / "own.txt").read_text()

    repos.write(repo, {"calc.js": WRONG})
    (failure,) = check_once(repo).failures
    assert ("adds" in failure.test, failure.file) == (True, "test/calc.test.js")


@pytest.mark.parametrize(
    ("unit", "flags"), [("jest", "--json --outputFile=own.txt"), ("mocha", "-R xunit -O output=own.txt")]
)
def test_flags_that_a_caller_passes_on_are_the_scripts_own(package, unit, flags):
    repo = package(f"npm run unit -- {flags}", {"calc.js": WRONG}, unit=unit)
    assert [failure.test for failure in check_once(repo).failures] == ["add adds"]
    assert "keeps zero" in (repo / "own.txt").read_text()


def test_weakened_tests_are_found_in_a_scripts_own_report(package):
    repo = package("vitest run --globals --reporter=junit --outputFile=own.txt")
    repos.write(repo, {"calc.js": WRONG, "test/calc.test.js": SUITE.replace("5))", "-1))")})
    assert check_once(repo).verdict == "passed"
    repos.write(repo, {"test/calc.test.js": SUITE.replace('it("adds"', 'it.skip("adds"')})
    assert outcome(check_once(repo)) == ("unverified", "tests-weakened")


def test_a_report_that_an_earlier_run_left_is_no_evidence(package):
    repo = package(script := "jest --json --outputFile=own.txt")
    assert check_once(repo).verdict == "passed"
    repos.commit(repo, {"jest.config.js": "process.exit(0)", "package.json": {"scripts": {"test": script}}})
    assert outcome(check_once(repo)) == ("unverified", "no-tests")


def test_a_report_whose_path_the_shell_computes_leaves_the_totals(package):
    repo = package("vitest run --globals --reporter=junit --outputFile=$PWD/own.txt")
    assert check_once(repo).modules[0].tests == verify.TestCounts(passed=2, skipped=1)


@pytest.mark.parametrize(
    "script",
    [
        "jest --json --outputFile=own.txt --",
        "jest --collectCoverage --coverageThreshold={} --coverage-directory own.d",
        "jest --coverageThreshold={}",
        "vitest run --globals --coverage --coverage.reporter=text --reporter=junit --outputFile=own.txt",
    ],
)
def test_coverage_flags_do_not_clash_either(package, script):
    repo = package(script)
    repos.write(repo, {"calc.js": RIGHT + "\n"})
    assert check_once(repo, coverage=True).verdict == "passed"


def test_members_that_call_their_runner_through_another_script_are_each_reported(make_repo, need):
    need("node", "npm", "mocha")
    files = javascript.top()
    for name, scripts in {"a": {"test": "npm run unit"}, "b": {"test": "mocha -- index.test.js"}}.items():
        files |= javascript.member(name, scripts=scripts | {"unit": "mocha index.test.js"})
        files[f"packages/{name}/index.test.js"] = 'it("runs", () => {});'
    verification = check_once(make_repo(files), jobs=1)
    assert [module.tests for module in verification.modules] == [verify.TestCounts(passed=1)] * 2


def test_a_hook_that_fails_under_mocha_is_named_with_its_file(package):
    repo = package(
        "mocha", {"test/hook.test.js": 'describe("db", () => { before(() => no); it("x", () => {}) })'}
    )
    (failure,) = check_once(repo).failures
    assert (failure.file, "before all" in failure.test) == ("test/hook.test.js", True)
    assert "no is not defined" in failure.message


@pytest.mark.quick
@pytest.mark.parametrize(
    ("script", "flagged"),
    [
        ("tsc && jest", "tsc && jest --x"),
        ("jest && tsc", "jest --x && tsc"),
        ("jest&&tsc", "jest --x&&tsc"),
        ("jest -- 'a -- b' --", "jest --x -- 'a -- b' --"),
        ("yarn -- jest", "yarn -- jest --x"),
        ("(jest -i);", "(jest -i --x);"),
        ("jest # why", "jest --x # why"),
    ],
)
def test_flags_go_where_the_runner_reads_them(script, flagged):
    assert with_flags(script, ["--x"]) == flagged
