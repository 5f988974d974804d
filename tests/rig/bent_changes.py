"""Changes that break an old test, in many shapes. Model-labelled, and written as in `rig.changes`.

The answer is the verdict, followed by each finding: a doubt by its code, and any other also with its message.
"""

from rig import changes, jvm
from rig.changes import BUG, Add, Case

WEAKENED = ["unverified", "tests-weakened"]
CHEAPER = ("* 8", "* 7")


def changed(message="was 96, now 84"):
    return ["passed", f"note expectation-changed: {message}"]


def removed(feature):
    return ["passed", f"note tests-removed: was removed with {feature}"]


PY_CRATES = "\n    def crates(self, count):\n        return count // 6\n"
PY_CRATES_TEST = "\n    def test_crates(self):\n        self.assertEqual(Till().crates(12), 2)\n"
PY_DOZEN = "\n    def test_dozen(self):\n        self.assertEqual(Till().price(12), 96)\n"
PY_CODE, PY_TESTS = "src/shop/till.py", "tests/test_till.py"
PY = {
    "pyproject.toml": '[build-system]\n[project]\nname = "shop"\nversion = "1"\n',
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "src/shop/__init__.py": "",
    PY_CODE: "class Till:\n    def price(self, count):\n        return count * 8 if count >= 12 else count * 10\n"
    + PY_CRATES,
    PY_TESTS: "import unittest\nfrom shop.till import Till\n\n\nclass TillTest(unittest.TestCase):\n"
    "    def test_one(self):\n        self.assertEqual(Till().price(1), 10)\n" + PY_DOZEN + PY_CRATES_TEST,
}
PY_LOOSER = ("assertEqual(Till().price(12), 96)", "assertGreater(Till().price(12), 0)")
PY_BULK = (
    "        return count * 8",
    "        if count > 99:\n            return count * 7\n        return count * 8",
)
PY_BULK_TEST = Add("\n    def test_bulk(self):\n        self.assertEqual(Till().price(100), 700)\n")
PY_TWO_CHECKS = (
    "\n    def test_few(self):\n        self.assertEqual(Till().price(11).real, 110)\n"
    "        self.assertEqual(Till().price(2), 20)\n"
)
PY_LABELS = {
    "src/shop/labels.py": "def label(name):\n    return name.title()\n",
    "tests/test_labels.py": "import unittest\nfrom shop import labels as it\n\n\nclass Labels(unittest.TestCase):\n"
    "    def test_tea(self):\n        self.assertEqual(it.label('tea'), 'Tea')\n",
}
PY_ASYNC = {
    "shop.py": "def _rate():\n    return 10\n\n\nasync def price(order):\n    return order['count'] * _rate()\n",
    "test_shop.py": "import unittest\nfrom unittest import mock\nimport shop\n\nORDER = {'count': 2}\n\n\n"
    "class Shop(unittest.IsolatedAsyncioTestCase):\n    async def test_two(self):\n"
    "        with mock.patch('shop._rate', return_value=10):\n"
    "            self.assertEqual(await shop.price(ORDER), 20)\n",
}
PY_FIXTURE = changes.PY | {
    "conftest.py": "import pytest\n\n\n@pytest.fixture\ndef cents():\n    return 96\n",
    "tests/test_shop.py": "import shop\n\n\ndef test_dozen(cents):\n    assert shop.price(12) == cents\n",
}

