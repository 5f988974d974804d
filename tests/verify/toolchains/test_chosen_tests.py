"""An experiment runs chosen tests, by the identities that a whole run gave them, on each real runner."""

from dataclasses import replace

import pytest

from longrein import verify
from longrein.verify._audits import registry
from longrein.verify._lab.lab import Variant
from rig import jvm, native, programs

pytestmark = pytest.mark.timeout(300)


@pytest.fixture
def narrowed(monkeypatch):
    """What passes when the tests with `pick` in their name are chosen, beside some that do not exist."""

    def run(repo, pick="pick"):
        seen = {}

        async def experiment(lab):
            passed = (test for module in lab.current.modules.values() for test in module.passed)
            chosen = seen["chosen"] = {test for test in passed if pick in test.name.lower()}
            gone = {replace(test, name=test.name.replace("ick", "ack")) for test in chosen}
            seen["found"] = await lab.run(Variant(tree=lab.subject.tree, only=chosen | gone))
            return []

        monkeypatch.setattr(registry, "AUDITS", (experiment,))
        verification = verify.check(repo)
        assert (verification.verdict, verification.reasons) == ("passed", ())
        assert seen["chosen"] <= seen["found"].passed, verification.commands[-1].output
        assert {module.judgement.verdict for module in seen["found"].modules.values()} == {"unverified"}
        return sorted(test.name for test in seen["found"].passed)

    return run


PYTEST = """\
import pytest
@pytest.mark.parametrize("row", ["pick a b", "pick [.*]::é", "other"])
def test_rows(row): pass
class TestGroup:
    def test_pick(self): pass
    def test_other(self): pass
"""
UNITTEST = """\
import unittest
class Tests(unittest.TestCase):
    def test_pick(self):
        with self.subTest("a b"): pass
    def test_other(self): pass
"""
MANAGE = """\
import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""


def test_pytest(make_repo, narrowed):
    assert narrowed(make_repo({"test_a.py": PYTEST, "test_b.py": "def test_other(): pass"})) == [
        "test_a.py::TestGroup::test_pick",
        "test_a.py::test_rows[pick [.*]::\\xe9]",
        "test_a.py::test_rows[pick a b]",
    ]


def test_unittest(make_repo, narrowed):
    assert narrowed(make_repo({"test_a.py": UNITTEST})) == ["test_a.Tests.test_pick"]


def test_django(make_repo, make_venv, narrowed):
    repo = make_repo({"test_a.py": UNITTEST, "manage.py": MANAGE, "settings.py": "SECRET_KEY = 'x'"})
    make_venv(repo / ".venv", "django", "asgiref", "sqlparse")
    assert narrowed(repo) == ["test_a.Tests.test_pick"]


SUITE = """\
describe("a (group)", () => {
  it("pick's [1+1] $HOME > é", () => {});
  it("other", () => {});
});
it("pick \\\\ \\"alone\\"", () => {});
it("other", () => {});
"""


@pytest.mark.parametrize(
    ("runner", "script", "names"),
    [
        ("jest", "jest", ["a (group) pick's [1+1] $HOME > é"]),
        ("vitest", "vitest run --globals", ["a (group) pick's [1+1] $HOME > é"]),
        ("mocha", "mocha", ["a (group) pick's [1+1] $HOME > é"]),
        ("node", "node --test test/*.js", ["a (group) > other", "a (group) > pick's [1+1] $HOME > é"]),
        ("mocha", "mocha --fgrep o", ["a (group) other", "a (group) pick's [1+1] $HOME > é", "other"]),
    ],
    ids=["jest", "vitest", "mocha", "node", "own filter"],
)
def test_javascript(make_repo, need, narrowed, runner, script, names):
    need("node", "npm", runner)
    head = 'const { describe, it } = require("node:test");\n' * (runner == "node")
    manifest = {"name": "sample", "scripts": {"test": script}}
    repo = make_repo({"package.json": manifest, "test/a.test.js": head + SUITE, ".gitignore": "node_modules"})
    (repo / "node_modules").symlink_to(programs.PINNED.parent)
    assert narrowed(repo) == [*names, 'pick \\ "alone"']


GO = """\
package m
import "testing"
func TestRows(t *testing.T) { t.Run("pick a/b (.*", func(t *testing.T) {}) }
func TestRowsToo(t *testing.T) {}
"""


def test_go(make_repo, narrowed, tmp_path, monkeypatch):
    native.install_go(tmp_path, monkeypatch)
    repo = make_repo({"go.mod": "module example.com/m\n\ngo 1.21\n", "a_test.go": GO})
    assert narrowed(repo) == ["TestRows", "TestRows/pick_a/b_(.*"]


RUST = """\
/// ```
/// assert!(true);
/// ```
pub fn documented() {}
mod pick { #[test] fn r#match() {} #[test] #[should_panic] fn panics() { panic!() } }
#[test] fn other() {}
"""


@pytest.mark.parametrize(
    ("pick", "more"), [("pick", []), ("documented", ["other", "src/lib.rs - documented"])]
)
def test_cargo(make_repo, narrowed, tmp_path, pick, more):
    for name in ("cargo", "rustc", "rustdoc"):
        native.link(name, tmp_path / "bin", path=native.rust_programs())
    manifest = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
    repo = make_repo({"Cargo.toml": manifest, "src/lib.rs": RUST})
    assert narrowed(repo, pick) == sorted(["pick::panics", "pick::r#match", *more])


JAVA = {
    "src/test/java/p/RowsTest.java": """package p;
import org.junit.runners.Parameterized;
@org.junit.runner.RunWith(Parameterized.class) public class RowsTest {
  @Parameterized.Parameters(name = "{0}") public static Object[] rows() { return new Object[] {"a, b.*"}; }
  @Parameterized.Parameter public String row;
  @org.junit.Test public void pick() {}
}""",
    **jvm.junit(".", "RowsTestTest", other="assertTrue(true)"),
    ".gitignore": "target/\nbuild/\n.gradle/\n",
}
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>sample</groupId><artifactId>m</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.13.2</version></dependency></dependencies><build><plugins><plugin>
<artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>"""
GRADLE = """apply plugin: 'java'
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
"""


@pytest.mark.parametrize(("tool", "build"), [("mvn", {"pom.xml": POM}), ("gradle", {"build.gradle": GRADLE})])
def test_jvm(make_repo, narrowed, request, tool, build):
    request.getfixturevalue(f"warm_{tool}")
    assert narrowed(make_repo(JAVA | build)) == ["p.RowsTest.pick[a, b.*]"]


def test_a_custom_check_runs_whole(make_repo, narrowed):
    check = "[[checks]]\nname = 'all'\ncommand = 'cp cases.xml out.xml'\njunit = 'out.xml'\n"
    cases = "<testsuite><testcase name='pick'/><testcase name='other'/></testsuite>"
    repo = make_repo({"longrein.toml": check, "cases.xml": cases})
    assert narrowed(repo) == ["other", "pick"]
