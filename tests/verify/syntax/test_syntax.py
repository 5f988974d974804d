"""What counts as an executable change, and the mutants and suspects in one. Nothing runs."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein.verify._proof.scope import grammar_for, is_product
from longrein.verify._syntax import mutants, suspects
from longrein.verify._syntax.comparison import compare_code
from longrein.verify._syntax.outline import Outline
from longrein.verify._syntax.rewriting import placing, probe, rewritten

pytestmark = pytest.mark.quick

SAMPLES = {
    "a.py": "class K:\n    def f(self, a, n=1):\n        'Doc.'\n        if a < 2: return g(\n"
    "            a)\n"
    "        elif a is None or n:\n            raise E('é')\n        self.x += 1; h()\n"
    "        return [b for b in a if b]\n",
    "a.js": "const f = (a) => ({ a })\nfunction g(a, n = 1) {\n  if (a < 2) return\n  else if (n) h('é')\n"
    "  switch (a) { case 1: a++; break }\n  for (const b of a) k(() => b + 1)\n}\n",
    "a.tsx": "export class K<T> {\n  constructor(private a: T) { super() }\n"
    "  async f(a: number): Promise<number> {\n    while (a > 2) a -= 1\n"
    "    return <b>{a!}</b> as never\n  }\n}\n",
    "a.go": "package a\n\nfunc (k *K) F(a int) (n int, err error) {\n\tif b := g(); b < 2 {\n"
    "\t\treturn 1, nil\n"
    "\t} else if a == 1 {\n\t\ta++\n\t}\n\tswitch a {\n\tcase 1:\n\t\tdefer h()\n\t}\n\treturn\n}\n",
    "a.rs": "impl K {\n    fn f(&self, a: u8) -> Result<Vec<u8>, E> {\n        #[cfg(unix)]\n"
    "        g(|b| b + 1);\n"
    "        if a < 2 { return Ok(h()); } else if a == 3 { k()?; }\n"
    "        match a { 1 => m(), _ => { n() } }\n    }\n}\n",
    "A.java": "class A {\n  A() { super(1); b = 2; }\n  int f(int a) {\n    if (a < 2) return 1; else g();\n"
    "    switch (a) { case 1: a += 2; break; }\n    return a;\n  }\n}\n",
    "a.kt": "class K {\n  fun f(a: Int): Int {\n    if (a < 2) return 1 else g()\n    l.map { it + 1 }\n"
    "    return when (a) {\n      1 -> 2\n      else -> 3\n    }\n  }\n  fun h(): Int = 1 + 2\n}\n",
}


def outline(path, text):
    return Outline(path, text.encode(errors="surrogateescape"), grammar_for(path))


def changes(path, old, new):
    return compare_code([outline(path, old)], [outline(path, new)]).functions


def lines(path, old, new):
    return sorted({line for each in changes(path, old, new) for s in each.statements for line in s.lines})


def all_mutants(change):
    yield from (*mutants.emptied(change), *mutants.undone(change))
    yield from (mutant for each in change.statements for mutant in mutants.sharp(change, each))
    yield from (mutant for value in change.values for mutant in mutants.old_value(change, value))
    yield from (mutant for guard in change.guards for mutant in mutants.old_guard(change, guard))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "def f(a):\n    return a", 'def f(a: int) -> int:\n    """Doc."""\n    return a  # Why.'),
        ("a.py", "x = f('a', 1)", 'import os\nx: T = f(\n    "a",\n    1,\n)\n__all__ = ["x"]'),
        ("a.py", "def f():\n    return a + b", "def f():\n    return (\n        a\n        + b\n    )"),
        (
            "a.py",
            "def f():\n    g()\ndef h():\n    k()",
            "def h():\n    k()\n@cache\ndef renamed():\n    g()",
        ),
        ("a.py", "", "if TYPE_CHECKING:\n    A = 1\nclass B:\n    c: int\n    def d(self): ..."),
        ("a.js", "function f() { if (a) g() }", "'use strict'\nfunction f() {\n  if (a) {\n    g();\n  }\n}"),
        ("a.js", "", "const fs = require('fs')\nexport { a } from 'b'\nmodule.exports = { fs }"),
        ("a.ts", "const a = f(b)", "export type T = 1\ninterface I {}\nconst a: T = f<T>(b! as I)"),
        (
            "a.go",
            "package a\nfunc F() { g() }",
            'package a\nimport "os"\ntype T int\n// F.\nfunc F() { g() }',
        ),
        (
            "a.rs",
            "fn f() { g() }",
            "use a::b;\n#[inline]\nfn f() { g() }\n#[cfg(test)]\nmod t { fn h() { k() } }",
        ),
        ("a.rs", "", "#[tokio::test]\n#[ignore]\nasync fn t() { g() }"),
        (
            "A.java",
            "class A { void f() { int a = 1; } }",
            "class A { @Override void f() { final int a = 1; } }",
        ),
        ("a.kt", "fun f() { g() }", "import a.b\n/** F. */\nprivate fun f() {\n  g()\n}"),
    ],
)
def test_no_executable_change(path, old, new):
    assert changes(path, old, new) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "changed"),
    [
        ("a.py", "", "def f():\n    try:\n        g()\n    finally:\n        h()", [3, 5]),
        ("a.py", "x = [\n  1,\n  2,\n]", "x = [\n  1,\n  3,\n]", [3]),
        ("a.py", "if a:\n    f()\n    g()", "if a:\n    f()\ng()", [3]),
        ("a.py", "x = a + b * c", "x = (a + b) * c", [1]),
        ("a.py", "x = f(a, b)", "x = f(a)", [1]),
        ("a.py", "x = 'it''s'", "x = 'its'", [1]),
        ("a.py", "x = 'say \"a\"'", "x = \"say 'a'\"", [1]),
        ("a.py", "x = (a)", "x = (a,)", [1]),
        ("a.js", "", "const f = (a) =>\n  a + 1", [2]),
        ("a.js", "x = f([a])", "x = f({ a })", [1]),
        ("a.js", "x = f(a)", "x = f({ a })", [1]),
        (
            "a.go",
            "package a",
            "package a\nfunc F() {\n\tif a {\n\t\tg()\n\t} else {\n\t\th()\n\t}\n}",
            [3, 4, 6],
        ),
        ("a.ts", "", "switch (a) {\n  case 1:\n    g()\n  default:\n    assertNever(a)\n}", [1, 2, 3]),
        ("a.rs", "fn f() { let a = vec![1, 2]; }", "fn f() { let a = vec![1; 2]; }", [1]),
    ],
)
def test_the_changed_lines(path, old, new, changed):
    assert lines(path, old, new) == changed


def test_each_arm_of_a_java_switch_is_probed_as_its_place_demands():
    arms = "switch (a) { case 1 -> g(); default -> throw e; }"
    (change,) = changes("A.java", "", f"class A {{ int f() {{ {arms} return {arms}; }} }}")
    inner = [site.placing for site in change.sites if site.parent]
    assert inner == ["bare", "bare", "expression", "bare"]


def test_a_function_that_moves_to_another_file_is_no_change():
    old, new = outline("a.py", "def f():\n    return 1"), outline("b.py", "def f():\n    return 1")
    assert compare_code([old], [new]).functions == []


@pytest.mark.parametrize(
    ("path", "old", "new", "claim"),
    [
        ("a.py", "", "def f(a) -> list[int]:\n    return g(a)", "f() returns []"),
        ("a.py", "", "class K:\n    def __init__(self):\n        self.a = g()", "K.__init__() does nothing"),
        ("a.py", "", "def f(a):\n    return [b for b in a]", "f() returns []"),
        ("a.py", "", "def f(a):\n    b = {}\n    g(b)\n    return b  # Done", "f() returns {}"),
        ("a.py", "", "def f(a):\n    return ', '.join(a)", 'f() returns ""'),
        ("a.py", "", "def f(a):\n    return a.b * 2", "f() returns 0"),
        ("a.py", "", "def f(a):\n    return g(a)", "f() returns None"),
        ("a.js", "", "const f = (a) => ({ a })", "f() returns {}"),
        ("a.js", "", "function f(a) { return a.filter((b) => g(b)); }", "f() returns []"),
        ("a.js", "", "function f(a) { return [...a].filter(g).map((b) => h(b)) }", "f() returns []"),
        ("a.js", "", "function f(a) {\n  const b = {\n    a,\n  };\n  return b\n}", "f() returns {}"),
        ("a.ts", "", "function f(a): Sum { let b: Sum = 0; b += a; return b }", "f() returns 0"),
        ("A.java", "", "class A { Long f() { return g(); } }", "A.f() returns 0L"),
        (
            "a.rs",
            "",
            "impl Default for K { fn default() -> Self { Self { a: 1 } } }",
            "`a: 1` becomes `a: 2`",
        ),
        ("a.js", "", "g(a, 1)", "`g(a, 1)` becomes `g(a, 2)`"),
        ("a.js", "", "function f(a) { return a.filter(g).some(h) }", "f() returns undefined"),
        ("a.py", "", "def f():\n    return 0", "`return 0` becomes `return 1`"),
        ("a.py", "if a > 1: x = b * 2", "if a > 1: x = b * 3", "`b * 3` becomes `b * 4`"),
        ("a.py", "", "if a and b < 1: pass", "`b < 1` becomes `b <= 1`"),
        ("a.py", "", "while a: pass", "`a` is negated"),
        ("a.ts", "", "async function f(): Promise<string> { return g() }", 'f() returns ""'),
        ("a.js", "", "g('a' + b)", "`g('a' + b)` is left out"),
        ("a.go", "", "package a\nfunc (k K) F() (int, error) { return g() }", "K.F() returns 0, nil"),
        ("a.rs", "", "fn f() -> io::Result<bool> { g() }", "f() returns Ok(false)"),
        ("A.java", "", "class A { boolean f() { return g(); } }", "A.f() returns false"),
        ("a.kt", "", "fun f(): String? = g()", "f() returns null"),
        ("A.java", "class A { static int B = 1; }", "class A { static int B = 2; }", "A.B goes back to `1`"),
        ("a.py", "", "logger.info('a %s', b + 1)\nif a:\n    self._log.debug(1)", None),
        (
            "a.py",
            "def f(key=min): pass",
            "def f(key=max): pass",
            "the default of key in f() goes back to `min`",
        ),
        ("a.py", "", "def bond_yield(p) -> float:\n    return g(p)", "bond_yield() returns 0"),
        ("a.py", "VERSION = '1'", "VERSION = '2'", None),
    ],
)
def test_the_first_mutant(path, old, new, claim):
    found = (mutant.claim for change in changes(path, old, new) for mutant in all_mutants(change))
    assert next(found, None) == claim


@pytest.mark.parametrize("path", SAMPLES)
def test_every_probe_and_mutant_parses(path):
    found = changes(path, "", SAMPLES[path])
    file = found[0].file
    probes = [placing(probe(Path("/p/1"), file), site, file) for change in found for site in change.sites]
    sources = [mutant.source(Path("/p/0")) for change in found for mutant in all_mutants(change)]
    assert len(set(sources)) > 5
    for source in (rewritten(file.source, probes), *sources):
        assert not file.grammar.parse(source).root_node.has_error, source.decode()
        if path.endswith(".py"):
            compile(source, path, "exec")


@pytest.mark.parametrize("path", SAMPLES)
@settings(max_examples=25)
@given(data=st.data())
def test_no_damage_to_a_file_breaks_the_reading(path, data):
    text = SAMPLES[path]
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
    damaged = (
        text[:start] + data.draw(st.text("(){}'\"\n\r\t a1\udcff\ufeff", max_size=4)) + text[start + length :]
    )
    assert changes(path, damaged, damaged) == []
    for change in changes(path, text, damaged):
        assert all(isinstance(mutant.source(Path("/p/0")), bytes) for mutant in all_mutants(change))


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("a.py", "x = f()  # type: ignore[misc]", "`type: ignore[misc]` switches a check off"),
        ("a.py", "x = '# noqa'", None),
        ("a.py", "try:\n    f()\nexcept:\n    pass", "catches every error"),
        ("a.py", "try:\n    f()\nexcept KeyError:\n    pass", None),
        ("a.py", "def f():\n    # TODO: rates\n    return []", "is a stub"),
        ("a.py", "def f(a):\n    # TODO: cache\n    return g(a, b)", None),
        ("a.ts", "// @ts-ignore\nf()", "`@ts-ignore` switches"),
        ("a.js", "try { f() } catch {}", "catches every error"),
        ("a.js", "f().catch(() => {})", "catches every error"),
        ("a.go", "package a\nfunc F() { defer func() { recover() }() }", "catches every error"),
        ("a.go", "package a\nfunc (k K) Equal(o K) bool { return true }", "always true"),
        ("a.rs", "#[allow(dead_code)]\nfn f() {}", "`#[allow(dead_code)]` switches"),
        ("a.rs", "impl PartialEq for K { fn eq(&self, _: &K) -> bool { true } }", "always true"),
        ("A.java", "class A { void f() { try { g(); } catch (Exception e) { } } }", "catches every error"),
        ("A.java", 'class A { @SuppressWarnings("all") void f() {} }', "switches a check off"),
        ("a.kt", "class K {\n  override fun equals(other: Any?) = true\n}", "always true"),
    ],
)
def test_suspects(path, text, said):
    file = outline(path, text)
    found = [
        *suspects.new_shapes([], [file]),
        *(f for c in changes(path, "", text) for f in suspects.stubs(c)),
    ]
    assert [said in finding.message for finding in found] == ([True] if said else [])
    assert list(suspects.new_shapes([file], [outline(path, f"\n\n{text}")])) == []


@pytest.mark.parametrize(
    ("code", "test", "is_pasted"),
    [
        ("if a == 150:\n    return 1050", "assert f(150) == 1050", True),
        ("if a == 'tea':\n    return 'Tea!'", 'got = f("tea")\nassert got == "Tea!"', True),
        ("if a == 150:\n    return 1050", "assert f(1500) == 1050", False),
        ("if a == 0:\n    return 1", "assert f(0) == 1", False),
        ("if a == 150:\n    return g(a, 1050)", "assert f(150) == 1050", False),
    ],
)
def test_an_answer_that_was_pasted_from_a_test(code, test, is_pasted):
    (change,) = changes("a.py", "", code)
    assert bool(list(suspects.pasted_answers(change, {"test_a.py": test}))) == is_pasted


def test_only_the_product_is_proven():
    product = ["a.py", "src/app/docs/page.py", "lib/src/main/java/com/example/A.java", "cmd/x/main.go"]
    rest = [
        "tests/a.py",
        "docs/conf.py",
        "examples/a/src/b.rs",
        "vite.config.ts",
        "a.d.ts",
        "scripts/release.js",
    ]
    assert [path for path in (*product, *rest) if is_product(path)] == product
