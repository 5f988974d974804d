"""What a task offers its agent's commands. The verifier is behind it, which agents know nothing of."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol


class TaskShell(Protocol):
    async def is_a_check(self, words: Sequence[str], cwd: Path) -> bool:
        """Whether it is one of the project's test, build or gate commands, with any arguments."""

    async def confines(self) -> bool:
        """Whether `run` does."""

    @property
    def may_run_unconfined(self) -> bool: ...

    async def run(self, script: str, cwd: Path, *, offline: bool, write: Callable[[bytes], None]) -> int:
        """As the project's checks are run. Returns its exit code."""
