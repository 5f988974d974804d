"""Cutting a task off at a checkpoint, and going on from there."""

import asyncio
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from longrein._core.disk.state import state_folder
from longrein._core.serialization import from_json, to_json
from longrein._tasks.model.checkpoint import Checkpoint
from longrein._tasks.model.request import Durability, make_request
from longrein._tasks.tasks import Tasks

ID = "0123456789ab"


def start(repo, agent, *, resumes=None, stages=None, moves=False, **options):
    """The report, or the checkpoint that it was cut off at after that many stages."""
    reached = []

    async def keep(checkpoint):
        reached.append(from_json(Checkpoint, json.loads(json.dumps(to_json(checkpoint)))))
        if len(reached) == stages:
            raise asyncio.CancelledError

    durability = Durability(
        id=ID, resumes=resumes, keep=keep, is_cut_off=lambda: len(reached) == stages, may_move=moves
    )
    if resumes and not moves:
        options["session_id"] = resumes.report.session_id
    request = make_request("Go", project=repo, agent=agent, memory=False, worktree=moves, **options)
    state = Path(tempfile.mkdtemp(dir=repo.parent)) if moves else state_folder()
    report = asyncio.run(Tasks(state).run(replace(request, durability=durability), lambda event: None))
    return reached[-1] if stages else report
