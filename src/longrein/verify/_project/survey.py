"""The toolchains that a tree calls for, and the modules that they find in it."""

from collections.abc import Iterator, Sequence

from longrein._core.concurrency import together
from longrein._core.values import Reason
from longrein.verify._model.contract import Module, Toolchain, Workspace
from longrein.verify._project import layout
from longrein.verify._project.selection import Graph
from longrein.verify._toolchains.custom import CUSTOM
from longrein.verify._toolchains.registry import each_language, facts_of, known
from longrein.verify._toolchains.unsupported import BUILD_TOOLS


def toolchain_named(name: str) -> Toolchain:
    return load() if (load := facts_of(name).load) else CUSTOM


def toolchains_for(paths: Sequence[str]) -> list[Toolchain]:
    wanted = (facts for facts in each_language() if any(path.endswith(facts.signs) for path in paths))
    return [*(facts.load() for facts in wanted if facts.load), CUSTOM]


def is_test(path: str) -> bool:
    return layout.in_test_folder(path) or any(t.is_test(path) for t in toolchains_for([path]))


def is_test_data(path: str) -> bool:
    """A snapshot, a golden file or a sample. Code among fixtures may be the project's own."""
    is_sample = layout.is_fixture(path) and "{{" not in path and not path.endswith(known().sources)
    return is_sample or layout.named(path, known().snapshots) or "testdata" in path.split("/")[:-1]


async def survey(workspace: Workspace) -> Graph:
    replaced = [check.path for check in workspace.custom_checks if check.replace]
    surveys = await together(toolchain.survey(workspace) for toolchain in toolchains_for(workspace.files))
    found = [*(module for modules in surveys for module in modules), *_unsupported(workspace)]
    kept = [
        m
        for m in found
        if m.toolchain == CUSTOM.name or not any(layout.contains(top, m.path) for top in replaced)
    ]
    return Graph(_with_last_resorts(kept), workspace.files)


def _with_last_resorts(modules: Sequence[Module]) -> list[Module]:
    """One takes the place of what cannot be checked, if that has no tests or is the tool that it starts."""
    kept = [module for module in modules if not module.is_last_resort]
    for resort in (module for module in modules if module.is_last_resort):
        near = [
            m for m in kept if layout.contains(resort.path, m.path) or layout.contains(m.path, resort.path)
        ]
        unsupported = [
            m for m in near if m.problem and m.problem.code == "unsupported" and m.path == resort.path
        ]
        replaced = [m for m in unsupported if m.implied or m.toolchain in resort.command_words]
        if all(m in replaced or m.implied or m.role == "lint" for m in near):
            kept = [*(module for module in kept if module not in replaced), resort]
    return kept


def _unsupported(workspace: Workspace) -> Iterator[Module]:
    for tool, manifests, suffixes in BUILD_TOOLS:
        sources = [path for path in workspace.files if path.endswith(suffixes)]
        for folder in layout.folders_with(workspace.files, manifests) if sources else ():
            if any(layout.contains(folder, path) for path in sources):
                message = f"longrein cannot check the {tool} project in {folder}."
                problem = Reason(code="unsupported", message=message)
                yield workspace.unchecked(tool, folder, problem, suffixes=suffixes)
