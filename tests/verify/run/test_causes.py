"""A failure's text starts with its place and its cause, whatever the runner prints around them."""

import pytest

from longrein import verify
from longrein.verify._run.causes import cause_of
from rig import native, programs, repos
from rig.faces import cli
from rig.verification import check_once, outcome


def shown(failure):
    return "\n".join(failure.message.splitlines()[:12])


def test_a_long_diff_below_a_deep_stack_leaves_the_assertion_in_view(make_repo):
    helpers = "".join(f"def step{n}():\n    step{n + 1}()\n" for n in range(60))
    code = f"{helpers}def step60():\n    assert [str(n) for n in range(900)] == []\n"
    said = cli("verify", cwd=make_repo({"test_a.py": f"def test_long():\n    step0()\n{code}"})).stdout
    assert "test_a.py:2: step0()\n    E   AssertionError: assert ['0', '1'" in said


def test_a_panic_comes_before_its_goroutines(make_repo, tmp_path, monkeypatch):
    native.install_go(tmp_path, monkeypatch)
    test = """package a
import "testing"
func deep(n int) int { if n == 0 { panic("too deep") }; return deep(n-1) + 1 }
func TestA(t *testing.T) { t.Run("row", func(t *testing.T) { deep(500) }) }
"""
    failures = check_once(
        make_repo({"go.mod": "module example.com/a\ngo 1.21\n", "a_test.go": test})
    ).failures
    assert {(f.line, "panic: too deep" in shown(f)) for f in failures} == {(3, True)}


ADDS = {
    "mocha --reporter dot": """const add = require('..'), got = add(2, 3);
        it('adds', () => {{ if (got != 5) throw Object.assign(Error('no'), {{expected: 5, actual: got}}) }});
        it('keeps', () => {{}});""",
    "ava": """const test = require('ava').default, add = require('..');
        test('adds', t => t.is(add(2, 3), {}));
        test('keeps', t => t.pass());""",
    "uvu test": """const {{test}} = require('uvu'), add = require('..');
        test('adds', () => require('uvu/assert').is(add(2, 3), {}));
        test('keeps', () => {{}}); test.run();""",
    "node test/add.js": """const test = require('tape'), add = require('..');
        test('adds', t => {{ t.equal(add(2, 3), {}); t.end() }});
        test('keeps', t => {{ t.ok(1); t.end() }});""",
}


@pytest.mark.parametrize("script", ADDS)
def test_each_javascript_runner_names_the_test_its_line_and_both_values(make_repo, need, script):
    need("node", "npm", runner := script.split()[0].replace("node", "tape"))
    files = {"package.json": {"scripts": {"test": script}}, "test/add.js": ADDS[script].format(5)}
    repo = make_repo({**files, "index.js": "module.exports = (a, b) => a + b", ".gitignore": "node_modules"})
    (repo / "node_modules").mkdir()
    (repo / "node_modules" / runner).symlink_to(programs.PINNED.parent / runner)
    repos.write(repo, {"index.js": "module.exports = (a, b) => a - b"})
    verification = check_once(repo)
    (failure,) = verification.failures
    assert (failure.test.split(" > ")[0], verification.modules[0].tests) == (
        "adds",
        verify.TestCounts(passed=1, failed=1),
    )
    place, *rest = shown(failure).split("\n")
    assert (place.split()[0], "5" in str(rest), "-1" in str(rest)) == ("test/add.js:2:", True, True)

    if runner != "mocha":
        repos.write(repo, {"test/add.js": ADDS[script].format("add(2, 3)")})
        assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


@pytest.mark.quick
@pytest.mark.parametrize(
    "cause",
    ["npm error 404 Not Found - left-pad", "ERROR: No matching distribution found for a", "fatal: not found"],
)
def test_an_install_is_explained_by_its_first_error(cause):
    assert cause_of(f"Collecting error-codes\n{cause}\n" + "See the log for more.\n" * 50).startswith(cause)
