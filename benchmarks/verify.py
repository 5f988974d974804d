"""The CPU time of `longrein verify` against qwen's and turbo's, and how choosing grows with a workspace."""

import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from common import LONGREIN, command, cpu_side_by_side, show, show_ratio, world

from longrein import verify
from rig import javascript, programs, repos

ROUNDS = 3


def compare(repo, label, package, suites):
    changed, plan = f"packages/{package}/index.js", repo.with_name("plan.json")
    needed = "--workspaces" if suites > 1 else f"--workspace={package}"
    repos.git(repo, "checkout", "--", ".")
    repos.write(repo, {changed: (repo / changed).read_text() + "// Changed.\n"})
    plan.write_text(json.dumps({"files": [{"path": changed}]}))

    def ours():
        report = json.loads(command(LONGREIN, "verify", "--json", cwd=repo)().stdout)
        assert (report["verdict"], len(report["modules"])) == ("passed", suites)

    def qwen():
        done = command(programs.find("qwen"), "review", "build-test", "--plan", plan, "--worktree", repo)()
        report = json.loads(done.stdout)
        assert (report["ok"], len(report["test"])) == (True, suites)

    def turbo():
        shutil.rmtree(repo / ".turbo", ignore_errors=True)
        done = command(programs.find("turbo"), "run", "test", "--affected", cwd=repo)()
        assert f" {suites} successful".encode() in done.stdout

    npm = command("npm", "test", needed, cwd=repo)
    our_time, qwen_time, turbo_time, npm_time = cpu_side_by_side(ours, qwen, turbo, npm)
    show_ratio(f"CPU, {label}: verify / qwen build-test", our_time, qwen_time, limit=0.4)
    print(f"  beside a cold turbo: {our_time / turbo_time:.2f} x its {turbo_time * 1000:.0f} ms")
    print(f"  one bare `npm test` of the same suites: {npm_time / qwen_time:.2f} x qwen")


def seconds_to_choose(folder, count):
    """A whole verification in which every package is chosen, and ends at once for want of an install."""
    repo = repos.create(folder / f"of-{count}", javascript.tree_of(count))
    repos.write(repo, {"packages/p0/index.js": ""})
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        assert len(verify.check(repo, install=False).modules) == count
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def node_folders():
    """The pinned Node and the machine's own. How a Node was built decides what each suite's start costs."""
    on_path = (shutil.which("node", path=folder) for folder in os.get_exec_path())
    distinct = dict.fromkeys(Path(node).resolve() for node in (programs.find("node"), *on_path) if node)
    return [node.parent for node in distinct if node.with_name("npm").exists()][:2]


def compare_on(node_folder, folder):
    """Every contender runs on this Node and its npm."""
    for name in ("node", "npm"):
        (folder / "bin" / name).unlink()
        (folder / "bin" / name).symlink_to(node_folder / name)
    facts = "`Node ${process.version}, start-up snapshot: ${process.config.variables.node_use_node_snapshot}`"
    print(command("node", "--print", facts)().stdout.decode().strip())
    version = command("npm", "--version")().stdout.decode().strip()
    files = javascript.tree_of(30, packageManager=f"npm@{version}") | {"turbo.json": {"tasks": {"test": {}}}}
    repo = repos.create(Path(tempfile.mkdtemp(dir=folder), "project"), files)
    command("npm", "install", "--no-audit", "--no-fund", cwd=repo)()
    repos.commit(repo, {})
    compare(repo, "one leaf", "p29", suites=1)
    compare(repo, "the base", "p0", suites=30)
    repos.git(repo, "checkout", "--", ".")
    for manifest in repo.glob("packages/*/package.json"):
        manifest.write_text(manifest.read_text().replace("node --test", "node index.test.js"))
    repos.commit(repo, {})
    compare(repo, "the base, plain scripts", "p0", suites=30)


nodes = node_folders()
with world() as (folder, _):
    os.environ |= {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"}
    os.environ["npm_config_update_notifier"] = "false"  # noqa: SIM112 - npm's own spelling
    thousand, more = seconds_to_choose(folder, 1000), seconds_to_choose(folder, 4000)
    show("Choosing among 1,000 packages", thousand, 1, "s", "")
    show("Among 4,000, against 4 times that", more / (4 * thousand), 1.5, "x", f"{more:.2f} s")

    for node_folder in nodes:
        compare_on(node_folder, folder)
