"""Running the checks of each build, for every toolchain."""

import contextlib
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from longrein import _process
from longrein._core.concurrency import Background, together
from longrein._core.text import printable
from longrein._core.values import reason_for
from longrein.verify._confinement.obstacles import without_obstructed
from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._model.identity import TestId
from longrein.verify._model.options import Options
from longrein.verify._model.readings import FileCoverage, Footprint, Outcome, Results
from longrein.verify._model.results import CheckCompleted, CheckKind, CheckStarted, Command
from longrein.verify._project.selection import Graph
from longrein.verify._project.survey import toolchain_named
from longrein.verify._run.judge import Judgement, judge, unverified, worse
from longrein.verify._run.live import FailureWatch

_NEARLY_FULL = 50 * 1024 * 1024
_MOST_WIDENINGS = 3


@dataclass(kw_only=True)
class ModuleRun:
    module: Module
    judgement: Judgement
    results: Results | None = None
    footprints: Sequence[Footprint] | None = None
    """None unless its run was traced."""

    def tests(self, *outcomes: Outcome) -> list[TestId]:
        """Those that were reported to end so, as often as they were."""
        return [
            TestId(module=case.module or self.module.id, file=case.file, name=case.name)
            for case in (self.results.cases if self.results else ())
            if case.outcome in outcomes
        ]

    @property
    def passed(self) -> set[TestId]:
        """Not one that did not run, nor one that shares its name with a failure."""
        return set(self.tests("passed")).difference(self.tests("failed"))


@dataclass(kw_only=True)
class Run:
    modules: dict[str, ModuleRun] = field(default_factory=dict)
    commands: list[Command] = field(default_factory=list)
    coverage: list[FileCoverage] = field(default_factory=list)
    built: list[Module] = field(default_factory=list)
    widened_with: list[Module] = field(default_factory=list)

    @property
    def failing(self) -> list[ModuleRun]:
        return [run for run in self.modules.values() if run.judgement.verdict == "failed"]

    def absorb(self, other: "Run") -> None:
        self.modules |= other.modules
        self.commands += other.commands
        self.coverage += other.coverage
        self.built += other.built
        self.widened_with += other.widened_with


async def run_modules(
    modules: Sequence[Module],
    graph: Graph,
    workspace: Workspace,
    options: Options,
    *,
    kind: CheckKind | None = None,
) -> Run:
    """Test these, after building what they need. `kind` labels a run that is not the main one."""
    run = Run()
    builds = defaultdict(list)
    for module in modules:
        run.modules[module.id] = ModuleRun(
            module=module, judgement=Judgement(verdict="unverified", reason=module.problem)
        )
        if not module.problem:
            builds[module.toolchain, module.build_root].append(module)
    for part in await together(
        _run_build(chosen, graph, workspace, options, kind) for chosen in builds.values()
    ):
        run.absorb(part)
    return run


async def _run_build(
    chosen: Sequence[Module], graph: Graph, workspace: Workspace, options: Options, kind: CheckKind | None
) -> Run:
    """A build that names a sibling it never declared starts again with that sibling first."""
    root, extra = chosen[0].build_root, list[Module]()
    while True:
        needed = [
            module for module in graph.with_dependencies([*extra, *chosen]) if module.build_root == root
        ]
        build = _BuildRun(
            BuildJob(root=root, test=chosen, build=needed, undeclared=extra), workspace, options, kind
        )
        await build.run_checks()
        siblings = (m for name in build.missing_siblings for m in graph.named(chosen[0].toolchain, name))
        more = [module for module in siblings if module.build_root == root and module not in extra]
        if not more or len(extra) >= _MOST_WIDENINGS:
            return build.run
        extra = [more[0], *extra]


