"""What longrein adds to a bare agent, how fast it starts, and its memory under a flood of output."""

import subprocess
import sys
from subprocess import PIPE

from common import LONGREIN, command, show, show_ratio, side_by_side, world

from rig import repos

FLOOD = """\
import sys
import unittest


class Flood(unittest.TestCase):
    def test_flood(self):
        for _ in range(5000):
            sys.stdout.write("x" * 99_999 + "\\n")
"""
# The command itself, made to print its own peak on the way out.
MEASURED = """\
import atexit, resource, sys
from longrein._cli.main import main
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""

with world("claude") as (folder, _):
    repo = repos.create(folder / "project", repos.CALCULATOR)
    ours, bare = (
        command(LONGREIN, "run", "Hello", cwd=repo),
        command("claude", "-p", cwd=repo, stdin=b"Hello"),
    )
    show_ratio("longrein run / claude -p", *side_by_side(ours, bare, rounds=21), limit=1.5)

    with subprocess.Popen([LONGREIN, "chat"], cwd=repo, stdin=PIPE, stdout=PIPE, text=True) as chat:

        def follow_up():
            print(
                "Hello\n/agent", file=chat.stdin, flush=True
            )  # The command answers once the task has ended.
            next(line for line in chat.stdout if "answers next" in line)

        show_ratio("A follow-up in chat / a cold run", *side_by_side(follow_up, ours, rounds=21), limit=0.4)

    ours, bare = command(LONGREIN, "--version"), command(sys.executable, "-c", "import asyncio")
    show_ratio("longrein --version / import asyncio", *side_by_side(ours, bare, rounds=41), limit=1.5)

    noisy = repos.create(folder / "noisy", {"test_flood.py": FLOOD})
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, "verify"], cwd=noisy, capture_output=True, check=True
    )
    show("Peak memory while a check prints 500 MB", int(done.stderr) / 1e6, 100, "MB", "")
