"""What the benchmarks share: the test rig, and timing things side by side."""

import contextlib
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from longrein.testing import ScriptedModel
from rig import programs, wiring

LONGREIN = str(Path(sys.executable).with_name("longrein"))


@contextlib.contextmanager
def world(*agents):
    """A temporary folder, a clean environment, and these agents pointed at the scripted model."""
    print(f"{platform.machine()} {sys.platform}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
        folder = Path(name).resolve()
        env = programs.clean_environment(folder, model.url, agents)
        for agent in agents:
            wiring.WIRE[agent](folder / "home", model.url)
        with mock.patch.dict(os.environ, env, clear=True):
            yield folder, model


def command(*argv, cwd=None, stdin=b""):
    return lambda: subprocess.run(argv, cwd=cwd, input=stdin, capture_output=True, check=True)


def side_by_side(*contenders, rounds):
    """Median seconds of each, run in turn so that the machine's noise falls on all alike."""
    times = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, taken in zip(contenders, times, strict=True):
            started = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in times]  # The first round warms the caches.


def cpu_side_by_side(*contenders, rounds=3):
    """Median CPU seconds of each and of all that it waited for, after a round that warms the caches."""
    times = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, taken in zip(contenders, times, strict=True):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            contender()
            taken.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return [statistics.median(taken[1:]) for taken in times]


def show(label, value, limit, unit, detail):
    result = "met" if value <= limit else "MISSED"
    print(f"{label:<46}{value:7.2f} {unit:<3} limit {limit:<5g}{result:<7}{detail}")


def show_ratio(label, ours, theirs, limit):
    show(label, ours / theirs, limit, "x", f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms")
