"""Running the checks of each module, for every toolchain."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from longrein import _process
from longrein._core.concurrency import abandon
from longrein._core.text import printable
from longrein._core.values import Reason
from longrein.verify._contract import Check, Module, Results, UnverifiableError, Workspace
from longrein.verify._judge import Finding, judge, unverified
from longrein.verify._options import Options
from longrein.verify._registry import toolchain_of
from longrein.verify._results import CheckCompleted, CheckKind, CheckStarted, Command

_OUTPUT_KEPT = 32 * 1024
_NEARLY_FULL = 50 * 1024 * 1024


@dataclass(kw_only=True)
class ModuleRun:
    module: Module
    finding: Finding
    results: Results | None = None
    commands: list[Command] = field(default_factory=list)


class Runner:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._deadline = time.monotonic() + options.timeout
        self._slots = asyncio.Semaphore(options.jobs or os.cpu_count() or 1)

    async def run(self, modules: Sequence[Module], workspace: Workspace) -> list[ModuleRun]:
        tasks = [asyncio.create_task(self._run_module(module, workspace)) for module in modules]
        try:
            return [await task for task in tasks]
        finally:
            await abandon(*tasks)

    async def _run_module(self, module: Module, workspace: Workspace) -> ModuleRun:
        run = ModuleRun(module=module, finding=Finding(verdict="unverified", reason=module.problem))
        if module.problem:
            return run
        try:
            async with (
                self._slots,
                contextlib.aclosing(toolchain_of(module).checks(module, workspace)) as checks,
            ):
                async for check in checks:
                    await self._run_check(check, run, workspace)
                    if run.finding.verdict != "passed":
                        return run
        except UnverifiableError as error:
            run.finding = Finding(verdict="unverified", reason=Reason.of(error))
        except _process.CannotStartError as error:
            run.finding = unverified("missing-tool", str(error))
        else:
            if workspace.build_only:
                run.finding = unverified("build-only", "Only the build was asked for, so no test ran.")
            elif run.finding.evidence == "none":
                run.finding = unverified("no-tests", f"{module.name} has no tests.")
        return run

    async def _run_check(self, check: Check, run: ModuleRun, workspace: Workspace) -> None:
        module, emit = run.module, self._options.on_event
        kind: CheckKind = "base-test" if workspace.root != workspace.home else check.kind
        emit(CheckStarted(kind=kind, label=check.label, modules=(module.id,)))
        outcome = await _process.run(
            check.argv,
            cwd=workspace.root / module.path,
            env={**workspace.env, **check.env},
            timeout=min(self._options.check_timeout, self._deadline - time.monotonic()),
            keep=_OUTPUT_KEPT,
            merge=True,
        )
        output = printable(outcome.output)
        results = check.read(output)
        free = min(shutil.disk_usage(folder).free for folder in (workspace.root, workspace.scratch))
        run.results = results
        run.finding = judge(
            check,
            module,
            exit_code=outcome.exit_code,
            output=output,
            results=results,
            disk_full=free < _NEARLY_FULL,
        )
        seconds = round(outcome.seconds, 3)
        run.commands.append(
            Command(
                kind=kind,
                argv=tuple(check.argv),
                toolchain=module.toolchain,
                root=module.path,
                modules=(module.id,),
                exit_code=outcome.exit_code,
                seconds=seconds,
                infrastructure=run.finding.infrastructure,
                output=output,
            )
        )
        emit(
            CheckCompleted(
                kind=kind,
                label=check.label,
                modules=(module.id,),
                verdict=run.finding.verdict,
                seconds=seconds,
                tests=results.counts if results else None,
            )
        )