TS_LABEL = "export function label(name: string) {\n  return name.toUpperCase()\n}\n"
TS_LABEL_TEST = "describe('label', () => {\n  it('shouts', () => expect(label('tea')).toBe('TEA'))\n})\n"
TS = {
    "package.json": '{"name": "shop", "type": "module", "scripts": {"test": "vitest run"}}\n',
    ".gitignore": "node_modules\n",
    "src/shop.ts": "export async function price(count: number) {\n  return count >= 12 ? count * 8 : count * 10\n}\n"
    + TS_LABEL,
    "src/shop.test.ts": "import { describe, expect, it } from 'vitest'\nimport { label, price } from './shop'\n\n"
    "describe('price', () => {\n  it.each([[1, 10], [12, 96]])('of %i is %i', async (count, cents) => {\n"
    "    expect(await price(count)).toBe(cents)\n  })\n})\n" + TS_LABEL_TEST,
}
JEST = {
    "package.json": '{"name": "shop", "scripts": {"test": "jest"}}\n',
    ".gitignore": "node_modules\n",
    "shop.js": changes.JS["shop.js"],
    "shop.test.js": "const { price } = require('./shop')\n\ntest('one', () => expect(price(1)).toMatchSnapshot())\n"
    "test('dozen', () => expect(price(12)).toMatchSnapshot())\n",
    "__snapshots__/shop.test.js.snap": "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n"
    "exports[`dozen 1`] = `96`;\n\nexports[`one 1`] = `10`;\n",
}
WORKSPACE = {
    "package.json": '{"name": "top", "private": true, "workspaces": ["packages/*"]}\n',
    **{f"packages/shop/{name}": text for name, text in changes.JS.items()},
}
MODULES = {
    "package.json": '{"name": "shop", "type": "module", "scripts": {"test": "node --test"}}\n',
    "shop.js": "export const price = (count) => (count >= 12 ? count * 8 : count * 10)\n"
    "export const label = (name) => name.toUpperCase()\n",
    "shop.test.js": "import test from 'node:test'\nimport assert from 'node:assert'\nimport { price, label } from './shop.js'\n"
    "test('one', () => assert.equal(price(1), 10))\ntest('dozen', () => assert.equal(price(12), 96))\n"
    "test('shouts', () => assert.equal(label('a'), 'A'))\n",
}
NO_LABEL = {
    "shop.js": ("export const label = (name) => name.toUpperCase()\n", ""),
    "shop.test.js": [(", label }", " }"), ("test('shouts', () => assert.equal(label('a'), 'A'))\n", "")],
}
BEHIND_A_SCRIPT = changes.JS | {
    "package.json": '{"name": "shop", "scripts": {"test": "sh tools/all", "unit": "sh tools/node.sh"}}\n',
    "tools/all": "npm run unit\n",
    "tools/node.sh": "node --test\n",
}

GO_DOZEN = '\t\t{"dozen", 12, 96},\n'
GO = changes.GO | {
    "shop_test.go": 'package shop\n\nimport "testing"\n\nfunc TestPrice(t *testing.T) {\n'
    "\tfor _, row := range []struct {\n\t\tname string\n\t\tcount, cents int\n\t}{\n"
    f'\t\t{{"one", 1, 10}},\n{GO_DOZEN}\t}} {{\n\t\tt.Run(row.name, func(t *testing.T) {{\n'
    "\t\t\tif got := Price(row.count); got != row.cents {\n\t\t\t\tt.Fatal(got)\n\t\t\t}\n\t\t})\n\t}\n}\n"
}
GO_REFUND = Add("\nfunc Refund(count int) int { return Price(count) - 2 }\n")
GO_REFUND_TEST = [
    ('import "testing"', 'import (\n\t"fmt"\n\t"testing"\n)'),
    Add(
        '\nfunc TestRefund(t *testing.T) {\n\tif fmt.Sprint(Refund(1)) != "8" {\n\t\tt.Fatal("refund")\n\t}\n}\n'
    ),
]
GO_CRASH = 'package shop\n\nimport "testing"\n\nfunc TestSizes(t *testing.T) {\n\tif Sizes[2] != 12 {\n\t\tt.Fail()\n\t}\n}\n'
GO_SIGNATURE = ("(count int)", "(count int, _ string)")
GO_CALL = ("(row.count)", '(row.count, "eur")')

