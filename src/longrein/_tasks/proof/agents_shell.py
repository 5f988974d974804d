"""What a task lends its agent to run commands in. Nothing of the verifier loads until the first."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from longrein._config import Config
from longrein._tasks.proof.planted import setting_aside_new_settings
from longrein._tasks.tree.tracker import Tracker

if TYPE_CHECKING:
    from longrein.verify._internal import ProjectShell


class AgentsShell:
    def __init__(
        self,
        tracker: Tracker,
        project_file: bytes | None,
        config: Config,
        state: Path,
        notice: Callable[[str, str], None],
    ) -> None:
        self._tracker = tracker
        self._project_file = project_file
        self._config = config
        self._state = state
        self._notice = notice

    @property
    def may_run_unconfined(self) -> bool:
        return self._shell.may_run_unconfined

    async def confines(self) -> bool:
        return await self._shell.confines()

    async def is_a_check(self, words: Sequence[str], cwd: Path) -> bool:
        return await self._shell.is_a_check(words, cwd)

    async def run(self, script: str, cwd: Path, *, offline: bool, write: Callable[[bytes], None]) -> int:
        def tell(name: str, place: Path) -> None:
            self._notice(
                "set-aside", f"{name} is protected, and appeared during a command. It is now {place}."
            )

        async with setting_aside_new_settings(
            self._tracker.trees.repository, self._state / "set-aside", tell, deep=offline
        ):
            return await self._shell.run(script, cwd, offline=offline, write=write)

    @cached_property
    def _shell(self) -> "ProjectShell":
        from longrein.verify._internal import Options, ProjectShell, Subject

        first, config = self._tracker.first, self._config
        subject = Subject(
            trees=self._tracker.trees,
            tree=first,
            base=first,
            changes=(),
            changed=(),
            project_file=self._project_file,
        )
        return ProjectShell(
            subject, Options(confine=config.confine, allowances=config.allowances, state=self._state)
        )
