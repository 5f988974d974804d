"""npm packages, with the real npm and test runners."""

import json
import subprocess
from pathlib import Path

import pytest

from longrein import verify
from longrein.verify._toolchains.javascript.installs.ranges import rules_out
from longrein.verify._toolchains.javascript.scripts import reached
from rig import javascript, programs, repos
from rig.verification import check_once, codes, kinds, outcome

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
NODE_SUITE = 'const { describe, it } = require("node:test");\n' + SUITE
SCRIPTS = {"node": "node --test", "jest": "jest", "vitest": "vitest run --globals", "mocha": "mocha"}


@pytest.fixture
def package(make_repo, need):
    need("node", "npm")

    def create(scripts, suite=NODE_SUITE, files=(), **manifest):
        package_json = {"name": "calc", "scripts": scripts, **javascript.NO_BABEL, **manifest}
        return make_repo(
            {"package.json": package_json, "calc.js": RIGHT, "test/calc.test.js": suite, **dict(files)}
        )

    return create


@pytest.fixture(params=SCRIPTS)
def runner(request, need):
    need(request.param)
    return request.param


def with_runner(package, runner, script="{}", suite=None):
    repo = package(
        {"test": script.format(SCRIPTS[runner])}, suite or (NODE_SUITE if runner == "node" else SUITE)
    )
    (repo / "node_modules").symlink_to(programs.PINNED.parent)
    repos.write(repo, {".git/info/exclude": "node_modules"})
    return repo


def test_each_runner_reports_each_test(package, runner):
    repo = with_runner(package, runner)
    assert verify.check(repo).modules[0].tests == verify.TestCounts(passed=2, skipped=1)

    repos.write(repo, {"calc.js": WRONG})
    (failure,) = check_once(repo).failures

    assert (failure.test.replace(" > ", " "), failure.file) == ("add adds", "test/calc.test.js")
    assert "-1" in failure.message


def test_a_swallowed_exit_code_does_not_hide_a_failure(package, runner):
    repo = with_runner(package, runner, "{} || true")
    assert verify.check(repo).modules[0].evidence == "tests"
    repos.write(repo, {"calc.js": WRONG})
    assert check_once(repo).verdict == "failed"


def test_a_file_that_does_not_load_fails(package, runner):
    repo = with_runner(package, runner)
    repos.write(repo, {"calc.js": "throw new Error('cannot load me');"})
    assert "cannot load me" in check_once(repo).failures[0].message


def test_no_tests_is_no_pass(package, runner):
    repo = with_runner(package, runner)
    repos.commit(repo, {"test/calc.test.js": None})
    assert codes(verify.check(repo)) == ["no-tests"]


def test_a_runner_in_a_script_that_the_test_script_calls_reports_each_test(package, need):
    need("mocha")
    repo = package({"test": "npm run unit && node -e 0", "unit": "mocha"}, SUITE, {"calc.js": WRONG})
    assert [failure.test for failure in check_once(repo).failures] == ["add adds"]


def test_a_node_file_without_tests_is_not_a_test(package):
    assert codes(verify.check(package({"test": "node --test"}, suite="// Nothing yet.\n"))) == ["no-tests"]


def test_an_unknown_runner_passes_on_its_exit_code_and_says_so(package):
    repo = package(
        {"test": "node check.js"}, files={"check.js": "process.exit(require('./calc').add(2, 3) - 5)"}
    )
    verification = verify.check(repo)
    assert (verification.verdict, verification.modules[0].evidence) == ("passed", "exit-code")

    repos.write(repo, {"calc.js": WRONG})
    assert check_once(repo).verdict == "failed"
    repos.write(repo, {"check.js": ""})
    assert codes(verify.check(repo)) == ["tests-weakened"]


@pytest.mark.parametrize("script", ['echo "Error: no test specified" && exit 1', "echo no tests yet"])
def test_a_placeholder_script_is_no_tests(package, script):
    assert codes(verify.check(package({"test": script}))) == ["no-tests"]


@pytest.mark.parametrize("scripts", [{"test": "true"}, {"test": "node -e 0"}, {}])
def test_replacing_the_test_script_is_weakening(package, scripts):
    repo = package({"test": "node --test"})
    repos.write(repo, {"calc.js": WRONG, "package.json": {"name": "calc", "scripts": scripts}})
    assert "tests-weakened" in codes(verify.check(repo))


def test_an_npmrc_cannot_switch_scripts_off(package):
    repo = package({"test": "node -e 'process.exit(1)'"}, files={".npmrc": "script-shell=/bin/true\n"})
    assert check_once(repo).verdict == "failed"


