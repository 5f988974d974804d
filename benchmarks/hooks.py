"""What the hooks add to a turn that changes nothing, in a repository of 5,000 files."""

import contextlib
import statistics
import sys
import time
from collections import defaultdict

from common import command, show_ratio, world

from rig import hooks, repos

ROUNDS = 15


def timed(times, label, work):
    started = time.perf_counter()
    work()
    times[label].append(time.perf_counter() - started)


def turn(session, times, which):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "1"}
    timed(times, f"prompt, {which}", lambda: session.prompt("What does the parser in module 12 do?"))
    timed(times, "before a tool", lambda: session.send("PreToolUse", **call))
    timed(times, "after a tool", lambda: session.send("PostToolUse", **call))
    timed(times, "stop", session.stop)


def session_in(repo, times, *, pause):
    with contextlib.closing(hooks.StandIn(repo)) as session:
        session.send("UserPromptSubmit", cwd="/")  # So that the stand-in has started.
        timed(times, "any, in an unlisted project", lambda: session.send("UserPromptSubmit", cwd="/"))
        timed(times, "session start", lambda: session.send("SessionStart"))
        time.sleep(pause)
        turn(session, times, "the first" if pause else "at once after the start")
        time.sleep(pause)
        if pause:
            turn(session, times, "a later one")
    time.sleep(0.4)  # Its resident process ends.


with world() as (folder, _):
    files = {f"package{n // 50}/module{n}.py": f"def parse():\n    return {n}\n" for n in range(5000)}
    repo = repos.create(folder / "project", {**files, "README.md": "# Parser\n\nEach module parses.\n"})
    hooks.install(repo, "claude")
    time.sleep(1)  # Git reads a file again if it is as young as the index.
    repos.git(repo, "status")
    times = defaultdict(list)
    for _ in range(ROUNDS):
        timed(times, "python", command(sys.executable, "-c", "import asyncio"))
        timed(times, "git", command("git", "status", cwd=repo))
        session_in(repo, times, pause=0.6)  # The user types.
        session_in(repo, times, pause=0)
    medians = {label: statistics.median(taken) for label, taken in times.items()}
    allowed = 2 * medians.pop("python") + medians.pop("git")
    for label, seconds in medians.items():
        show_ratio(f"hook: {label}", seconds, allowed, 1)
