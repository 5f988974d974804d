"""The toolchains."""

from longrein._core.concurrency import together
from longrein.verify import _layout, _unsupported
from longrein.verify._cargo import CARGO
from longrein.verify._contract import Toolchain, Workspace
from longrein.verify._custom import CUSTOM
from longrein.verify._go import GO
from longrein.verify._javascript import JAVASCRIPT
from longrein.verify._jvm import GRADLE, MAVEN
from longrein.verify._python import PYTHON
from longrein.verify._selection import Graph

TOOLCHAINS: tuple[Toolchain, ...] = (
    PYTHON,
    JAVASCRIPT,
    CARGO,
    GO,
    MAVEN,
    GRADLE,
    CUSTOM,
)


def toolchain_named(name: str) -> Toolchain:
    return next(toolchain for toolchain in TOOLCHAINS if toolchain.name == name)


async def survey(workspace: Workspace) -> Graph:
    replaced = [check.path for check in workspace.custom_checks if check.replace]
    found = [
        module for modules in await together(t.survey(workspace) for t in TOOLCHAINS) for module in modules
    ]
    found += _unsupported.survey(workspace, known={toolchain.name for toolchain in TOOLCHAINS})
    kept = [
        m
        for m in found
        if m.toolchain == CUSTOM.name or not any(_layout.contains(top, m.path) for top in replaced)
    ]
    return Graph(kept, workspace.files)