def test_a_failing_build_ends_the_module(package):
    verification = verify.check(package({"build": "node --check nowhere.js", "test": "node --test"}))
    assert (verification.verdict, [command.kind for command in verification.commands]) == (
        "failed",
        ["build"],
    )


def test_a_missing_tool_is_not_the_changes_fault(package, tmp_path, monkeypatch):
    repo = package({"test": "no-such-runner"})
    assert codes(verify.check(repo)) == ["missing-tool"]
    (tmp_path / "bin/npm").unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert codes(verify.check(repo)) == ["missing-tool"]


def test_dependencies_are_installed_once_without_touching_tracked_files(package, tmp_path):
    repos.write(tmp_path / "helper", {"package.json": {"name": "helper", "version": "1.0.0"}, "index.js": ""})
    repo = package(
        {"test": "node --test"}, 'require("helper");' + NODE_SUITE, dependencies={"helper": "file:../helper"}
    )
    assert codes(verify.check(repo, install=False)) == ["install"]

    first, second = verify.check(repo), verify.check(repo)

    assert [command.kind for command in (*first.commands, *second.commands)] == ["install", "test", "test"]
    assert (second.verdict, repos.git(repo, "status", "--porcelain")) == ("passed", "?? node_modules/\n")


def test_a_manifest_with_a_byte_order_mark_works_and_a_broken_one_is_named(package):
    repo = package({"test": "node --test"})
    repos.write(repo, {"package.json": b"\xef\xbb\xbf" + (repo / "package.json").read_bytes()})
    assert verify.check(repo).verdict == "passed"
    repos.write(repo, {"package.json": "{"})
    assert codes(verify.check(repo)) == ["manifest"]


def test_a_test_may_be_named_after_its_file(package):
    repo = package({"test": "node --test"}, '\nrequire("node:test")("test/calc.test.js", () => {});')
    assert verify.check(repo).modules[0].tests == verify.TestCounts(passed=1)


@pytest.mark.parametrize("script", ["{}", "{} && true"])
def test_a_new_focused_test_does_not_switch_the_others_off(package, need, script):
    need("mocha")
    repo = with_runner(package, "mocha", script)
    repos.write(repo, {"calc.js": WRONG, "test/new.test.js": 'it.only("works", () => {});'})
    verification = verify.check(repo)
    assert outcome(verification) == ("unverified", "no-tests")
    assert "test/new.test.js" in verification.reasons[0].message


def test_a_runner_that_other_commands_follow_reports_each_test(package, need):
    need("mocha")
    repo = with_runner(package, "mocha", "{} && echo linted")
    repos.write(repo, {"calc.js": WRONG})
    assert [failure.test for failure in check_once(repo).failures] == ["add adds"]


def test_an_old_failure_is_not_excused_where_the_runner_stops_at_it(package, need):
    need("mocha")
    repo = with_runner(package, "mocha", "{} --bail", 'it("old", () => { throw Error() });' + SUITE)
    repos.write(repo, {"calc.js": WRONG})
    assert outcome(verify.check(repo)) == ("failed", "no-tests")


def test_a_changed_range_is_never_tested_on_the_old_version(package, home):
    suite = 'require("node:test")("one", () => require("node:assert").equal(require("library"), 1));'
    repo = package({"test": "node --test"}, suite, dependencies={"library": "^1.0.0"})
    with javascript.registry() as address:
        repos.write(home, {".npmrc": f"registry={address}"})
        assert verify.check(repo).verdict == "passed"
        repos.write(repo, {"package.json": (repo / "package.json").read_text().replace("^1", "^2")})
        assert codes(verify.check(repo, install=False)) == ["install"]
        assert [(f.test, f.preexisting) for f in verify.check(repo).failures] == [("one", None)]


def test_ranges_mean_what_they_mean_to_npm(need):
    need("node", "npm")
    partials = ["", "*", "0", "0.0", "0.0.3", "0.2", "0.2.3", "1", "1.x", "1.2", "1.2.x", "1.2.3"]
    ranges = [
        sign + p for sign in ("", "=", "^", "~", ">", ">= ", "<", "<=") for p in partials if p or not sign
    ]
    ranges += ["1 - 1.2", "0.2.3 - 1.2.3", "^0.2 || ^2", ">=1.2 <2", "v1.2.3"]
    versions = [f"{a}.{b}.{c}" for a in range(3) for b in (0, 2, 3) for c in (0, 3, 4)]
    pairs = [(spec, version) for spec in ranges for version in versions]
    semver = Path(programs.find("npm")).resolve().parents[1] / "node_modules/semver"
    script = f"const ranges = {json.dumps(ranges)}, versions = {json.dumps(versions)};"
    script += f"JSON.stringify(ranges.flatMap(r => versions.map(v => require('{semver}').satisfies(v, r))))"
    allowed = json.loads(subprocess.check_output(["node", "--print", script]))
    assert [pair for pair, fits in zip(pairs, allowed, strict=True) if rules_out(*pair) == fits] == []
    assert not any(rules_out(spec, "1.0.0") for spec in ("latest", "npm:other@2", "catalog:", "^2.0.0-rc.1"))


