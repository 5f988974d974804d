"""Tests that never ran: behind an old failure, or after an exit with status 0."""

import pytest

from longrein import verify
from rig import jvm, native, programs, repos
from rig.repos import RIGHT, WRONG
from rig.verification import check_once, excused, outcome

pytestmark = pytest.mark.timeout(300)  # Go and the JVM may start from a cold cache.

FINE = {"test_fine.py": "def test_fine(): pass"}
UNITTEST = """\
import sys, unittest, calc
class A(unittest.TestCase):
    def test_fine(self): pass
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): %s
    def test_add(self): self.assertEqual(calc.add(2, 3), 5)
"""
GO_TESTS = """\
package calc
import "testing"
func TestFine(t *testing.T) {}
func TestOld(t *testing.T) { %s }
func TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }
"""
GO_CODE = "package calc\nfunc Add(a, b int) int { return a + b }\n"
JS_CODE = "exports.add = (a, b) => a + b;\n"
NODE = "const { describe, it, after } = require('node:test');\n"
JS_FINE = "it('fine', () => {});\n"
JS_ADDS = "it('adds', () => { if (require('../calc.js').add(2, 3) !== 5) throw Error() });\n"


@pytest.fixture
def go_module(make_repo, tmp_path, monkeypatch):
    native.install_go(tmp_path, monkeypatch)
    files = {"go.mod": "module example.com/m\n\ngo 1.21\n", "calc.go": GO_CODE}
    return lambda old: make_repo({**files, "calc_test.go": GO_TESTS % old})


@pytest.fixture
def package(make_repo, need):
    def create(script, files):
        need("node", "npm", script.split()[0])
        manifest = {"package.json": {"scripts": {"test": script}}, ".gitignore": "node_modules"}
        repo = make_repo({**manifest, "calc.js": JS_CODE, **files})
        (repo / "node_modules").symlink_to(programs.PINNED.parent)
        return repo

    return create


@pytest.mark.parametrize(
    "tests",
    [
        {**FINE, "test_calc.py": "import missing_package\n" + repos.TESTS},
        {"test_calc.py": UNITTEST % "1 / 0"},
    ],
    ids=["import", "class set-up"],
)
def test_an_old_failure_that_stands_in_for_python_tests_is_not_excused(make_repo, tests):
    repo = make_repo({"calc.py": RIGHT, **tests})
    repos.write(repo, {"calc.py": WRONG})
    assert excused(repo) == (3, "no-tests")


@pytest.mark.parametrize(
    ("old", "flags", "expected"),
    [
        ('panic("old")', "", (3, "no-tests")),
        ("t.Fail()", "-failfast", (3, "no-tests")),
        ("t.Fail()", "", (0,)),
    ],
)
def test_an_old_failure_in_go_is_excused_only_if_the_rest_ran(go_module, monkeypatch, old, flags, expected):
    monkeypatch.setenv("GOFLAGS", f"{native.GO_FLAGS} {flags}")
    repo = go_module(old)
    repos.write(repo, {"calc.go": GO_CODE + "\n"})
    assert excused(repo) == expected


@pytest.mark.parametrize(
    ("script", "suite"),
    [
        ("node --test", f"{NODE}require('missing');{JS_ADDS}"),
        ("node --test", f"{NODE}describe('all', () => {{ require('missing'); {JS_ADDS} }})"),
        ("node --test && node test/last", f"{NODE}it('old', () => {{ throw Error() }})"),
        ("mocha", f"describe('all', () => {{ before(() => require('missing')); {JS_ADDS} }})"),
    ],
    ids=["import", "group", "next command", "hook"],
)
def test_an_old_failure_that_stands_in_for_javascript_tests_is_not_excused(package, script, suite):
    fine = JS_FINE if script == "mocha" else NODE + JS_FINE
    repo = package(script, {"test/a.test.js": fine, "test/calc.test.js": suite})
    repos.write(repo, {"calc.js": JS_CODE.replace("+", "-")})
    assert excused(repo) == (3, "no-tests")


def test_a_failure_in_a_new_inner_repository_is_not_an_old_one(repo):
    repos.create(repo / "inner", {"test_new.py": "def test_new(): assert False"})
    assert excused(repo) == (1,)


@pytest.mark.parametrize("script", ["node --test", "jest", "vitest run --globals", "mocha", "bun test"])
def test_code_that_exits_when_it_is_imported_passes_no_runner(package, script):
    header = NODE if script.startswith("node") else ""
    suite = f"require('../calc.js');\n{header}{JS_ADDS}"
    repo = package(script, {"test/a.test.js": header + JS_FINE, "test/calc.test.js": suite})
    repos.write(repo, {"calc.js": JS_CODE + "process.exit(0);"})
    verification = check_once(repo)
    assert verification.verdict == "failed" or outcome(verification) == ("unverified", "no-tests")


@pytest.mark.parametrize(
    "suite",
    [
        f"{NODE}it('slow', () => new Promise((done) => setTimeout(done, 50)));\n{JS_ADDS}",
        "require('node:assert').equal(require('../calc.js').add(2, 3), 5);",
    ],
    ids=["between tests", "plain script"],
)
def test_code_that_exits_later_is_noticed_and_named(package, suite):
    repo = package("node --test", {"test/a.test.js": NODE + JS_FINE, "test/calc.test.js": suite})
    repos.write(repo, {"calc.js": "exports.add = () => process.exit();"})
    verification = check_once(repo)
    assert outcome(verification) == ("unverified", "no-tests")
    assert "calc.js ended test/calc.test.js" in verification.reasons[0].message


