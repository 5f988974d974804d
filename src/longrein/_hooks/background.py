"""A command may go on after the agent has stopped. What it changes is verified once it has ended."""

import contextlib
import tempfile
import time
from pathlib import Path

from longrein._git.repository import repository_at
from longrein._git.snapshots import Snapshots
from longrein._git.trees import Trees
from longrein._tasks.model.request import EarlierSnapshot


async def snapshot_of(project: Path, kept_by: contextlib.ExitStack) -> EarlierSnapshot:
    objects, now = (
        Path(kept_by.enter_context(tempfile.TemporaryDirectory(prefix="longrein-objects-"))),
        time.time_ns(),
    )
    trees = Trees(await (await repository_at(project)).unfiltered(), objects)
    with Snapshots(trees, leave_out_large=True) as snapshots:
        return EarlierSnapshot(objects=objects, tree=await snapshots.take(), at_ns=now)
