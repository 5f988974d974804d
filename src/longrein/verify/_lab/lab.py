"""Running the checks on other versions of the project, each in a copy outside the user's tree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from longrein._git.trees import Entry
from longrein.verify._lab.copies import borrow_from, copy_of
from longrein.verify._model.contract import Module, Subject, Workspace
from longrein.verify._model.identity import TestId
from longrein.verify._model.options import Options
from longrein.verify._model.results import Coverage, Failure, Finding
from longrein.verify._project.project_file import CustomCheck
from longrein.verify._project.selection import Choice, Graph
from longrein.verify._project.survey import survey
from longrein.verify._run.history import RunHistory
from longrein.verify._run.runner import ModuleRun, Run, run_modules


@dataclass(frozen=True, kw_only=True)
class Variant:
    """A version of the project, and what to run in it."""

    tree: str
    is_base: bool = False
    """It holds the code from before the change."""
    overlay: Mapping[str, Entry | None] = field(default_factory=dict)
    """Files to replace in the tree. None removes one."""
    lent: Sequence[str] = ()
    """Ignored files to take from the user's checkout, which a task's worktree lacks."""
    custom_checks: Sequence[CustomCheck] | None = None
    """In place of those of longrein.toml."""
    modules: Collection[str] = ()
    """The ids of the modules to run."""
    affected_by: Sequence[str] = ()
    """Files whose modules and their dependents run too, lints aside."""
    everything: bool = False
    """As if all files were among those."""
    only: Collection[TestId] = ()
    """Tests to run in place of the whole modules that they are in. A toolchain may run more."""
    only_tests: Sequence[str] = ()
    """Likewise, the test files of interest in the modules that run."""
    is_hurried: bool = False
    """Nothing but the outcome of `only` is of interest."""

    @property
    def about(self) -> str:
        if self.is_base:
            return "new tests on the old code" if self.overlay else "on the old code"
        return "old tests on the new code" if self.overlay else "in a copy"


@dataclass(frozen=True, kw_only=True)
class Experiment:
    graph: Graph
    modules: Mapping[str, ModuleRun]

    @property
    def passed(self) -> set[TestId]:
        return {test for run in self.modules.values() for test in run.passed}


@dataclass(kw_only=True)
class Lab:
    """What an audit is given: the change, how its run went, and the means to run others."""

    subject: Subject
    workspace: Workspace
    graph: Graph
    options: Options
    choices: Sequence[Choice] = ()
    history: RunHistory = field(default_factory=RunHistory)
    current: Run = field(default_factory=Run)
    """The run in the project's own tree. Its commands include those of every experiment."""
    findings: list[Finding] = field(default_factory=list)
    """Of the audits so far. The fields below are evidence that they leave for the report."""
    flaky: list[Failure] = field(default_factory=list)
    edited_tests: Sequence[str] = ()
    with_old_tests: Mapping[str, ModuleRun] = field(default_factory=dict)
    coverage: Coverage | None = None

    async def run(self, variant: Variant) -> Experiment:
        copy, graph = await self.prepare(variant)
        copy = replace(copy, about=variant.about)
        run = await run_modules(_chosen(variant, graph), graph, copy, self.options, kind="base-test")
        self.current.commands += run.commands
        return Experiment(graph=graph, modules=run.modules)

    async def prepare(self, variant: Variant) -> tuple[Workspace, Graph]:
        """A copy of it, and the modules that it has."""
        copy = await self.copy(variant)
        return copy, await survey(copy)

    async def copy(self, variant: Variant) -> Workspace:
        trees = self.subject.trees
        tree = await trees.graft(variant.tree, variant.overlay)
        copy = await copy_of(trees, tree, self.workspace, without=[*variant.overlay, *variant.lent])
        if origin := trees.repository.origin:
            borrow_from(origin, variant.lent, copy.root)
        return replace(
            copy,
            is_base=variant.is_base,
            only_tests=variant.only_tests,
            only=variant.only,
            is_hurried=variant.is_hurried,
            custom_checks=copy.custom_checks if variant.custom_checks is None else variant.custom_checks,
        )

    async def run_again(
        self, modules: Sequence[Module], *, traced: bool = False, only: Collection[TestId] = ()
    ) -> Mapping[str, ModuleRun]:
        """In the project's own tree."""
        quiet = replace(
            self.workspace,
            about="again",
            coverage=False,
            traced=self.workspace.traced if traced else {},
            only=only,
            is_hurried=bool(only),
        )
        run = await run_modules(modules, self.graph, quiet, self.options, kind="retry")
        self.current.commands += run.commands
        return run.modules


def _chosen(variant: Variant, graph: Graph) -> list[Module]:
    ids = {*variant.modules, *(test.module for test in variant.only)}
    named = [module for module in graph.modules if module.id in ids]
    if not (variant.affected_by or variant.everything):
        return named
    affected = (choice.module for choice in graph.choose(variant.affected_by, everything=variant.everything))
    return [*named, *(module for module in affected if module.role != "lint" and module not in named)]