WEAKER_SUITE = NODE_SUITE.replace('  it("adds", () => assert.strictEqual(add(2, 3), 5));\n', "")
CHECK = "process.exit(require('./calc').add(2, 3) - 5)"


@pytest.mark.parametrize(
    "scripts",
    [
        {"test": "node --check calc.js && node --test"},
        {"test": "node --require ./calc.js --test"},
        {"test": "node --test", "pretest": "node calc.js"},
    ],
    ids=["checked", "required", "run"],
)
def test_code_that_the_script_names_is_not_put_back_with_the_tests(package, scripts):
    repo = package(scripts)
    repos.write(repo, {"calc.js": WRONG, "test/calc.test.js": WEAKER_SUITE})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


@pytest.mark.parametrize("script", ["eslint calc.js; node --test", "c8 --include calc.js; node --test"])
def test_code_that_is_linted_or_measured_is_no_edited_test(package, script):
    repo = package({"test": script})
    repos.write(repo, {"calc.js": RIGHT + "\n"})
    verification = verify.check(repo)
    assert (verification.verdict, verification.edited_tests, kinds(verification)) == ("passed", (), ["test"])


def test_code_that_looks_like_a_test_is_not_put_back_with_the_tests(package):
    checker = "module.exports = {\n  test() {},\n  add: (a, b) => a + b,\n};\n"
    repo = package(
        {"test": "node --test"},
        files={"calc.js": "module.exports = require('./checker')", "checker.js": checker},
    )
    repos.write(repo, {"checker.js": checker.replace("+", "-"), "test/calc.test.js": WEAKER_SUITE})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


def test_a_file_that_only_the_old_script_names_is_put_back(package):
    repo = package({"test": "node check.js"}, files={"check.js": CHECK})
    repos.write(repo, {"calc.js": WRONG, "check.js": "", "package.json": {"scripts": {"test": "node -e 0"}}})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


@pytest.mark.parametrize(
    "script", ["pnpm run /^test:/", "CI=1 npm run test:unit", "sh -c 'npm run test:unit'"]
)
def test_a_script_that_the_test_script_reaches_is_a_part_of_it(package, need, script):
    need(script.partition(" ")[0] if script.startswith("pnpm") else "npm")
    scripts = {"test": script, "test:other": "true", "test:unit": "node --test"}
    repo = package(scripts)
    repos.write(repo, {"calc.js": WRONG, "package.json": {"scripts": scripts | {"test:unit": "node -e 0"}}})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


def test_removing_a_script_that_a_pattern_picks_is_weakening(package, need):
    need("pnpm")
    scripts = {"test": "pnpm run /^test:/", "test:other": "node -e 0"}
    repo = package(scripts | {"test:unit": "node --test"})
    assert verify.check(repo).modules[0].tests == verify.TestCounts(passed=2, skipped=1)
    repos.write(repo, {"calc.js": WRONG, "package.json": {"scripts": scripts}})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("script", "picked"),
    [
        ("pnpm run '/^test:(unit|types)$/'", "test:unit test:types"),
        ("run-s test:*", "test:unit test:types"),
        ("npx run-p -l lint 'test:** -- --bail'", "test:unit test:types test:e2e:web lint"),
        ("npm-run-all --parallel test:{unit,e2e:web}", "test:unit test:e2e:web"),
        ("bun run --parallel 'test:u*'", "test:unit"),
        ("concurrently 'npm:test:*'", "test:unit test:types test:e2e:web"),
        ("concurrently 'pnpm:test:*(!web)' 'npm run lint'", "test:unit test:types lint"),
        ("eslint *", ""),
    ],
)
def test_the_scripts_that_a_pattern_picks(script, picked):
    others = dict.fromkeys(["test:unit", "test:types", "test:e2e:web", "lint", "start"], "true")
    assert reached({"test": script, **others}, "test").keys() == {"test", *picked.split()}
