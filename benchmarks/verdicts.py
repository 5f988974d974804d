"""Whether the verdict on any local clones is that of their own CI, and how soon a failure is heard of.

    python benchmarks/verdicts.py ~/src/click ~/src/cobra

Each clone needs its dependencies installed and no uncommitted work: one file is edited, and put back.
Its tests run, so switch the network off. Its git config may say what longrein is not asked:

    benchmark.command    its own test command
    benchmark.checks     which of lint, format and types its CI checks
    benchmark.file       the source to edit
"""

import argparse
import asyncio
import contextlib
import json
import subprocess
import time
from pathlib import Path
from statistics import median

import common  # noqa: F401 - it makes the rig importable
from faults import seeded_faults
from projects import LONG_SUITE, own_command, share, timed

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from longrein.verify._project.survey import is_test
from longrein.verify._proof.scope import is_product
from rig.repos import git

SCRIPT = {
    "lint": "function seededLint() {\n  debugger;\n}",
    "format": "export const seededFormat  =  1;",
    "types": 'export const seededTypes: number = "text";',
}
ERRORS = {
    ".py": {
        "lint": "def seeded_lint() -> None:\n    unused = 1",
        "format": "SEEDED_FORMAT = [1,]",
        "types": 'SEEDED_TYPES: int = "text"',
    },
    **dict.fromkeys((".js", ".ts"), SCRIPT),
    ".go": {"lint": "func SeededLint(a int) int { a = a; return a }", "format": "var SeededFormat =  1"},
    ".rs": {
        "lint": "#[allow(dead_code)]\nfn seeded_lint(a: u8) -> bool {\n    a == a\n}",
        "format": "#[allow(dead_code)]\nconst SEEDED_FORMAT: u8 =  1;",
    },
    ".java": {"lint": "class seeded_lint {}", "format": "class SeededFormat  {   }  "},
}
ENDINGS = (*ERRORS, ".c", ".rb", ".php")
FAULTS_TRIED = 6


class Clone:
    def __init__(self, repo):
        self.repo = repo
        assert not git(repo, "status", "--porcelain", "--untracked-files=no"), f"{repo} has uncommitted work."
        recent = git(repo, "log", "-200", "--format=", "--name-only").splitlines()
        sources = (p for p in recent if p.endswith(ENDINGS) and is_product(p) and not is_test(p))
        self.path = self.setting("file") or next(p for p in sources if (repo / p).is_file())
        self.text = (repo / self.path).read_bytes().decode()

    def setting(self, name):
        return git(self.repo, "config", "--default=", f"benchmark.{name}").strip()

    def passes(self, timeout=None):
        return own_command(self.repo, self.setting("command"), timeout=timeout)

    @contextlib.contextmanager
    def holding(self, text):
        try:
            (self.repo / self.path).write_bytes(text.encode())
            yield
        finally:
            (self.repo / self.path).write_bytes(self.text.encode())

    def ending_with(self, *parts):
        gap = "\n\n\n" if self.path.endswith(".py") else "\n\n"
        return self.holding(gap.join([self.text.rstrip("\n"), *parts]) + "\n")

    def verify(self, **options):
        return verify.check(self.repo, base="HEAD", install=False, proof=False, **options)

    def harmless_edit(self, **options):
        comment = {".py": "# {}", ".rb": "# {}", **dict.fromkeys((".c", ".h"), "/* {} */")}.get(
            Path(self.path).suffix, "// {}"
        )
        with self.ending_with(comment.format("A harmless edit.")):
            return timed(lambda: self.verify(**options))

    def faults_that_its_suite_catches(self, own):
        lines = {self.path: range(1, self.text.count("\n"))}
        for _, _, source in seeded_faults(self.repo, lines, seed=self.repo.name)[:FAULTS_TRIED]:
            with self.holding(fault := source.decode()), contextlib.suppress(subprocess.TimeoutExpired):
                if self.passes(timeout=3 * own + 15):
                    continue
                yield fault

    def errors_caught(self):
        """All at once, and then alone each that the failures do not name."""
        seeds = ERRORS.get(Path(self.path).suffix, {})
        seeds = {kind: seeds[kind] for kind in self.setting("checks").split()}
        with self.ending_with(*seeds.values()):
            said = str([failure.message for failure in self.verify().failures]) if seeds else ""
        caught = {
            kind: seeds[kind].split("\n")[-1].strip() in said and seeds[kind][-1] != "}" for kind in seeds
        }
        for kind in (kind for kind in seeds if not caught[kind]):
            with self.ending_with(seeds[kind]):
                caught[kind] = self.verify().verdict == "failed"
        return caught

    async def seconds_to_the_fix_round(self, fault):
        agent = FakeAgent([{self.path: fault}, {self.path: self.text}])
        async with longrein.start("Edit it", project=self.repo, agent=agent, memory=False) as task:
            async for event in task:
                if event.type == "turn.completed":
                    ended = time.perf_counter()
                elif event.type == "fix.started":
                    return time.perf_counter() - ended
        return None


