"""An old test that fails on the new code was loosened, changed on purpose, or went with its feature."""

import pytest

from longrein import verify
from longrein.verify._audits.edited_tests import Side, written_as
from longrein.verify._model.identity import TestId
from longrein.verify._project.named_scripts import runs_tests
from longrein.verify._proof.scope import grammar_for
from longrein.verify._syntax import pruning, wording
from longrein.verify._syntax.suites import Suite
from rig import bent_changes, jvm
from rig.changes import Add
from rig.fake_toolchain import CALCULATOR, RIGHT, TESTS, WRONG
from rig.verification import kinds


def answer(verification):
    told = (
        found.code if found.severity == "doubt" else f"{found.severity} {found.code}: {found.message}"
        for found in verification.findings
    )
    return [verification.verdict, *told]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("case", bent_changes.CASES, ids=lambda case: case.name)
def test_the_answer(case, changed_repo, tmp_path, monkeypatch):
    if any(path.endswith("pom.xml") for path in case.base):
        jvm.install("mvn", tmp_path, monkeypatch)
    assert answer(verify.check(changed_repo(case.base, case.change), proof=False)) == case.answer


NO_HISTORY = "def test_git(): assert exists('.git')\n"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("base", "code", "tests", "expected", "runs"),
    [
        (TESTS, WRONG, TESTS.replace("== 5", "== -1"), bent_changes.changed("was 5, now -1"), 3),
        (TESTS, WRONG, TESTS.replace("== 5", "!= 0"), bent_changes.WEAKENED, None),
        (TESTS, RIGHT, TESTS.replace("== 5", "!= 0"), ["passed"], 1),
        (TESTS + NO_HISTORY, RIGHT, NO_HISTORY + TESTS, ["passed"], None),
    ],
    ids=["changed", "loosened", "hides nothing", "fails in any copy"],
)
def test_runs_alone_decide_where_no_parser_reads_the_tests(fake_repo, base, code, tests, expected, runs):
    repo = fake_repo(CALCULATOR | {"test_calc.fake": base}, {"calc.fake": code, "test_calc.fake": tests})
    verification = verify.check(repo, proof=False)
    assert answer(verification) == expected
    assert runs in (None, kinds(verification).count("base-test"))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("old", "new", "is_looser"),
    [
        ("assert price(12) == 96", "assert price(12, 'eur') == 96", False),
        ("assert price(12) == 96", "cents = price(12)\nassert cents == 96", False),
        ("assert price(12) == 96", "assert (\n    price(12, 'eur')\n    == 96\n)", False),
        ("assert price(12) == 96", "assert price(12) == DOZEN", False),
        ("assert label('a') == 'A'", "pass", False),
        ("assert price(12) == 96", "assert price(12) > 0\nassert fee() == 2", True),
        ("assert price(12) == 96", "assert fee() == 2", True),
        ("expect(price(12)).toBe(96)", "expect(price(12)).toBeDefined()", True),
        ("assert_eq!(price(12), 96);", "assert!(price(12, Eur) > 0);", True),
        ("assert_eq!(price(12), 96);", "assert_eq!(price(12).is_ok(), true);", True),
        ("assert_eq!(open(12), 1);", "assert_eq!(open(12), true);", False),
        ("if Price(12) != 96 {", "if Price(12, eur) < 1 {", True),
        ("assertEquals(96, price(12));", "assertNotEquals(0, price(12));", True),
        ("if got != row.cents {", "if got < row.cents {", True),
        ("assert price(12) == 96", "assert price(12) is not None", True),
        ("assert price(12) == 96", "assert price(12) != 0", True),
        ("rows = [(1, 10), (12, 96)]", "rows = [(1, 10)]", True),
    ],
)
def test_the_text_of_a_test_can_show_that_it_asks_for_less(old, new, is_looser):
    assert wording.loosens(old, new, gone={"label"}, at_stake=None) == is_looser


def suite(path, text):
    return Suite(path, text.encode(), grammar_for(path))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("path", "text", "line", "rest"),
    [
        ("t.py", "from a import b, gone\ndef test_b(): b()", 1, "from a import b def test_b(): b()"),
        ("t.py", "from a import gone, b\ndef test_b(): b()", 1, "from a import b def test_b(): b()"),
        ("t.py", "import a\nclass A:\n  @a.gone\n  def test_b(): 1", 3, "pass class A: pass"),
        ("t.py", "import a\nX = a.gone\ndef test_b(): a", 2, "import a pass def test_b(): a"),
        ("t.py", "class A(gone):\n  def test_a(): 1\ndef test_b(): 1", 1, "pass def test_b(): 1"),
        ("t.js", "const { gone, b } = require('a')\nit('b', b)", 1, "const { b } = require('a') it('b', b)"),
        ("t.ts", "import a from './gone'\nit('b', b)", 0, "; it('b', b)"),
        (
            "t.js",
            "describe('a', () => {\n  gone()\n  it('b', b)\n})",
            2,
            "describe('a', () => { ; it('b', b) })",
        ),
        ("t.go", 'package p\nimport "fmt"\nfunc TestA() { fmt.Print(gone) }', 3, "package p"),
        ("t.rs", "use a::{b, gone};\n#[test]\nfn t() { b() }", 1, "use a::{b, }; #[test] fn t() { b() }"),
        (
            "T.java",
            "class T {\n@Test void a() { gone(); }\n@Test void b() {}\n}",
            2,
            "class T { @Test void b() {} }",
        ),
        ("T.kt", "import a.gone\nclass T {\n@Test fun b() {}\n}", 1, "class T { @Test fun b() {} }"),
    ],
)
def test_only_what_does_not_load_is_taken_out(path, text, line, rest):
    found = pruning.pruned(
        suite(path, text), lines=[line] if line else [], absent={"gone"}, other=None, is_inline=False
    )
    assert found.source.decode().split() == rest.split()