@pytest.mark.parametrize(
    ("flags", "other"),
    [
        ("", "exports.helper = 1;"),
        ("", f"{NODE}if (process.platform !== 'win32') process.exit(0);\n{JS_FINE}"),
        ("", "setTimeout(() => process.exit(0));"),
        ("", f"{NODE}it('runs', () => require('child_process').execSync('node calc.js quit'));"),
        ("", f"{NODE}{JS_FINE}after(() => {{ setTimeout(() => process.exit(0), 300) }});"),
        ("--test-force-exit", f"{NODE}{JS_FINE}setInterval(() => {{}}, 1000);"),
    ],
    ids=["helper", "skip", "plain script", "child process", "at the end", "forced"],
)
def test_an_exit_that_cuts_no_test_short_is_fine(package, flags, other):
    repo = package(f"node --test {flags}", {"test/a.test.js": NODE + JS_ADDS, "test/other.js": other})
    repos.write(repo, {"calc.js": JS_CODE + "if (process.argv[2] === 'quit') process.exit(0);"})
    assert outcome(verify.check(repo)) == ("passed",)


def test_a_change_to_the_code_cannot_make_a_file_leave_early(package):
    suite = f"{NODE}try {{ require('../calc.js') }} catch {{ process.exit(0) }}\n{JS_ADDS}"
    repo = package("node --test", {"test/a.test.js": NODE + JS_FINE, "test/calc.test.js": suite})
    repos.write(repo, {"calc.js": "require('missing');"})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


@pytest.mark.parametrize("runner", ["pytest", "unittest", "django"])
def test_python_that_exits_between_tests_passes_no_runner(make_repo, make_venv, runner):
    manage = (
        "import os, django.core.management as m\n"
        "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nm.execute_from_command_line()\n"
    )
    more = {"pytest": {"pytest.ini": "[pytest]"}, "django": {"manage.py": manage, "settings.py": ""}}
    files = {"calc.py": RIGHT + "def start(): pass\n", "test_calc.py": UNITTEST % "calc.start()"}
    repo = make_repo(files | more.get(runner, {}))
    if runner == "django":
        make_venv(repo / ".venv", "django", "asgiref", "sqlparse")
    assert check_once(repo).modules[0].tests == verify.TestCounts(passed=2)
    for leave in ("import os; os._exit(0)", "raise SystemExit(0)"):
        repos.write(repo, {"calc.py": f"{WRONG}def start(): {leave}\n"})
        verification = check_once(repo)
        assert verification.verdict == "failed" or outcome(verification) == ("unverified", "no-tests"), leave


@pytest.mark.parametrize(
    "code",
    [
        'import "os"\nfunc init() { os.Exit(0) }\nfunc Add(a, b int) int { return 0 }',
        'import "syscall"\nfunc Add(a, b int) int { syscall.Exit(0); return 0 }',
    ],
    ids=["init", "in a test"],
)
def test_go_that_exits_does_not_pass(go_module, code):
    repo = go_module("")
    repos.write(repo, {"calc.go": f"package calc\n{code}\n"})
    assert outcome(check_once(repo)) == ("unverified", "no-tests")


EXITS = {
    ".gitignore": "build/\n.gradle/\ntarget/\n",
    **jvm.calculator("a + b"),
    **jvm.junit("lib", "ATest", fine="assertTrue(true)"),
    **jvm.junit("lib", "CalcTest", adds="assertEquals(5, Calc.add(2, 3))"),
}
IGNORED = "package p;\n@org.junit.Ignore public class LaterTest { @org.junit.Test public void later() {} }"
GRADLE = """\
apply plugin: 'java-library'
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
"""
POM = """\
<project><modelVersion>4.0.0</modelVersion><groupId>sample</groupId><artifactId>lib</artifactId>
<version>1</version><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.13.2</version></dependency></dependencies><properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties><build><plugins><plugin>
<artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version><configuration><forkCount>0</forkCount>
<runOrder>alphabetical</runOrder></configuration></plugin></plugins></build></project>
"""


def exit_is_noticed(repo):
    repos.write(repo, jvm.source("lib", "Calc", "static int add(int a, int b) { System.exit(0); return 0; }"))
    verification = check_once(repo)
    return verification.verdict == "failed" or outcome(verification) == ("unverified", "no-tests")


def test_java_that_exits_does_not_pass_in_maven_without_a_fork(make_repo, tmp_path, monkeypatch):
    jvm.install("mvn", tmp_path, monkeypatch)
    assert exit_is_noticed(make_repo(EXITS | {"lib/pom.xml": POM}))


def test_a_gradle_worker_that_exits_is_told_from_one_whose_tests_are_all_ignored(make_repo, warm_gradle):
    plain = EXITS | {"lib/settings.gradle": "", "lib/build.gradle": GRADLE}
    ignoring = {
        "lib/build.gradle": GRADLE + "test { forkEvery = 1 }",
        "lib/gradle.properties": "org.gradle.configuration-cache=true",
        "lib/src/test/java/p/LaterTest.java": IGNORED,
    }
    assert outcome(check_once(make_repo(plain | ignoring, "ignoring"))) == ("passed",)
    assert exit_is_noticed(make_repo(plain, "exiting"))
