"""A longrein that was killed could not end its agent, which may still be writing."""

from pathlib import Path

from longrein._process.family import kill_orphans
from longrein._tasks.store.records import TaskStore
from longrein.agents._internal import remove_placeholders


def clean_up_after_killed_tasks(store: TaskStore) -> None:
    for task_id, owner in store.running.take_abandoned():
        kill_orphans(owner)
        if record := store.find(task_id):
            remove_placeholders(Path(record.report.worktree or record.report.project))
