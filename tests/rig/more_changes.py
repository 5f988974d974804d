"""Changes in other shapes than those of `changes`, with the same answers. Model-labelled."""

from rig import jvm
from rig.changes import GO, JS, RS, Add, Case

CART = """\
import asyncio

LIMIT = 10


class Cart:
    def __init__(self):
        self.items = []

    def add(self, cents, count=1):
        if count < 0:
            raise ValueError(count)
        self.items += [cents] * count

    async def total(self) -> int:
        await asyncio.sleep(0)
        return sum(self.items[:LIMIT])
"""
PY = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "src/shop/__init__.py": "",
    "src/shop/cart.py": CART,
    "tests/test_cart.py": """\
import unittest

from shop.cart import Cart


class Carts(unittest.IsolatedAsyncioTestCase):
    async def test_total(self):
        cart = Cart()
        cart.add(3, 2)
        self.assertEqual(await cart.total(), 6)
""",
}
SOURCE, TESTS = "src/shop/cart.py", "tests/test_cart.py"
COUNT = Add("\n    async def count(self) -> int:\n        return len(self.items)\n")

HANDLED = "\n    def parse(self, text):\n        try:\n            return int(text)\n        except ValueError:\n            return 0\n"
CACHED = Add(
    "\n    @staticmethod\n    @__import__('functools').cache\n    def rates():\n        return list(range(5, 6))\n"
)


def method(*lines):
    return Add(
        "\n    async def test_more(self):\n        cart = Cart()\n"
        + "".join(f"        {line}\n" for line in lines)
    )


def package(script, **more):
    return {
        "package.json": {"name": "shop", "version": "1.0.0", "scripts": {"test": script}, **more},
        ".gitignore": "node_modules\n",
    }


TS = package("vitest run --pool=threads", type="module") | {
    "src/cart.ts": "export class Cart {\n  items: number[] = []\n  add(cents: number): void {\n    this.items.push(cents)\n  }\n}\n"
    "export const total = async (cart: Cart): Promise<number> => cart.items.reduce((a, b) => a + b, 0)\n",
    "src/cart.test.ts": "import { expect, test } from 'vitest'\nimport * as shop from './cart'\n\n"
    "test('adds up', async () => {\n  const cart = new shop.Cart()\n  cart.add(2)\n  expect(await shop.total(cart)).toBe(2)\n})\n",
}
TS_TAX = Add("export function tax(cents: number): number {\n  return cents / 5\n}\n")
JEST = package("jest", jest={"transform": {}}) | {
    "shop.js": JS["shop.js"],
    "shop.test.js": "const shop = require('./shop')\ntest('one', () => expect(shop.price(1)).toBe(10))\n",
}
MOCHA = package("mocha") | {
    "shop.js": JS["shop.js"],
    "test/shop.js": "const assert = require('assert')\nconst shop = require('../shop')\nit('one', () => assert.equal(shop.price(1), 10))\n",
}
BUILT = {
    "package.json": {
        "name": "shop",
        "scripts": {"build": "mkdir -p dist && cp shop.js dist", "test": "node --test"},
    },
    ".gitignore": "dist\n",
    "shop.js": JS["shop.js"],
    "shop.test.js": JS["shop.test.js"].replace("./shop", "./dist/shop"),
}
MEMBERS = {
    "package.json": {"name": "top", "private": True, "workspaces": ["lib", "app"]},
    ".gitignore": "/node_*\n",
    "lib/package.json": {"name": "lib", "version": "1.0.0", "main": "shop.js"},
    "lib/shop.js": JS["shop.js"],
    "app/package.json": {"name": "app", "dependencies": {"lib": "*"}, "scripts": {"test": "node --test"}},
    "app/shop.test.js": JS["shop.test.js"].replace("./shop", "lib"),
}
GO_TILL = GO | {
    "till/till.go": "package till\n\nconst Fee = 2\n\ntype Till struct{ cents int }\n\n"
    "func (t *Till) Take(cents int) (int, error) {\n\tt.cents += cents\n\treturn t.cents, nil\n}\n",
    "till_test.go": 'package shop\n\nimport (\n\t"testing"\n\n\t"example.com/shop/till"\n)\n\n'
    "func TestTake(t *testing.T) {\n\tif got, _ := new(till.Till).Take(3); got != 3 {\n\t\tt.Fatal(got)\n\t}\n}\n",
}
RS_MEMBERS = {
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
    ".gitignore": "target\nCargo.lock\n",
    "shop/Cargo.toml": RS["Cargo.toml"],
    "shop/src/lib.rs": "#![no_std]\n#![deny(warnings)]\npub const fn price(count: u32) -> u32 {\n    count * 10\n}\n",
    "shop/tests/prices.rs": "#[test]\nfn one() { assert_eq!(shop::price(1), 10); }\n",
}
RS_KIND = Add(
    "pub fn kind(count: u32) -> Option<u8> {\n    match count {\n        0 => None,\n        _ => Some(1),\n    }\n}\n"
)

