"""Which modules a change chooses, and the order in which they are built."""

import pytest

from longrein.verify._project.selection import Graph
from rig.fake_toolchain import module

pytestmark = pytest.mark.quick

CHAIN = [module("lib"), module("mid", "lib"), module("app", "mid"), module("apart")]
WORKSPACE = [module(name, root=".", shared_files=("lock",)) for name in "ab"]
OTHER = {"toolchain": "other", "suffixes": (".other",)}


def chosen(modules, changed, **options):
    """`!` marks a module that needs a test, and `*` one whose build does."""
    graph = Graph(modules, [f"{one.path}/x.fake" for one in modules])
    choices = graph.choose(changed.split(), **options)
    return " ".join(sorted(c.module.name + "!" * c.changed + "*" * c.wide for c in choices))


@pytest.mark.parametrize(
    ("modules", "changed", "expected"),
    [
        (CHAIN, "app/x.fake", "app!"),
        (CHAIN, "lib/x.fake", "app lib! mid"),
        (CHAIN, "lib/x.fake app/data.json", "app! lib! mid"),
        (CHAIN, "shared.cfg", "apart* app* lib* mid*"),
        ([module("a", "b"), module("b", "a")], "a/x.fake", "a! b"),
        ([module("a"), module("b", imports=frozenset("a"))], "a/x.fake", "a! b"),
        ([module("a"), module("b", may_run=frozenset("a"))], "a/x.fake", "a! b"),
        ([module("a"), module("b", "a", **OTHER)], "a/x.fake", "a!"),
        ([module("a"), module("b", mentions=frozenset(["a/data"]))], "a/data/x.json", "a! b"),
        ([module("a"), module("b", inputs=frozenset(["a/README.md"]))], "a/README.md", "a! b!"),
        ([*WORKSPACE, module("c")], "lock", "a* b*"),
        ([*WORKSPACE, module("c")], "gone/x.fake", "a* b*"),
        ([module("a"), module("b", implied=True)], "shared.cfg", "a*"),
        ([module("a"), module("b", implied=True)], "b/x.fake", "b!"),
    ],
)
def test_a_change_chooses_its_modules_and_their_dependents(modules, changed, expected):
    assert chosen(modules, changed) == expected


@pytest.mark.parametrize(
    ("modules", "changed", "expected"),
    [
        ([module("."), module("in")], "in/x.fake", ". in!"),
        ([module("."), module("in")], "x.fake", ".! in"),
        ([module(".", exact=True), module("in")], "in/x.fake", "in!"),
        ([module("."), module("web", **OTHER)], "x.fake", ".!"),
        ([module("."), module("web", **OTHER)], "api.json", ".* web"),
        ([module("."), module("web", **OTHER)], "tool.other", ".* web*"),
        ([module("."), module("web", **OTHER)], "web/tool.fake", ".! web!"),
        ([module("."), module(".", name="web", **OTHER)], "x.other", "web!"),
        ([module("a"), module(".", name="suite", role="suite", suffixes=())], "a/x.fake", "a! suite"),
        ([module("a"), module("b"), module("a", name="lint", role="lint")], "a/x.fake", "a! lint"),
        ([module("a"), module("b"), module("a", name="lint", role="lint")], "b/x.fake", "b!"),
    ],
)
def test_modules_that_lie_in_one_another(modules, changed, expected):
    assert chosen(modules, changed) == expected


@pytest.mark.parametrize(
    ("owner", "changed", "expected"),
    [
        (module("."), "README.md docs/guide.rst docs/a.png LICENSE .gitignore .github/CODEOWNERS", ""),
        (module("a"), "a/README.md README.md", ""),
        (module("."), "tests/expected.md", ".!"),
        (module("."), "docs/conf.fake", ".!"),
        (module(".", tests_documents=True), "README.md", ".!"),
        (module("website"), "website/index.md", "website!"),
    ],
)
def test_prose_chooses_nothing_unless_a_test_may_depend_on_it(owner, changed, expected):
    assert chosen([owner], changed) == expected


def test_all_chooses_every_module_and_still_knows_which_changed():
    assert chosen(CHAIN, "app/x.fake", everything=True) == "apart* app! lib* mid*"


def test_each_choice_says_why():
    reasons = [choice.because for choice in Graph(CHAIN).choose(["lib/x.fake"])]
    assert reasons == ["lib/x.fake changed", "it depends on lib", "it depends on mid"]


@pytest.mark.parametrize(
    ("modules", "order"),
    [
        (CHAIN[2::-1], "lib mid app"),
        ([module("a", "b", "c", "outside"), module("b", "d"), module("c", "d"), module("d")], "d b c a"),
        ([module("a", "b"), module("b", "a")], "b a"),
    ],
)
def test_a_module_is_built_after_what_it_needs(modules, order):
    assert [built.name for built in Graph(modules).with_dependencies(modules[:1])] == order.split()
