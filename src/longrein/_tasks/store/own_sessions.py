"""Sessions that the user began in an agent's own program, which a task can go on with."""

from pathlib import Path
from typing import TYPE_CHECKING

from longrein._tasks.store.records import TaskStore
from longrein.agents._internal import ledger
from longrein.memory._internal import recorded_sessions

if TYPE_CHECKING:
    from longrein.memory._internal import RecordedSession


def newest_own_session(
    store: TaskStore, root: Path, agent: str | None, *, since: float = 0
) -> "RecordedSession | None":
    """Not one that longrein began, as for a review, or knows as a task."""
    for session in recorded_sessions(root, since=since):
        is_ours = ledger.agent_of(store.state.folder, session.id) or store.of_session(session.id, limit=1)
        if agent in (None, session.agent) and not is_ours:
            return session
    return None


def own_session(root: Path, session_id: str) -> "RecordedSession | None":
    return next((session for session in recorded_sessions(root) if session.id == session_id), None)
