"""What a project's last verifications showed. It saves time, and may be lost without harm."""

import contextlib
import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from longrein._core.disk.state import folder_key, prepare
from longrein._core.errors import LongreinError
from longrein._core.serialization import to_json
from longrein.verify._model.identity import TestId

_TREES_KEPT = 8
_MOST_TESTS = 2000


@dataclass(kw_only=True)
class RunHistory:
    seconds: dict[str, float] = field(default_factory=dict)
    """For each module, how long the last whole run took that it was part of."""
    failed: list[TestId] = field(default_factory=list)
    old: list[TestId] = field(default_factory=list)
    """Those of them that failed on their base too."""
    skipped: dict[str, list[TestId]] = field(default_factory=dict)
    """For a tree with certain packages installed, tests that are known not to pass in it."""

    @classmethod
    def read(cls, project: Path, state: Path) -> Self:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            kept = json.loads(_file(project, state).read_bytes())
            return cls(
                seconds={module: float(took) for module, took in kept["seconds"].items()},
                failed=[TestId(**test) for test in kept["failed"]],
                old=[TestId(**test) for test in kept["old"]],
                skipped={tree: [TestId(**test) for test in tests] for tree, tests in kept["skipped"].items()},
            )
        return cls()

    def note_skipped(self, tree: str, tests: set[TestId]) -> None:
        self.skipped[tree] = [*tests.union(self.skipped.pop(tree, ()))][:_MOST_TESTS]
        self.skipped = dict([*self.skipped.items()][-_TREES_KEPT:])

    def write(self, project: Path, state: Path) -> None:
        file = _file(project, state)
        self.failed, self.old = self.failed[:_MOST_TESTS], self.old[:_MOST_TESTS]
        with contextlib.suppress(OSError, LongreinError):
            prepare(state)
            file.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as stream:
                json.dump(to_json(self), stream)
            Path(stream.name).replace(file)


def _file(project: Path, state: Path) -> Path:
    return state / "checks" / f"{folder_key(project)}.json"
