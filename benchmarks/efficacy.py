"""The CPU time of a pass with its proof, against `qwen review test-efficacy`, on vitest."""

import contextlib
import json
import shutil
import tempfile

from common import LONGREIN, command, cpu_side_by_side, show_ratio, world

from rig import programs, repos

VITEST = "vitest@4.1.12"  # qwen cannot read the report of vitest 5.
CODE, TESTS = "packages/shop/src/shop.ts", "packages/shop/src/shop.test.ts"
BASE = {
    ".gitignore": "node_modules\n",
    "package.json": {"name": "top", "private": True, "workspaces": ["packages/*"]},
    "packages/shop/package.json": {"name": "shop", "type": "module", "scripts": {"test": "vitest run"}},
    CODE: "export function price(count: number) {\n  return count * 10\n}\n",
    TESTS: "import { expect, it } from 'vitest'\nimport * as shop from './shop'\n\n"
    "it('prices one', () => expect(shop.price(1)).toBe(10))\n",
}
DISCOUNT = BASE[CODE].replace("{\n", "{\n  if (count >= 12) return count * 8\n")
DISCOUNT_TEST = "it('discounts a dozen', () => expect([11, 12].map(shop.price)).toEqual([110, 96]))\n"
REFUND = "\nexport function refund(count: number) {\n  return price(count) - 2\n}\n"
REFUND_TEST = "it('keeps a fee', () => expect(shop.refund(1)).toBe(8))\n"
CHANGES = {
    "a fix": {CODE: DISCOUNT, TESTS: BASE[TESTS] + DISCOUNT_TEST},
    "a fix and a new function": {CODE: DISCOUNT + REFUND, TESTS: BASE[TESTS] + DISCOUNT_TEST + REFUND_TEST},
}


def compare(repo, label):
    base = repos.git(repo, "rev-parse", "HEAD^").strip()
    plan, answer = repo.with_name("plan.json"), repo.with_name("answer.json")
    plan.write_text(
        json.dumps({"files": [{"path": CODE, "kind": "source"}, {"path": TESTS, "kind": "test"}]})
    )

    verify = (LONGREIN, "verify", "--json", "--base", base)

    def ours():
        assert json.loads(command(*verify, cwd=repo)().stdout)["proof"]["grade"] == "checked"

    def qwen():
        places = ("--worktree", repo, "--base", base, "--out", answer)
        command(programs.find("qwen"), "review", "test-efficacy", plan, *places)()
        found = json.loads(answer.read_text())
        assert [file["verdict"] for file in found["probed"]] == ["gated"], found

    bare = command("npm", "test", "--workspace=shop", cwd=repo)
    verdict = command(*verify, "--no-proof", cwd=repo)
    our_time, qwen_time, verdict_time, bare_time = cpu_side_by_side(ours, qwen, verdict, bare)
    show_ratio(f"CPU, {label}: verify / qwen test-efficacy", our_time, qwen_time, limit=0.5)
    print(f"  the proof alone, since qwen gives no verdict: {(our_time - verdict_time) / qwen_time:.2f} x")
    print(f"  in bare runs of the suite: {our_time / bare_time:.1f} and {qwen_time / bare_time:.1f}")


with tempfile.TemporaryDirectory() as installed, contextlib.ExitStack() as stack:
    command("npm", "install", "--no-audit", "--no-fund", "--prefix", installed, VITEST)()
    folder, _ = stack.enter_context(world())
    for number, (label, change) in enumerate(CHANGES.items()):
        repo = repos.create(folder / f"project-{number}", BASE)
        shutil.copytree(f"{installed}/node_modules", repo / "node_modules", symlinks=True)
        (repo / "node_modules/shop").symlink_to("../packages/shop")
        repos.commit(repo, change)
        compare(repo, label)
