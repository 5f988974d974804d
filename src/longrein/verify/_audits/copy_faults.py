"""Failures that come of running in a copy of ours, which never has all that the user's own folder has.

Such a failure is neither the change's nor an old one.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from longrein._core.protected import is_protected
from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._git.repository import open_repository
from longrein.verify._lab.copies import can_borrow
from longrein.verify._lab.ignored import written_files
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import Failure, Finding
from longrein.verify._run.runner import ModuleRun
from longrein.verify._toolchains.registry import known

_PATH = re.compile(r"[\w@+./-]*[./][\w@+./-]*\w")
_NEVER_NEEDED = (".idea", ".vscode", ".DS_Store", ".log", ".swp")
_LOADS_VARIABLES = r"dotenv|env[-_]file|decouple|\.env([^a-z]|$)"
_ENDS_COMPARED = 300


async def copy_faults(lab: Lab) -> list[Finding]:
    """After the failures have been compared with the base's."""
    if lab.options.investigate and (failing := lab.current.failing):
        trials = _Trials(lab)
        await trials.doubt_the_base(failing)
        if origin := lab.subject.trees.repository.origin:
            await trials.doubt_the_worktree(failing, origin)
    return []


class _Trials:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._subject = lab.subject

    async def doubt_the_base(self, failing: Sequence[ModuleRun]) -> None:
        """Where the base failed in another way, see whether the changed code does just that in a copy."""
        subject, odd = self._subject, {}
        for ran in failing:
            before = self._on_the_base(ran)
            real = set(map(_signature, ran.judgement.failures))
            judged = [failure for failure in ran.judgement.failures if failure.preexisting is not None]
            if found := [
                o for o in before if _signature(o) not in real and any(_covers(o, f) for f in judged)
            ]:
                odd[ran.module.id] = found
        if not odd:
            return
        asked = [subject.base_findings[name].asked for name in odd]
        only = [test for tests in asked if all(asked) for test in tests or ()]
        variant = Variant(tree=subject.tree, modules=odd, only=only, is_hurried=bool(only))
        control = (await self._lab.run(variant)).modules
        for ran in (ran for ran in failing if ran.module.id in odd and ran.module.id in control):
            again = set(map(_signature, control[ran.module.id].judgement.failures))
            faults = [old for old in odd[ran.module.id] if _signature(old) in again]
            failures = tuple(
                replace(failure, preexisting=None)
                if any(_covers(old, failure) for old in faults)
                else failure
                for failure in ran.judgement.failures
            )
            ran.judgement = replace(ran.judgement, failures=failures)

    async def doubt_the_worktree(self, failing: Sequence[ModuleRun], origin: Path) -> None:
        root, source = self._lab.workspace.root, open_repository(origin)
        ignored = await source.ignored() if source else []
        for ran in failing:
            folders = {ran.module.path, ran.module.build_root}
            missed = {f: _missed_by(f, folders, root, origin, ignored) for f in ran.judgement.failures}
            needed = sorted({path for paths in missed.values() for path in paths})
            _withdraw(ran, [failure for failure, paths in missed.items() if paths], needed)
        if not (old := {ran.module.id: ran for ran in failing if self._also_on_the_base(ran)}):
            return
        lacking = [path for path in ignored if _is_lacking(path, root, origin)]
        protected = [path for path in lacking if any(map(is_protected, path.split("/")))]
        await self._lend_to_the_base(old, origin, [path for path in lacking if path not in protected])
        # No copy may have these, so no trial can tell.
        variables = [path for path in protected if re.search(r"(^|/)\.env(\.[^/]*)?$", path)]
        if variables and await self._may_load_variables():
            for ran in old.values():
                _withdraw(ran, self._also_on_the_base(ran), variables)

    async def _lend_to_the_base(
        self, old: Mapping[str, ModuleRun], origin: Path, lacking: Sequence[str]
    ) -> None:
        """A failure is an old one only if it stays when the base has what the worktree lacks."""
        if not (self._subject.base and (lent := [path for path in lacking if can_borrow(origin / path)])):
            return
        base = Variant(tree=self._subject.base, is_base=True, lent=lent, modules=old)
        for name, trial in (await self._lab.run(base)).modules.items():
            still = set(map(TestId.of, trial.judgement.failures))
            _withdraw(
                old[name], [f for f in self._also_on_the_base(old[name]) if TestId.of(f) not in still], lent
            )

    async def _may_load_variables(self) -> bool:
        repository = self._subject.trees.repository
        found = await repository.ask("grep", "-I", "-i", "-l", "-z", "-E", _LOADS_VARIABLES) or ""
        return any(path and not path.endswith(("ignore", ".md", ".rst")) for path in found.split("\0"))

    def _on_the_base(self, ran: ModuleRun) -> Sequence[Failure]:
        found = self._subject.base_findings.get(ran.module.id)
        return found.failures if found else ()

    def _also_on_the_base(self, ran: ModuleRun) -> list[Failure]:
        before = set(map(TestId.of, self._on_the_base(ran)))
        return [failure for failure in ran.judgement.failures if TestId.of(failure) in before]


def _is_lacking(path: str, root: Path, origin: Path) -> bool:
    """Also a folder of which only the sources came along."""
    if path.rstrip("/").endswith((*_NEVER_NEEDED, *known().never_needed)):
        return False
    return not all(os.path.lexists(root / file) for file in (path, *written_files(origin, [path])))


def _missed_by(
    failure: Failure, folders: Collection[str], root: Path, origin: Path, ignored: Collection[str]
) -> set[str]:
    """The paths in its message that lead to something from the user's checkout, and to nothing from here."""
    missed = set()
    for word in set(_PATH.findall(failure.message)):
        for folder in (*folders, os.path.dirname(failure.file or "")):  # noqa: PTH120 - a path of git's
            path = os.path.relpath(root / folder / word, root)
            if os.path.lexists(root / path) or not os.path.lexists(origin / path):
                continue
            if path.startswith("../"):
                missed.add(path)
            missed.update(entry for entry in ignored if Path(path).is_relative_to(entry))
    return missed


def _withdraw(ran: ModuleRun, faults: Collection[Failure], lacking: Sequence[str]) -> None:
    if not faults:
        return
    tests = listing([failure.test or failure.file or ran.module.name for failure in faults])
    remedy = "Run without a worktree"
    if not any(path.startswith("../") for path in lacking):
        remedy += ", or name what the tests need under `copy` in longrein.toml and start a new task"
    message = (
        f"{tests} failed in a worktree that lacks your {listing(lacking)}, so that says nothing. {remedy}."
    )
    ran.judgement = ran.judgement.without(faults, Reason(code="left-behind", message=message))


def _covers(old: Failure, failure: Failure) -> bool:
    """Whether it is that test's, or kept that test from running."""
    return TestId.of(old).covers(TestId.of(failure))


def _signature(failure: Failure) -> tuple[TestId, str, str]:
    """The same wherever it ran. Folders differ, and so does the place where a long message is cut."""
    gist = re.sub(r"[\w.@+/-]*/|0x[0-9a-f]+|\d+", "", failure.message)
    return TestId.of(failure), gist[:_ENDS_COMPARED], gist[-_ENDS_COMPARED:]