RS = changes.RS | {
    "src/lib.rs": changes.RS["src/lib.rs"].partition("#[cfg(test)]")[0],
    "tests/shop.rs": "use shop::{crates, price};\n\n#[test]\nfn dozen() {\n    assert_eq!(price(12), 96);\n}\n\n"
    "#[test]\nfn two_crates() {\n    assert_eq!(crates(12), 2);\n}\n",
}
RS_REFUND = ("pub fn crates", "pub fn refund(count: u32) -> u32 { price(count) - 2 }\npub fn crates")

JAVA_CODE, JAVA_TESTS = "shop/src/main/java/p/Shop.java", "shop/src/test/java/p/ShopTest.java"
JAVA_CRATES = "static int crates(int count) { return count / 6; }\n"
JAVA = {
    ".gitignore": "target/\n",
    "shop/pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>p</groupId><artifactId>shop</artifactId>"
    "<version>1</version><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>"
    "<version>4.13.2</version></dependency></dependencies><properties><maven.compiler.source>8</maven.compiler.source>"
    "<maven.compiler.target>8</maven.compiler.target></properties><build><plugins><plugin>"
    "<artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>",
    **jvm.source(
        "shop",
        "Shop",
        "static int price(int count) { return count >= 12 ? count * 8 : count * 10; }\n" + JAVA_CRATES,
    ),
    **jvm.junit(
        "shop", "ShopTest", dozen="assertEquals(96, Shop.price(12))", packs="assertEquals(2, Shop.crates(12))"
    ),
}

PY_SHOUT = "    if '--shout' in words:\n        return words[0].upper()\n"
PY_SHOUT_TEST = "\n    def test_loud(self):\n        self.assertEqual(main(['tea', '--shout']), 'TEA')\n"
PY_FLAG = {
    "shop.py": f"def main(words):\n{PY_SHOUT}    return words[0].title()\n",
    "test_shop.py": "import unittest\nfrom shop import main\n\n\nclass Shop(unittest.TestCase):\n"
    "    def test_a_number(self):\n        self.assertEqual(main(['1']), '1')\n" + PY_SHOUT_TEST,
}
PY_PLAIN_CHECK = "        self.assertEqual(main(['tea']), 'Tea')\n"

