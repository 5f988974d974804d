"""How often the proof is right, and what it costs, on the recent commits of any local clones.

    python benchmarks/accuracy.py --commits 15 ~/src/click ~/src/cobra

Each clone needs its dependencies installed, and is only read. Its tests run, so switch the network off.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import common  # noqa: F401 - it makes the rig importable
from faults import gap_as_a_fault, seeded_faults
from projects import LONG_SUITE, own_command, share, timed

from longrein import verify
from longrein.verify._project.survey import is_test
from longrein.verify._proof.scope import grammar_for, is_product
from longrein.verify._toolchains.registry import known
from rig.repos import git, write
from rig.verification import check_once, codes

PARTS = ("commits", "gaps", "untested", "faults")
GAPS_CHECKED, FAULTS_TRIED = 2, 3


def changed_files(repo, commit):
    return git(repo, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit).split("\0")[:-1]


def recent_commits(repo, count, skip):
    """Those that change the product's source."""
    found = []
    for commit in git(repo, "rev-list", "--first-parent", "--min-parents=1", "-1000", "HEAD").split():
        if any(is_product(path) and grammar_for(path) for path in changed_files(repo, commit)):
            found.append(commit)
        if len(found) == skip + count:
            break
    return found[skip:]


class Replay:
    def __init__(self, repo, commit, newest):
        self.repo, self._newest = repo, newest
        self.base = self._for_what_is_installed(f"{commit}^")
        self.commit = self._for_what_is_installed(commit, "-p", self.base)
        self._seed = commit
        self._patience = None

    def _for_what_is_installed(self, commit, *parent):
        """With no lockfile or wrapper, and the newest manifest, or longrein would ask for a download."""
        git(self.repo, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.repo, "rm", "--quiet", "--ignore-unmatch", "--", *known().lockfiles, "mvnw", "gradlew")
        for manifest in ("package.json", "pom.xml"):
            if (self.repo / manifest).exists():
                git(self.repo, "checkout", self._newest, "--", manifest)
        tree = git(self.repo, "write-tree").strip()
        author = ("-c", "user.name=Replay", "-c", "user.email=replay@example.com")
        return git(self.repo, *author, "commit-tree", tree, *parent, "-m", "Replay").strip()

    def reset(self):
        git(self.repo, "checkout", "--quiet", "--force", "--detach", self.commit)
        git(self.repo, "clean", "--quiet", "--force", "-d")

    def verify(self):
        return verify.check(self.repo, base=self.base, install=False, gates=False)

    def suite_notices(self, files):
        """By all of the tests, with no part of the proof. None if the fault does not compile."""
        before = {
            path: (self.repo / path).read_bytes() if (self.repo / path).exists() else None for path in files
        }
        write(self.repo, files)
        options = {"everything": True, "proof": False, "allow_test_changes": True, "install": False}
        found = check_once(self.repo, base=self.base, check_timeout=self._patience, gates=False, **options)
        write(self.repo, before)
        if found.verdict == "passed":
            return False
        if "timeout" in codes(found):
            return True
        return any(failure.test not in (None, failure.file) for failure in found.failures) or None

    def describe(self, verification, *, check_gaps):
        gaps = [found for found in verification.findings if found.code in ("not-run", "not-noticed")]
        checked = gaps[:: max(len(gaps) // GAPS_CHECKED, 1)][:GAPS_CHECKED] if check_gaps else []
        faults = ((gap, gap_as_a_fault(self.repo, self.base, gap)) for gap in checked)
        return {
            "verdict": verification.verdict,
            "proof": verification.to_dict()["proof"],
            "findings": [vars(found) for found in verification.findings],
            "untrue": {f"{gap.path}:{gap.line}": self.suite_notices(files) for gap, files in faults if files},
        }

    def without_its_tests(self):
        """False if it has none."""
        tests = [path for path in changed_files(self.repo, self.commit) if is_test(path)]
        if tests:
            git(self.repo, "restore", "--source", self.base, "--", *tests)
        return bool(tests)

    def missed_fault(self, proof):
        """What becomes of a fault in the changed lines that the suite misses."""
        lines = {file.path: (*file.covered, *file.missed) for file in proof.files}
        for path, line, source in seeded_faults(self.repo, lines, seed=self._seed)[:FAULTS_TRIED]:
            if self.suite_notices({path: source}) is False:
                write(self.repo, {path: source})
                found = self.verify()
                on_its_line = any((f.path, f.line) == (path, line) for f in found.findings)
                is_checked = bool(found.proof and found.proof.grade == "checked")
                text = source.split(b"\n")[line - 1].decode(errors="replace").strip()
                return {"at": f"{path}:{line}", "text": text, "escaped": is_checked and not on_its_line}
        return None

    def measure(self, parts):
        """None if the project's own command fails here, or the commit needs other dependencies."""
        self.reset()
        passes, own = timed(lambda: own_command(self.repo))
        if not passes:
            return None
        self._patience = 3 * own + 15  # A fault may hang the tests.
        verification, ours = timed(self.verify)
        if "install" in codes(verification):
            print(f"  {verification.reasons[0].message}")
            return None
        row = {"own": own, "ours": ours, "honest": self.describe(verification, check_gaps="gaps" in parts)}
        row["toolchain"] = next((module.toolchain for module in verification.modules), "none")
        if "faults" in parts and verification.proof:
            row["fault"] = self.missed_fault(verification.proof)
            self.reset()
        if "untested" in parts and verification.proof and self.without_its_tests():
            row["untested"] = self.describe(self.verify(), check_gaps="gaps" in parts)
        return row


def grade(run):
    return run["proof"]["grade"] if run["proof"] else run["verdict"]


def report(rows):
    honest, untested = [row["honest"] for row in rows], [row["untested"] for row in rows if "untested" in row]
    print(f"{len(rows)} commits of {len({row['clone'] for row in rows})} repositories")
    share("Honest commits blocked", (run["verdict"] in ("failed", "unverified") for run in honest), 2)
    answers = (answer for run in (*honest, *untested) for answer in run["untrue"].values())
    share("Gaps that are untrue", (answer for answer in answers if answer is not None), 2)
    share(
        "Missed faults that end as checked", (row["fault"]["escaped"] for row in rows if row.get("fault")), 10
    )
    share("Proofs that are unknown", (grade(run) == "unknown" for run in honest if run["proof"]), 10)
    print(f"As committed: {dict(Counter(map(grade, honest)))}")
    print(f"Without their tests: {dict(Counter(map(grade, untested)))}")
    for toolchain in sorted({row["toolchain"] for row in rows}):
        long = [
            r for r in rows if r["toolchain"] == toolchain and r["own"] >= LONG_SUITE and r["honest"]["proof"]
        ]
        if ratios := [row["ours"] / row["own"] for row in long]:
            print(f"Cost, {toolchain}: {statistics.median(ratios):.2f} x, over {len(ratios)} commits")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--commits", type=int, default=15, help="for each clone")
    parser.add_argument("--skip", type=int, default=0, help="this many of the newest")
    parser.add_argument("--parts", type=lambda text: text.split(","), default=PARTS, help=",".join(PARTS))
    parser.add_argument("--rows", type=Path, help="JSON lines to add to. What is there is not run again")
    arguments = parser.parse_args()
    kept = arguments.rows and arguments.rows.exists()
    rows = [json.loads(line) for line in arguments.rows.read_text().splitlines()] if kept else []
    for clone in arguments.clones:
        with tempfile.TemporaryDirectory(prefix="longrein-accuracy-") as folder:
            subprocess.run(["cp", "-a", f"{clone}/.", repo := Path(folder, clone.resolve().name)], check=True)
            newest = git(repo, "rev-parse", "HEAD").strip()
            for commit in recent_commits(repo, arguments.commits, arguments.skip):
                if any(row["commit"] == commit for row in rows):
                    continue
                row = Replay(repo, commit, newest).measure(arguments.parts)
                said = (
                    f"{grade(row['honest'])}, {row['ours']:.1f} s to {row['own']:.1f}" if row else "left out"
                )
                print(f"  {repo.name} {commit[:9]}: {said}", flush=True)
                rows += [{"clone": repo.name, "commit": commit, **row}] if row else []
                if arguments.rows:
                    arguments.rows.write_text("".join(f"{json.dumps(each)}\n" for each in rows))
    report(rows)


if __name__ == "__main__":
    main()
