"""Judging a gate against the base."""

import asyncio
import contextlib
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from longrein._core.errors import LongreinError
from longrein._core.text import counted, decode, one_line
from longrein._git.trees import Entry
from longrein.verify._gates.inspection import Inspection, inspect
from longrein.verify._gates.novelty import PlacedComplaint, new_among
from longrein.verify._gates.old_settings import edited_settings
from longrein.verify._gates.plans import files_for
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.checkers import UNFORMATTED, GatePlan
from longrein.verify._model.contract import Workspace
from longrein.verify._model.results import (
    GATE,
    CheckCompleted,
    CheckStarted,
    Failure,
    GateVerdict,
)
from longrein.verify._run.causes import cause_of, from_the_cause

_MOST_FAILURES = 50
_SILENCED = "The change's settings hide this. If that is intended, the user can allow test changes."


@dataclass(frozen=True)
class Ruling:
    verdict: GateVerdict
    because: str = ""
    failures: Sequence[Failure] = ()


class GateKeeper:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._copies: dict[str, Workspace] = {}
        self._copying, self._building = asyncio.Lock(), asyncio.Lock()

    async def rule_on(self, plan: GatePlan) -> Ruling:
        emit = self._lab.options.on_event if plan.is_listed else lambda event: None
        emit(CheckStarted(kind="lint", label=plan.checker.name, modules=()))
        began = time.monotonic()
        try:
            ruling = await self._rule_on(plan)
        except LongreinError as error:
            ruling = Ruling("not-run", one_line(str(error), 600))
        except OSError as error:
            ruling = Ruling("not-run", one_line(str(error)))
        emit(
            CheckCompleted(
                kind="lint",
                label=plan.checker.name,
                modules=(),
                verdict="skipped" if ruling.verdict == "not-run" else ruling.verdict,
                seconds=round(time.monotonic() - began, 3),
                tests=None,
            )
        )
        return ruling

    async def _rule_on(self, plan: GatePlan) -> Ruling:
        subject = self._lab.subject
        if not plan.step.running(plan.step.folder, *plan.arguments).is_known:
            return Ruling("not-run", f"Only its CI can complete `{one_line(shlex.join(plan.step.words))}`.")
        if plan.step.folder.startswith(("..", "/")):
            return Ruling("not-run", "It runs outside the project.")
        settings = (
            {} if self._lab.options.allow_test_changes else await edited_settings(plan.checker, subject)
        )
        # Without its settings, it would judge all the project by its defaults.
        is_given_up = any(not (self._lab.workspace.root / path).exists() for path in settings)
        ruling = (
            Ruling("passed") if is_given_up else await self._judge(plan, await self._inspect_the_change(plan))
        )
        if settings and ruling.verdict != "failed":
            as_before = await self._inspect(plan, await self._copy(subject.tree, settings))
            # The copy may be what it misses, so only what the change has written counts there.
            written = replace(as_before, complaints=await self._on_new_lines(as_before.complaints))
            if written.complaints and (hidden := await self._judge(plan, written)).failures:
                told = [replace(f, message=f"{f.message}\n{_SILENCED}") for f in hidden.failures]
                return Ruling("failed", f"With its settings as they were: {hidden.because}", told)
        return ruling

    async def _inspect_the_change(self, plan: GatePlan) -> Inspection:
        """In a copy, which has no old build in it, if it would write or has broken in the tree."""
        subject = self._lab.subject
        if not plan.checker.writes(plan.arguments):
            inspection = await self._inspect(plan, self._lab.workspace)
            if not (inspection.broke and subject.base and await subject.trees.repository.ignored()):
                return inspection
        return await self._inspect(plan, await self._copy(subject.tree, {}))

    async def _judge(self, plan: GatePlan, now: Inspection) -> Ruling:
        subject = self._lab.subject
        if not now.command and plan.is_listed and not files_for(plan, subject.changed):
            return Ruling("not-run", "It has no file to look at.")
        if not (now.complaints or now.broke):
            return Ruling("passed", now.remark)
        output = now.command.output if now.command else ""
        trouble = self._lab.workspace.executor.obstacle(output) or f"It failed: {cause_of(output)}"
        if not subject.base:
            return Ruling(
                "not-run", trouble if now.broke else "No base tells its new findings from old ones."
            )
        before = await self._inspect(plan, await self._copy(subject.base, {}))
        if now.broke:
            if before.broke or not before.command or self._lab.workspace.executor.obstacle(output):
                return Ruling("not-run", trouble)
            whole = Failure(module=_id(plan), test=None, file=None, message=from_the_cause(output))
            return Ruling("failed", "It ran before the change, and no longer does.", [whole])
        if before.broke:
            if not (new := await self._on_new_lines(now.complaints)):
                return Ruling("not-run", "It has findings, and does not run on the base to compare them.")
        else:
            new = new_among(now.complaints, before.complaints, subject.changed)
        if not (failures := _failures(plan, new)):
            return Ruling(
                "passed",
                f"The base has its {counted(len(now.complaints), 'finding')} too. {now.remark}".strip(),
            )
        return Ruling(
            "failed",
            f"{counted(len(failures), 'new finding')}. {now.remark}".strip(),
            failures[:_MOST_FAILURES],
        )

    async def _inspect(self, plan: GatePlan, workspace: Workspace) -> Inspection:
        async with self._building if plan.checker.builds else contextlib.nullcontext():
            inspection = await inspect(plan, workspace)
        # The check that all compiles is too common to be worth a line while it finds nothing.
        if inspection.command and (plan.is_listed or inspection.command.exit_code):
            self._lab.current.commands.append(inspection.command)
        return inspection

    async def _copy(self, tree: str, overlay: Mapping[str, Entry | None]) -> Workspace:
        async with self._copying:
            if (key := repr((tree, overlay))) not in self._copies:
                variant = Variant(tree=tree, overlay=overlay, is_base=tree == self._lab.subject.base)
                self._copies[key] = await self._lab.copy(variant)
        return self._copies[key]

    async def _on_new_lines(self, complaints: Sequence[PlacedComplaint]) -> list[PlacedComplaint]:
        subject, old_lines = self._lab.subject, {}
        for change in subject.changes:
            if any(complaint.path == change.path for complaint in complaints):
                text = decode(await subject.trees.read(change.old)) if change.old else ""
                old_lines[change.path] = {line.strip() for line in text.split("\n")}
        return [c for c in complaints if c.path in old_lines and c.text.strip() not in old_lines[c.path]]


def _id(plan: GatePlan) -> str:
    return f"{GATE}:{plan.checker.name}"


def _failures(plan: GatePlan, new: Sequence[PlacedComplaint]) -> list[Failure]:
    """What is not formatted is told once for each file."""
    failures = []
    in_order = sorted(new, key=lambda found: (found.path, found.message == UNFORMATTED, found.line or 0))
    for _, group in groupby(in_order, lambda found: found.path if found.message == UNFORMATTED else found):
        first = next(group)
        place = f"{first.path}:{first.line}" if first.line else first.path
        message = f"{place}: {first.message}\n{one_line(first.text, 300)}".strip()
        failures.append(
            Failure(
                module=_id(plan),
                test=None,
                file=first.path,
                line=first.line,
                message=message,
                preexisting=False,
            )
        )
    return failures