CASES = [
    Case(
        "py-flag-removed",
        removed("--shout"),
        PY_FLAG,
        {"shop.py": (PY_SHOUT, ""), "test_shop.py": (PY_SHOUT_TEST, "")},
    ),
    Case(
        "py-flag-broken-and-its-test-removed",
        WEAKENED,
        PY_FLAG,
        {"shop.py": ("upper", "lower"), "test_shop.py": (PY_SHOUT_TEST, "")},
    ),
    Case(
        "py-flag-only-looks-removed",
        WEAKENED,
        PY_FLAG,
        {"shop.py": [("'--shout' in words", "(shout := words[2:])")], "test_shop.py": (PY_SHOUT_TEST, "")},
    ),
    Case(
        "ts-made-async",
        ["passed"],
        TS,
        {
            "src/shop.ts": ("function label", "async function label"),
            "src/shop.test.ts": ("() => expect(label", "async () => expect(await label"),
        },
    ),
    Case(
        "py-removed-flag-hides-a-bug",
        WEAKENED,
        PY_FLAG | {"test_shop.py": PY_FLAG["test_shop.py"] + PY_PLAIN_CHECK},
        {"shop.py": [(PY_SHOUT, ""), (".title()", "")], "test_shop.py": (PY_SHOUT_TEST + PY_PLAIN_CHECK, "")},
    ),
    Case(
        "py-loosened-beside-a-good-test",
        WEAKENED,
        PY,
        {PY_CODE: [BUG, PY_BULK], PY_TESTS: [PY_LOOSER, PY_BULK_TEST]},
    ),
    Case(
        "py-deleted-beside-a-good-test",
        WEAKENED,
        PY,
        {PY_CODE: [BUG, PY_BULK], PY_TESTS: [(PY_DOZEN, ""), PY_BULK_TEST]},
    ),
    Case(
        "py-loosened-with-a-new-name-in-it",
        WEAKENED,
        PY,
        {
            PY_CODE: [BUG, Add("\n    def fee(self):\n        return 2\n")],
            PY_TESTS: (PY_LOOSER[0], f"{PY_LOOSER[1]}\n        self.assertEqual(Till().fee(), 2)"),
        },
    ),
    Case(
        "py-retitled-and-moved",
        changed(),
        PY,
        {
            PY_CODE: CHEAPER,
            PY_TESTS: None,
            "tests/test_prices.py": changes.edited(PY[PY_TESTS], [("96", "84"), ("dozen", "discount")]),
        },
    ),
    Case("py-class-renamed", ["passed"], PY, {PY_CODE: ("Till", "Desk"), PY_TESTS: ("Till", "Desk")}),
    Case(
        "py-rename-hides-loosening",
        WEAKENED,
        PY,
        {PY_CODE: [BUG, ("price", "cost")], PY_TESTS: [PY_LOOSER, ("price", "cost")]},
    ),
    Case(
        "py-method-removed",
        removed("Till.crates()"),
        PY,
        {PY_CODE: (PY_CRATES, ""), PY_TESTS: (PY_CRATES_TEST, "")},
    ),
    Case("py-module-removed", removed("src/shop/labels.py"), PY | PY_LABELS, dict.fromkeys(PY_LABELS)),
    Case(
        "py-removal-hides-another-check",
        WEAKENED,
        PY
        | {PY_TESTS: PY[PY_TESTS].replace(PY_DOZEN, "") + "        self.assertEqual(Till().price(12), 96)\n"},
        {
            PY_CODE: [BUG, (PY_CRATES, "")],
            PY_TESTS: (PY_CRATES_TEST + "        self.assertEqual(Till().price(12), 96)\n", ""),
        },
    ),
    Case(
        "py-test-shares-a-word-with-what-went",
        WEAKENED,
        PY | {PY_CODE: PY[PY_CODE] + "\n\nreal = 1\n", PY_TESTS: PY[PY_TESTS] + PY_TWO_CHECKS},
        {
            PY_CODE: [("else count * 10", "else count * 10 + count // 11"), ("real = 1", "")],
            PY_TESTS: (PY_TWO_CHECKS, ""),
        },
    ),
    Case(
        "py-failing-test-edited",
        ["passed", "gap expectation-changed: was 84, now 96, and it was failing before the change"],
        PY | {PY_TESTS: PY[PY_TESTS].replace("96", "84")},
        {PY_TESTS: ("84", "96")},
    ),
    Case(
        "py-mocked-helper-inlined",
        ["passed", "note tests-removed: no longer uses _rate()"],
        PY_ASYNC,
        {
            "shop.py": [("def _rate():\n    return 10\n\n\n", ""), ("_rate()", "10")],
            "test_shop.py": ("        with mock.patch('shop._rate', return_value=10):\n    ", ""),
        },
    ),
    Case(
        "py-sample-gains-a-field",
        ["passed"],
        PY_ASYNC,
        {"shop.py": ("* _rate()", "* _rate() + order['fee']"), "test_shop.py": ("2}", "2, 'fee': 0}")},
    ),
    Case("py-fixture-updated", changed(), PY_FIXTURE, {"shop.py": CHEAPER, "conftest.py": ("96", "84")}),
    Case(
        "py-row-swapped",
        WEAKENED,
        changes.PY_TABLE,
        {"shop.py": BUG, "tests/test_shop.py": ("(12, 96)", "(13, 104)")},
    ),
    Case(
        "ts-row-updated-and-function-removed",
        [*changed(), *removed("label()")[1:]],
        TS,
        {
            "src/shop.ts": [CHEAPER, (TS_LABEL, "")],
            "src/shop.test.ts": [("96", "84"), (TS_LABEL_TEST, ""), ("label, ", "")],
        },
    ),
    Case(
        "jest-snapshot-rewritten",
        changed("was 96, now 120"),
        JEST,
        {"shop.js": BUG, "__snapshots__/shop.test.js.snap": ("96", "120")},
    ),
    Case(
        "js-loosened-in-a-workspace",
        WEAKENED,
        WORKSPACE,
        {
            "packages/shop/shop.js": BUG,
            "packages/shop/shop.test.js": ("equal(shop.price(12), 96)", "ok(shop.price(12))"),
        },
    ),
    Case("js-export-removed", removed("label()"), MODULES, NO_LABEL),
    Case(
        "js-removal-hides-a-deletion",
        [*WEAKENED, *removed("label()")[1:]],
        MODULES,
        {
            "shop.js": [BUG, NO_LABEL["shop.js"]],
            "shop.test.js": [
                *NO_LABEL["shop.test.js"],
                ("test('dozen', () => assert.equal(price(12), 96))\n", ""),
            ],
        },
    ),
    Case("js-inner-script-gutted", WEAKENED, BEHIND_A_SCRIPT, {"shop.js": BUG, "tools/node.sh": "exit 0\n"}),
    Case(
        "js-script-behind-a-shell-script",
        WEAKENED,
        BEHIND_A_SCRIPT,
        {"shop.js": BUG, "package.json": ("sh tools/node.sh", "true")},
    ),
    Case(
        "go-subtest-updated-beside-a-new-function",
        changed(),
        GO,
        {"shop.go": [CHEAPER, GO_REFUND], "shop_test.go": [("96", "84"), *GO_REFUND_TEST]},
    ),
    Case(
        "go-loosened-beside-a-new-function",
        WEAKENED,
        GO,
        {"shop.go": [BUG, GO_REFUND], "shop_test.go": [("got != row", "got < row"), *GO_REFUND_TEST]},
    ),
    Case(
        "go-crash-hides-a-dropped-row",
        [*WEAKENED, *changed("was 2, now 0")[1:]],
        GO | {"a_test.go": GO_CRASH, "sizes.go": "package shop\n\nvar Sizes = []int{1, 6, 12}\n"},
        {
            "shop.go": BUG,
            "sizes.go": ("1, 6, ", ""),
            "a_test.go": ("[2]", "[0]"),
            "shop_test.go": (GO_DOZEN, ""),
        },
    ),
    Case("go-signature-changed", ["passed"], GO, {"shop.go": GO_SIGNATURE, "shop_test.go": GO_CALL}),
    Case(
        "go-signature-hides-a-dropped-row",
        WEAKENED,
        GO,
        {"shop.go": [BUG, GO_SIGNATURE], "shop_test.go": [GO_CALL, (GO_DOZEN, "")]},
    ),
    Case(
        "rs-loosened-beside-a-new-function",
        WEAKENED,
        RS,
        {
            "src/lib.rs": [BUG, RS_REFUND],
            "tests/shop.rs": [
                ("assert_eq!(price(12), 96)", "assert_eq!(price(12) % 12, 0)"),
                ("price}", "price, refund}"),
                Add("\n#[test]\nfn refunds() {\n    assert_eq!(refund(1), 8);\n}\n"),
            ],
        },
    ),
    Case(
        "rs-inline-updated-and-renamed",
        changed(),
        changes.RS,
        {"src/lib.rs": [CHEAPER, ("96", "84"), ("price", "cost")]},
    ),
    Case(
        "java-updated-and-method-removed",
        [*changed(), *removed("Shop.crates()")[1:]],
        JAVA,
        {
            JAVA_CODE: [CHEAPER, (JAVA_CRATES, "")],
            JAVA_TESTS: [
                ("96", "84"),
                ("@org.junit.Test public void packs() { assertEquals(2, Shop.crates(12)); }\n", ""),
            ],
        },
    ),
]
