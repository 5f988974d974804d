"""The run that decides: after a look at the likeliest tests, and in a task only until a failure is sure."""

import asyncio
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from longrein._core.concurrency import abandon, first_of, settled
from longrein._core.values import Event, Reason
from longrein.verify._audits.blame import ask_the_base
from longrein.verify._audits.copy_faults import copy_faults
from longrein.verify._lab.lab import Lab
from longrein.verify._model.contract import Module
from longrein.verify._model.identity import TestId
from longrein.verify._model.results import FailureSeen
from longrein.verify._run.judge import Judgement
from longrein.verify._run.runner import ModuleRun, Run, run_modules
from longrein.verify._triage.likelihood import likeliest_tests

# Seconds. In a quicker suite, a look would cost a pass more than it saves a failure.
_SLOW_SUITE, _SLOW_IN_A_TASK = 20.0, 3.0
_SHARE, _SHARE_IN_A_TASK = 0.05, 0.15
_LEAST_RUN, _GRACE = 2.0, 0.5  # Seconds. A run that is about to end is left to tell of all its failures.
_CUT_SHORT = Reason(code="no-tests", message="The tests stopped at the first new failure.")


class FirstRun:
    def __init__(self, lab: Lab) -> None:
        self.seconds = 0.0
        self._lab = lab
        self._modules = [choice.module for choice in lab.choices]
        self._known_old = {*lab.history.old}
        self._known_old |= {
            TestId.of(f) for found in lab.subject.base_findings.values() for f in found.failures
        }
        known = [lab.history.seconds.get(module.id) for module in self._modules]
        self._took_before = None if None in known else max(filter(None, known), default=0)
        self._told: set[Event] = set()

    async def run(self) -> bool:
        """Fills `lab.current`. Returns whether it is whole; if not, it has a new failure, and is judged."""
        lab = self._lab
        looked = await self._look()
        suspects = {TestId.of(f) for run in looked.failing for f in run.judgement.failures if f.test}
        # A new test may need the others, and the base cannot tell. If it fails again, the suite has to say.
        told = (TestId.of(f) for setback in lab.subject.setbacks for f in setback.failures)
        suspects -= {test for test in told if test.file in lab.subject.changed}
        if lab.options.ends_early and self._took_before:
            if await self._is_sure(suspects):
                return False
            cleared, suspects = suspects, set()
        else:  # The suite may be over in a moment.
            cleared = set()
        hopeless = {name: run for name, run in looked.modules.items() if run.judgement.infrastructure}
        modules = [module for module in self._modules if module.id not in hopeless]
        whole = await self._until_a_failure(modules, suspects - self._known_old, cleared)
        if not isinstance(whole, Run):
            if await self._is_sure(whole):
                return False
            whole = await self._whole(modules)
        whole.modules |= hopeless
        lab.current = replace(whole, commands=[*lab.current.commands, *whole.commands])
        await self._note_flaky(looked)
        return True

    async def _look(self) -> Run:
        lab, options = self._lab, self._lab.options
        slow = _SLOW_IN_A_TASK if options.ends_early else _SLOW_SUITE
        is_quick = self._took_before is not None and self._took_before < slow
        if options.build_only or not options.investigate or is_quick:
            return Run()
        failed = [*(TestId.of(f) for s in lab.subject.setbacks[-1:] for f in s.failures), *lab.history.failed]
        files = {test.file for test in failed if test not in self._known_old}
        chosen = await likeliest_tests(lab, files, _SHARE_IN_A_TASK if options.ends_early else _SHARE)
        modules = [module for module in self._modules if any(test.module == module.id for test in chosen)]
        workspace = replace(lab.workspace, only=chosen, is_hurried=True, coverage=False, traced={})
        run = await run_modules(modules, lab.graph, workspace, replace(options, on_event=self._tell))
        lab.current.commands += run.commands
        return run

    async def _whole(self, modules: Sequence[Module], hear: asyncio.Queue[TestId] | None = None) -> Run:
        def tell(event: Event) -> None:
            self._tell(event)
            if hear and isinstance(event, FailureSeen):
                hear.put_nowait(TestId(module=event.module, file=event.file, name=event.test))

        lab, began = self._lab, time.monotonic()
        run = await run_modules(modules, lab.graph, lab.workspace, replace(lab.options, on_event=tell))
        self.seconds = time.monotonic() - began
        lab.history.seconds |= {module.id: round(self.seconds, 1) for module in modules}
        return run

    async def _until_a_failure(
        self, modules: Sequence[Module], suspects: set[TestId], cleared: Collection[TestId]
    ) -> Run | set[TestId]:
        if not (self._lab.options.ends_early and self._lab.options.investigate):
            return await self._whole(modules)
        heard, began = asyncio.Queue[TestId](), time.monotonic()

        async def listen() -> None:
            while not suspects:
                test = await heard.get()
                if not any(
                    test.covers(known)
                    for known in (*self._known_old, *cleared)
                    if known.module == test.module
                ):
                    suspects.add(test)

        running, listening = asyncio.create_task(self._whole(modules, heard)), asyncio.create_task(listen())
        try:
            await first_of(running, listening)
            if await settled(running, max(_GRACE, began + _LEAST_RUN - time.monotonic())):
                return running.result()
            return suspects | {heard.get_nowait() for _ in range(heard.qsize())}
        finally:
            await abandon(running, listening)

    async def _is_sure(self, suspects: Collection[TestId]) -> bool:
        """Whether one of these fails again, and did not on the base. If so, that is the lab's run."""
        lab = self._lab
        if not (tests := set(suspects) - self._known_old):
            return False
        modules = [module for module in self._modules if any(test.module == module.id for test in tests)]
        again = await lab.run_again(modules, only=tests)
        for run in again.values():
            own = (f for f in run.judgement.failures if any(test.covers(TestId.of(f)) for test in tests))
            run.judgement = replace(run.judgement, failures=tuple(own), incomplete=_CUT_SHORT)
        unrun = Judgement(verdict="unverified")
        lab.current.modules = {m.id: ModuleRun(module=m, judgement=unrun) for m in self._modules}
        lab.current.modules |= {name: run for name, run in again.items() if run.judgement.failures}
        await ask_the_base(lab, lab.current.failing, narrowly=True)
        await copy_faults(lab)
        return any(not f.preexisting for run in lab.current.failing for f in run.judgement.failures)

    async def _note_flaky(self, looked: Run) -> None:
        """A test that failed in the look and then passed is flaky, unless it merely needs the others."""
        lab = self._lab
        for run in looked.failing:
            passed = lab.current.modules[run.module.id].passed
            if unsteady := [failure for failure in run.judgement.failures if TestId.of(failure) in passed]:
                again = await lab.run_again([run.module], only=[*map(TestId.of, unsteady)])
                lab.flaky += (f for f in unsteady if TestId.of(f) in again[run.module.id].passed)

    def _tell(self, event: Event) -> None:
        if not (isinstance(event, FailureSeen) and event in self._told):
            self._lab.options.on_event(event)
        if isinstance(event, FailureSeen):
            self._told.add(event)