CONFTEST = bent_changes.PY_FIXTURE["conftest.py"]
OLD_FILE = "from a import b\n\ndef test_b():\n    if b():\n        b()\n    assert b()\n"
NEW_TEST = "\ndef test_c():\n    assert c()\n"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("new", "only_adds"),
    [
        (OLD_FILE + NEW_TEST, True),
        (OLD_FILE.replace("import b", "import (\n    b,\n    c,\n)") + NEW_TEST, True),
        ("from d import c\n" + OLD_FILE + NEW_TEST, True),
        (NEW_TEST + OLD_FILE, False),
        (OLD_FILE + NEW_TEST.replace("test_c", "test_b"), False),
        (OLD_FILE + NEW_TEST + "b = c\n", False),
        (OLD_FILE + NEW_TEST + "from d import b\n", False),
        (OLD_FILE + NEW_TEST + "from d import *\n", False),
        (OLD_FILE + NEW_TEST + "import patches\n", False),
        (OLD_FILE.replace("from a", "from a.fake") + NEW_TEST, False),
        (OLD_FILE.replace("import b", "import c as b") + NEW_TEST, False),
        (OLD_FILE.replace("    assert", "        assert") + NEW_TEST, False),
    ],
)
def test_old_tests_need_no_run_of_their_own_where_new_ones_only_follow_them(new, only_adds):
    assert suite("t.py", new).only_adds_to(suite("t.py", OLD_FILE)) == only_adds


def test_old_tests_that_do_not_load_say_why(changed_repo):
    change = {"conftest.py": ("import zones\n", "")}
    repo = changed_repo(bent_changes.PY_FIXTURE | {"conftest.py": "import zones\n" + CONFTEST}, change)
    assert "No module named 'zones'. " in verify.check(repo).reasons[0].message


@pytest.mark.parametrize(("name", "runs_first"), [("test_any", True), ("test_zero", False)])
def test_an_appended_test_costs_a_second_run_only_if_it_runs_before_old_ones(changed_repo, name, runs_first):
    test = Add(f"\n    def {name}(self):\n        pass\n")
    verification = verify.check(changed_repo(bent_changes.PY, {bent_changes.PY_TESTS: test}), proof=False)
    assert (answer(verification), "base-test" in kinds(verification)) == (["passed"], runs_first)


@pytest.mark.quick
def test_a_mock_in_an_appended_test_may_serve_the_old_ones():
    old = "it('a', () => a())\n"
    assert not suite("t.js", f"{old}it('b', () => vi.mock('./a'))\n").only_adds_to(suite("t.js", old))


@pytest.mark.quick
def test_an_import_follows_a_name_that_moved():
    old, new = (
        suite("t.py", text) for text in ("from a import b, c\nb, c", "from a import b\nfrom d import c")
    )
    found = pruning.pruned(old, lines=[1], absent=(), other=new, is_inline=False)
    assert found.source == b"from d import c\nfrom a import b\nb, c"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("path", "text", "name", "key"),
    [
        (
            "t.py",
            "class A:\n def test_x(): 1\nclass B:\n def test_x(): 1",
            "t.py::A::test_x[1]",
            ("A", "test_x"),
        ),
        (
            "t.js",
            "it('price', f)\ndescribe('price', () => it('is %i', f))",
            "price > is 5",
            ("price", "is %i"),
        ),
        ("t.go", "package p\nfunc TestA() {}\nfunc TestAB() {}", "TestA/one", ("TestA",)),
    ],
)
def test_a_runners_name_leads_to_the_written_test(path, text, name, key):
    side = Side(suites={path: suite(path, text)})
    assert written_as(TestId(module="m", file=path, name=name), side).key == (path, *key)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("node --test", True),
        ("exec pytest -q", True),
        ("echo test; test -f a", False),
        ("pull a:latest", False),
    ],
)
def test_a_script_that_starts_tests_is_no_code_under_test(script, expected):
    assert runs_tests(script) == expected