class _BuildRun:
    """The checks of one build, and what they show for each of its modules."""

    def __init__(self, job: BuildJob, workspace: Workspace, options: Options, kind: CheckKind | None) -> None:
        self.run = Run(built=list(job.build), widened_with=list(job.undeclared[::-1]))
        self.missing_siblings: list[str] = []
        self._job = job
        self._workspace = workspace
        self._emit = options.on_event
        self._kind = kind
        self._resumed = options.resume_with is not None
        self._judgements: dict[str, Judgement] = {}
        self._results: dict[str, Results] = {}
        self._footprints: dict[str, list[Footprint]] = {}
        self._stopped: Judgement | None = None

    async def run_checks(self) -> None:
        toolchain = toolchain_named(self._job.test[0].toolchain)
        try:
            async with contextlib.aclosing(toolchain.checks(self._job, self._workspace)) as steps:
                async for step in steps:
                    await together(map(self._run_check, [step] if isinstance(step, Check) else step))
                    if self._stopped or self._has_its_answer():
                        break
        except UnverifiableError as error:
            self._stopped = Judgement(verdict="unverified", reason=reason_for(error))
        except _process.CannotStartError as error:
            self._stopped = unverified("missing-tool", str(error))
        for module in self._job.test:
            self.run.modules[module.id] = ModuleRun(
                module=module,
                judgement=self._conclude(module),
                results=self._results.get(module.id),
                footprints=self._footprints.get(module.id),
            )

    def _has_its_answer(self) -> bool:
        trial = self._workspace.trial
        return bool(trial and trial.stops_early and any(j.failures for j in self._judgements.values()))

    def _conclude(self, module: Module) -> Judgement:
        own, stopped = self._judgements.get(module.id), self._stopped
        if stopped and stopped.verdict == "failed":
            # A dependency that failed to build is not among the chosen, so the first of them tells of it.
            chosen = {other.id for other in self._job.test}
            strays = tuple(
                f for key, found in self._judgements.items() if key not in chosen for f in found.failures
            )
            if strays and module is self._job.test[0]:
                return Judgement(verdict="failed", failures=(*(own.failures if own else ()), *strays))
            return own if own and own.verdict == "failed" else Judgement(verdict="unverified")
        if stopped and own and own.verdict == "failed":
            return replace(own, incomplete=own.incomplete or stopped.reason)
        if stopped:
            return worse(own, stopped)
        if own and own.verdict == "passed" and (self._workspace.only or self._workspace.only_tests):
            partial = unverified("no-tests", f"Only some tests of {module.name} were asked for.")
            return replace(partial, evidence=own.evidence, doubted=True)
        if own and (own.verdict != "passed" or own.evidence != "none" or module.role == "lint"):
            return own
        if self._workspace.build_only:
            return unverified("build-only", "Only the build was asked for, so no test ran.")
        return unverified("no-tests", f"{module.name} has no tests.")

    async def _run_check(self, check: Check) -> None:
        if self._resumed and check.kind in ("install", "build"):
            return
        workspace, kind = self._workspace, self._kind or check.kind
        modules = check.modules or self._job.test
        ids = tuple(module.id for module in modules)
        folder = check.folder or self._job.root
        is_news = kind == "test" and not workspace.is_copy
        about = "likeliest first" if is_news and workspace.is_hurried else workspace.about
        label = f"{check.label}, {about}" if about else check.label
        watch = FailureWatch(check, modules, self._emit)
        async with workspace.executor.slot(), Background() as background:
            self._emit(CheckStarted(kind=kind, label=label, modules=ids))
            if is_news:
                background.start(watch.follow())
            env = {**workspace.env, **check.env}
            outcome = await workspace.executor.execute(
                check.argv, cwd=workspace.root / folder, env=env, log=check.log
            )
        output = printable(outcome.output)
        results = check.read(output)
        watch.tell(results.cases if results and is_news else ())
        full = (
            min(shutil.disk_usage(place).free for place in (workspace.root, workspace.scratch)) < _NEARLY_FULL
        )
        judged = judge(
            check, modules, exit_code=outcome.exit_code, output=output, results=results, disk_full=full
        )
        whole = None
        for module_id, (found, own_results) in judged.items():
            judgement = without_obstructed(found, output, workspace.executor.obstacle)
            self._judgements[module_id] = worse(self._judgements.get(module_id), judgement)
            whole = worse(whole, judgement)
            if own_results and check.kind == "test":
                earlier = self._results.get(module_id)
                self._results[module_id] = earlier + own_results if earlier else own_results
        assert whole
        if check.kind in ("install", "build") and whole.verdict != "passed":
            self._stopped = worse(self._stopped, whole)
        if whole.verdict == "failed":
            self.missing_siblings += check.undeclared(output)
        if workspace.coverage and outcome.exit_code is not None:
            self.run.coverage += check.coverage()
        if check.footprints:
            footprints = list(check.footprints())
            for module_id in ids:
                self._footprints.setdefault(module_id, []).extend(footprints)
        seconds = round(outcome.seconds, 3)
        self.run.commands.append(
            Command(
                kind=kind,
                argv=tuple(check.argv),
                toolchain=modules[0].toolchain,
                root=folder,
                modules=ids,
                exit_code=outcome.exit_code,
                seconds=seconds,
                infrastructure=whole.infrastructure,
                output=output,
            )
        )
        tests = results.tests if results and check.kind == "test" else None
        self._emit(
            CheckCompleted(
                kind=kind, label=label, modules=ids, verdict=whole.verdict, seconds=seconds, tests=tests
            )
        )