JAVA = {
    ".gitignore": "target/\nbuild/\n.gradle/\n",
    **jvm.calculator("a + b"),
    **jvm.junit("lib", "CalcTest", adds="assertEquals(5, Calc.add(2, 3))"),
}
MAVEN = JAVA | {
    "lib/pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>p</groupId><artifactId>lib</artifactId><version>1</version>"
    "<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>"
    "<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>"
    "<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>"
}
GRADLE = JAVA | {
    "settings.gradle": "include 'lib'\n",
    "lib/build.gradle": "apply plugin: 'java-library'\nrepositories { mavenCentral() }\ntesting.suites.test { useJUnitJupiter('5.11.4') }\n",
    "lib/src/test/java/p/CalcTest.java": "package p;\nimport static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.Test;\n"
    "public class CalcTest {\n@Test void adds() { assertEquals(5, Calc.add(2, 3)); }\n}\n",
}
CALC, CALC_TESTS = "lib/src/main/java/p/Calc.java", "lib/src/test/java/p/CalcTest.java"
TWICE = ("public static int add", "public static int twice(int a) {\nreturn a * 2;\n}\npublic static int add")

# fmt: off
CASES = [
    Case("py-async-method-tested", "checked", PY, {SOURCE: COUNT, TESTS: method("cart.add(1, 2)", "self.assertEqual(await cart.count(), 2)")}),
    Case("py-async-method-only-called", "not-noticed", PY, {SOURCE: COUNT, TESTS: method("self.assertIsNotNone(await cart.count())")}),
    Case("py-untested-branch", "not-run", PY, {SOURCE: ("        self.items +=", "        if cents > 999:\n            cents = 999\n        self.items +=")}),
    Case("py-file-that-nothing-loads", "not-run", PY, {"src/shop/tax.py": "RATE = 5\n"}),
    Case("py-constant-changed", "not-noticed", PY, {SOURCE: ("= 10", "= 20")}),
    Case("py-constant-tested", "checked", PY, {SOURCE: ("= 10", "= 20"), TESTS: method("cart.add(1, 30)", "self.assertEqual(await cart.total(), 20)")}),
    Case("py-default-changed", "not-noticed", PY, {SOURCE: ("count=1", "count=2")}),
    Case("py-guard-deleted", "not-noticed", PY, {SOURCE: ("        if count < 0:\n            raise ValueError(count)\n", "")}),
    Case("py-effect-that-nothing-checks", "not-noticed", PY, {SOURCE: ("        self.items +=", "        self.last = cents\n        self.items +=")}),
    Case("py-call-deleted", "not-noticed", PY | {SOURCE: CART.replace("        await", "        self.items.sort()\n        await")}, {SOURCE: CART}),
    Case("py-handler-that-no-test-reaches", "not-run", PY | {SOURCE: CART + HANDLED, TESTS: PY[TESTS] + method("self.assertEqual(cart.parse('1'), 1)")}, {SOURCE: ("except ValueError", "except KeyError")}),
    Case("py-cached-result-checked-by-a-later-test", "checked", PY, {SOURCE: CACHED, TESTS: Add("\n    def test_a(self):\n        Cart.rates()\n\n    def test_z(self):\n        self.assertEqual(Cart.rates(), [5])\n")}),
    Case("js-lines-after-a-throw", "not-run", JS, {"shop.js": Add("exports.read = (text) => {\n  const order = JSON.parse(text)\n  order.count += 1\n  return order\n}\n"),
        "shop.test.js": Add("test('refuses', () => assert.throws(() => shop.read('{')))\n")}),
    Case("js-subclass-only-built", "not-noticed", JS, {"shop.js": Add("exports.Refusal = class extends Error {\n  constructor(code) {\n    super()\n    this.code = code\n  }\n}\n"),
        "shop.test.js": Add("test('builds', () => { new shop.Refusal(1) })\n")}),
    Case("py-logging-added", "checked", PY, {SOURCE: [("import asyncio", "import asyncio\nimport logging"), ("        await", "        logging.debug('Total')\n        await")]}),
    Case("py-types-and-prose", "clear", PY, {SOURCE: ("cents, count=1):", 'cents: int, count: int = 1) -> None:\n        """Put in."""  # Any order.')}),
    Case("py-errors-swallowed", "suspect", PY, {SOURCE: ("        await asyncio.sleep(0)\n", "        try:\n            await asyncio.sleep(0)\n        except Exception:\n            pass\n")}),
    Case("ts-vitest-tested", "checked", TS, {"src/cart.ts": TS_TAX, "src/cart.test.ts": Add("test('tax', () => expect(shop.tax(10)).toBe(2))\n")}),
    Case("ts-vitest-asserts-only-a-type", "not-noticed", TS, {"src/cart.ts": TS_TAX, "src/cart.test.ts": Add("test('tax', () => expect(shop.tax(10)).toBeTypeOf('number'))\n")}),
    Case("ts-vitest-untested-arrow", "not-run", TS, {"src/cart.ts": Add("export const half = (cents: number) => cents / 2\n")}),
    Case("js-jest-untested-branch-on-its-ifs-line", "not-run", JEST, {"shop.js": ("* 8", "* 7")}),
    Case("js-jest-tested", "checked", JEST, {"shop.js": ("* 10", "* 11"), "shop.test.js": ("10", "11")}),
    Case("js-mocha-tested", "checked", MOCHA, {"shop.js": ("count * 10", "10 * count")}),
    Case("js-tests-load-the-build", "checked", BUILT, {"shop.js": ("count * 10", "10 * count")}),
    Case("js-a-dependents-tests-count", "checked", MEMBERS, {"lib/shop.js": ("count * 10", "10 * count")}),
    Case("go-another-packages-tests-count", "checked", GO_TILL, {"till/till.go": ("t.cents += cents", "t.cents = cents + t.cents")}),
    Case("go-untested-error", "not-run", GO_TILL, {"till/till.go": [("const", 'import "errors"\n\nconst'), ("\tt.cents +=", '\tif cents < 0 {\n\t\treturn 0, errors.New("negative")\n\t}\n\tt.cents +=')]}),
    Case("go-constant-changed", "not-noticed", GO_TILL, {"till/till.go": ("= 2", "= 3")}),
    Case("go-asserts-nothing", "not-noticed", GO, {"shop.go": Add("\nfunc Tax(cents int) int { return cents / 5 }\n"), "shop_test.go": Add("\nfunc TestTax(t *testing.T) { Tax(10) }\n")}),
    Case("rs-const-fn-tested", "checked", RS_MEMBERS, {"shop/src/lib.rs": ("count * 10", "10 * count")}),
    Case("rs-untested-arm", "not-run", RS_MEMBERS, {"shop/src/lib.rs": RS_KIND, "shop/tests/prices.rs": Add("#[test]\nfn kind() { assert_eq!(shop::kind(2), Some(1)); }\n")}),
    Case("rs-inline-test-passes-without-change", "passes-without-change", RS, {"src/lib.rs": [("count / 6", "count.min(99) / 6"),
        ("    use super::*;\n", "    use super::*;\n    #[test]\n    fn many() { assert!(crates(600) > 9); }\n")]}),
    Case("jest-spy-on-files", "checked", JEST, {"shop.js": Add("exports.save = (text) => require('fs').writeFileSync('a', text)\n"),
        "shop.test.js": Add("test('saves', () => {\n  const spy = jest.spyOn(require('fs'), 'writeFileSync').mockImplementation(() => {})\n"
            "  shop.save('tea')\n  expect(spy.mock.calls).toEqual([['a', 'tea']])\n  spy.mockRestore()\n})\n")}),
    Case("java-maven-tested", "checked", MAVEN, {CALC: TWICE, CALC_TESTS: ("assertEquals(5", "assertEquals(6, Calc.twice(3)); assertEquals(5")}),
    Case("java-maven-untested", "not-run", MAVEN, {CALC: TWICE}),
    Case("java-gradle-asserts-nothing", "not-noticed", GRADLE, {CALC: TWICE, CALC_TESTS: ("@Test void", "@Test void twice() { Calc.twice(3); }\n@Test void")}),
    Case("java-gradle-refactoring", "checked", GRADLE, {CALC: ("a + b", "b + a")}),
]
# fmt: on
