"""One copy of the changed project, in which tests run again and again with some files altered."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import SKIPPED_BUILDS, ProofTrial, UnverifiableError, Workspace
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Failure, ProofProgressed
from longrein.verify._project.selection import Graph
from longrein.verify._run.runner import ModuleRun, run_modules


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one trial showed."""

    fired: Collection[str]
    """The names of the probes that ran."""
    passed: Collection[TestId]
    failures: Sequence[Failure]
    hung: bool
    trouble: str | None
    """Why tests that were asked for may not have run."""
    seconds: float

    @property
    def is_clean(self) -> bool:
        return not (self.failures or self.hung or self.trouble)


class Bench:
    def __init__(self, lab: Lab, seconds: float) -> None:
        self.probes = Path(tempfile.mkdtemp(dir=lab.workspace.scratch))
        self._lab = lab
        self._deadline = time.monotonic() + seconds
        self._copy: tuple[Workspace, Graph] | None = None
        self._originals: dict[str, tuple[bytes | None, int]] = {}
        self._altered: Mapping[str, bytes | None] = {}
        self._kept: dict[object, Any] = {}
        self._needs_builds = False

    def takes_up_builds(self, unmutated: Reading) -> bool:
        """From now on, if leaving them out may be why that run went wrong, or met no probe."""
        if self._needs_builds or (skipped := self._kept.get(SKIPPED_BUILDS)) is None:
            return False
        self._needs_builds = not unmutated.is_clean or (skipped == "all" and not unmutated.fired)
        return self._needs_builds

    async def run(
        self,
        label: str,
        files: Mapping[str, bytes | None],
        tests: Sequence[TestId],
        *,
        patience: float | None = None,
        stops_early: bool = False,
    ) -> Reading:
        """A test without a name stands for its module. After `patience` seconds, the run counts as hung."""
        if time.monotonic() >= self._deadline:
            raise OutOfTimeError
        self._lab.options.on_event(ProofProgressed(label=label))
        copy, graph = self._copy = self._copy or await self._lab.prepare(Variant(tree=self._lab.subject.tree))
        self._alter(files, copy.root)
        shutil.rmtree(self.probes)
        self.probes.mkdir()
        began = time.monotonic()
        left = max(self._deadline - began, 0.001)
        workspace = replace(
            copy,
            only=tests if any(test.name for test in tests) else (),
            trial=ProofTrial(
                altered=files, stops_early=stops_early, needs_builds=self._needs_builds, kept=self._kept
            ),
            executor=copy.executor.with_timeout(min(left, patience or left)),
        )
        ids = {test.module for test in tests}
        quiet = replace(self._lab.options, on_event=lambda event: None)
        run = await run_modules(
            [module for module in graph.modules if module.id in ids], graph, workspace, quiet
        )
        runs = run.modules.values()
        hung = any(command.exit_code is None for command in run.commands)
        if time.monotonic() >= self._deadline and (hung or any(map(_trouble, runs))):
            raise OutOfTimeError
        return Reading(
            fired={marker.name for marker in self.probes.iterdir()},
            passed={test for each in runs for test in each.passed},
            failures=[failure for each in runs for failure in each.judgement.failures],
            hung=hung,
            trouble=next(filter(None, map(_trouble, runs)), None)
            if runs
            else "A copy has none of its tests.",
            seconds=time.monotonic() - began,
        )

    def _alter(self, files: Mapping[str, bytes | None], root: Path) -> None:
        for path in {*files, *self._altered}:
            file = root / path
            # The tests have run in the copy, and may have left a link that leads out of it.
            if file.is_symlink() or not file.parent.resolve().is_relative_to(root.resolve()):
                raise UnverifiableError(f"{path} is behind a link, so no mutant can be put there.")
            present = file.read_bytes() if file.is_file() else None
            original, mode = self._originals.setdefault(path, (present, _mode(file)))
            if (wanted := files.get(path, original)) != present:  # A new time alone would cost a build.
                file.unlink(missing_ok=True)
                if wanted is not None:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    with open(file, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:  # noqa: B023
                        stream.write(wanted)
        self._altered = files


def _mode(file: Path) -> int:
    with contextlib.suppress(OSError):
        return file.stat().st_mode & 0o777
    return 0o644


def _trouble(run: ModuleRun) -> str | None:
    judgement = run.judgement
    if run.results and run.results.doubt:
        return run.results.doubt.message
    is_fine = judgement.evidence != "none" or judgement.merely_untested
    return None if is_fine or not judgement.reason else judgement.reason.message
