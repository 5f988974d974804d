"""What the rest of longrein uses of `memory` besides its public names."""

from typing import TYPE_CHECKING

from longrein._core.imports.lazy import on_first_use

if TYPE_CHECKING:
    from longrein.memory._background import PATIENCE, BackgroundSync, syncing, with_store
    from longrein.memory._memory import with_memory
    from longrein.memory._model import validation
    from longrein.memory._model.contract import Mode
    from longrein.memory._model.ids import shortened
    from longrein.memory._model.project import MemoryProject, worktrees
    from longrein.memory._registry import BY_DEFAULT, choose_sources, source_ids
    from longrein.memory._search import recall
    from longrein.memory._search.query import parse
    from longrein.memory._sources.notes import is_pinned
    from longrein.memory._sources.transcripts.sessions import RecordedSession, recorded_sessions
    from longrein.memory._store.database import MemoryStore, version_of
else:
    __getattr__ = on_first_use(__file__)
