"""What a worktree costs, how workers scale, and how soon a dead worker's task goes on."""

import argparse
import asyncio
import itertools
import os
import time

from common import command, show, show_ratio, side_by_side, world

from longrein._config import Settings
from longrein._git.repository import open_repository
from longrein._service.queue.desk import open_desk
from longrein._tasks.model.job import Job
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.store.database import State
from longrein._tasks.worktrees.checkouts import Worktrees
from longrein.verify._lab.dependencies import provide
from rig import cluster, repos
from rig.faces import wait_until

TURN = 2


def worktrees(folder):
    files = {f"d{number % 200}/f{number}.py": f"VALUE = {number}\n" * 40 for number in range(10_000)}
    repos.git(folder, "config", "--global", "gc.auto", "0")
    repo = repos.create(folder / "large", files | {".gitignore": "node_modules\n"})
    repos.git(repo, "gc", "--quiet")
    repos.write(repo, {"d0/f0.py": "uncommitted\n"})
    numbers = itertools.count()

    async def make():
        with State(folder / "state") as state:
            await Worktrees(state).check_out(
                await Worktrees(state).create(open_repository(repo), f"t{next(numbers)}")
            )

    def plain():
        command("git", "worktree", "add", "--quiet", folder / f"plain-{next(numbers)}", cwd=repo)()

    show_ratio(
        "Worktree of 10,000 files / git worktree add",
        *side_by_side(lambda: asyncio.run(make()), plain, rounds=7),
        1.5,
    )
    repos.write(repo, {f"node_modules/{name}": text * 20 for name, text in files.items()})
    (folder / "copied").mkdir()
    started = time.perf_counter()
    asyncio.run(provide(open_repository(repo), folder / "copied"))
    assert (folder / "copied/node_modules/d0/f0.py").exists()
    print(f"  copying a node_modules of 10,000 files and 100 MB: {time.perf_counter() - started:.1f} s")


async def submit_and_wait(folder, repo, count):
    async with open_desk(Settings(), folder) as desk:
        spec = TaskSpec(prompt="Go", project=repo, agents=("builtin",), access="read-write")
        started, ids = time.perf_counter(), [os.urandom(6).hex() for _ in range(count)]
        for name in ids:
            await desk.jobs.add(Job(id=name, conversation=name, session_key=name, spec=spec))
        while await desk.jobs.in_line():
            await asyncio.sleep(0.1)
        seconds = time.perf_counter() - started
        assert [(await desk.jobs.standing(name)).report.status for name in ids] == ["completed"] * count
        return seconds


def scaling(folder, repo, model, tasks):
    seconds = {}
    for count in (1, 4):
        names = [f"of-{count}-{number}" for number in range(count)]
        with cluster.Workers(folder) as workers:
            for name in names:
                workers.start(name, "--agent=builtin")
            workers.wait_until_ready(*names)
            model.script(*[{"say": "Done.", "delay": TURN}] * (count + tasks))
            asyncio.run(submit_and_wait(folder, repo, count))  # Each loads the model's SDK, and clones.
            seconds[count] = asyncio.run(submit_and_wait(folder, repo, tasks))
    speed = seconds[1] / seconds[4]
    verdict = "met" if speed >= 3.5 else "MISSED"
    print(f"{tasks} tasks, 4 workers against 1: {speed:.2f} x as fast (at least 3.5, {verdict}); ", end="")
    print(f"{seconds[4]:.0f} s against {seconds[1]:.0f} s")


async def takeover(folder, repo, model):
    with cluster.Workers(folder) as workers:
        running = {name: workers.start(name, "--agent=builtin") for name in ("left", "right")}
        workers.wait_until_ready(*running)
        model.script({"say": "Never.", "delay": 60})
        ending = asyncio.create_task(submit_and_wait(folder, repo, 1))
        await asyncio.to_thread(wait_until, lambda: model.requests)
        busy, idle = sorted(running, key=lambda name: "starts" not in workers.log(name))
        running[busy].kill()
        started = time.perf_counter()
        await asyncio.to_thread(wait_until, lambda: "starts" in workers.log(idle))
        show("From kill -9 to another worker's start", time.perf_counter() - started, 5, "s", "")
        await ending


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tasks", type=int, default=100)
with world() as (folder, model):
    worktrees(folder)
    repo = repos.create(folder / "project", repos.CALCULATOR)
    cluster.with_origin(repo)
    with cluster.postgres() as address:
        os.environ |= {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_MODEL": "scripted",
        }
        os.environ["LONGREIN_DATABASE_URL"] = f"{address}/postgres"
        asyncio.run(takeover(folder, repo, model))
        scaling(folder, repo, model, parser.parse_args().tasks)
