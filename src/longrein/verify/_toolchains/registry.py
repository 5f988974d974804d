"""The toolchains. One is loaded only for a tree that has a file of its kind."""

from collections.abc import Sequence
from pkgutil import resolve_name

from longrein._core.concurrency import together
from longrein.verify._model.contract import Toolchain, Workspace
from longrein.verify._project import layout, unsupported
from longrein.verify._project.selection import Graph
from longrein.verify._toolchains.custom import CUSTOM

_JVM = (".java", ".kt", ".groovy", ".scala")
_TOOLCHAINS = {  # Where each is, and the endings of the paths that call for it.
    "python": ("python:PYTHON", (".py", ".pyi", "pyproject.toml", "setup.cfg")),
    "javascript": (
        "javascript:JAVASCRIPT",
        ("js", "jsx", "ts", "tsx", "package.json", "pnpm-workspace.yaml"),
    ),
    "cargo": ("cargo:CARGO", (".rs", "Cargo.toml")),
    "go": ("go:GO", (".go", "go.mod", "go.work")),
    "maven": ("jvm:MAVEN", (*_JVM, "pom.xml")),
    "gradle": ("jvm:GRADLE", (*_JVM, ".gradle", ".gradle.kts")),
}


def toolchain_named(name: str) -> Toolchain:
    return CUSTOM if name == CUSTOM.name else resolve_name(f"{__package__}.{_TOOLCHAINS[name][0]}")


def toolchains_for(paths: Sequence[str]) -> list[Toolchain]:
    names = [name for name, (_, ends) in _TOOLCHAINS.items() if any(path.endswith(ends) for path in paths)]
    return [*map(toolchain_named, names), CUSTOM]


def is_test(path: str) -> bool:
    return layout.in_test_folder(path) or any(t.is_test(path) for t in toolchains_for([path]))


async def survey(workspace: Workspace) -> Graph:
    replaced = [check.path for check in workspace.custom_checks if check.replace]
    surveys = await together(toolchain.survey(workspace) for toolchain in toolchains_for(workspace.files))
    found = [*(module for modules in surveys for module in modules), *unsupported.survey(workspace)]
    kept = [
        m
        for m in found
        if m.toolchain == CUSTOM.name or not any(layout.contains(top, m.path) for top in replaced)
    ]
    return Graph(kept, workspace.files)