def verdicts(clone):
    passes, own = timed(clone.passes)
    if not passes:
        return None
    harmless, _ = clone.harmless_edit()
    row = {"harmless": harmless.verdict, "gates": {gate.name: gate.verdict for gate in harmless.gates}}
    row["why"] = [each.message[:300] for each in (*harmless.reasons, *harmless.failures)][:2]
    with contextlib.closing(clone.faults_that_its_suite_catches(own)) as faults:
        if next(faults, None):
            row["fault"] = clone.verify(gates=False).verdict
    return row | {"errors": clone.errors_caught() if harmless.verdict == "passed" else {}}


def speed(clone):
    clone.harmless_edit(gates=False)  # It warms the caches, and teaches longrein how long the suite takes.
    _, own = timed(clone.passes)
    harmless, passing = clone.harmless_edit(gates=False)
    assert harmless.verdict == "passed", harmless.reasons
    row = {"own": own, "toolchain": harmless.modules[0].toolchain, "pass": passing / own}
    with contextlib.closing(clone.faults_that_its_suite_catches(own)) as faults:
        if not (fault := next(faults, None)):
            return row
        failed, failing = timed(lambda: clone.verify(gates=False))
    assert failed.verdict == "failed", failed.reasons
    row["failure"] = failing / own
    with clone.holding(clone.text):
        row["fix round"] = (asyncio.run(clone.seconds_to_the_fix_round(fault)) or float("inf")) / own
    return row


def report(rows):
    judged = [row for row in rows if "harmless" in row]
    share("Harmless edits that do not pass", (row["harmless"] != "passed" for row in judged), 10)
    share("Seeded faults that pass", (row["fault"] == "passed" for row in judged if "fault" in row), 0)
    share("Seeded errors that are missed", (not hit for row in judged for hit in row["errors"].values()), 10)
    long = [row for row in rows if row.get("own", 0) >= LONG_SUITE]
    for toolchain in sorted({row["toolchain"] for row in long}):
        for name, limit in (("failure", 1.3), ("fix round", 0.4), ("pass", 1.15)):
            if ratios := [row[name] for row in long if row["toolchain"] == toolchain and name in row]:
                print(f"{toolchain}, {name}: {median(ratios):.2f} x (limit {limit}), {len(ratios)} suites")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--speed", action="store_true", help="measure that, in place of the verdicts")
    parser.add_argument("--rows", type=Path, help="JSON lines to add to, and to report on")
    arguments = parser.parse_args()
    rows = []
    for repo in arguments.clones:
        row = (speed if arguments.speed else verdicts)(Clone(repo.resolve()))
        print(f"  {repo.name}: {row or 'left out, since its own command fails'}", flush=True)
        rows += [row := {"clone": repo.name, **(row or {})}]
        if arguments.rows:
            with arguments.rows.open("a") as stream:
                print(json.dumps(row), file=stream)
    report([*map(json.loads, arguments.rows.read_text().splitlines())] if arguments.rows else rows)


if __name__ == "__main__":
    main()
