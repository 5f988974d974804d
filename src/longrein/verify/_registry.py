"""The toolchains."""

from longrein.verify import _unsupported
from longrein.verify._contract import Module, Toolchain, Workspace
from longrein.verify._javascript import JAVASCRIPT
from longrein.verify._python import PYTHON
from longrein.verify._selection import Graph

TOOLCHAINS: tuple[Toolchain, ...] = (PYTHON, JAVASCRIPT)


def toolchain_of(module: Module) -> Toolchain:
    return next(toolchain for toolchain in TOOLCHAINS if toolchain.name == module.toolchain)


def survey(workspace: Workspace) -> Graph:
    modules = [module for toolchain in TOOLCHAINS for module in toolchain.survey(workspace)]
    return Graph([*modules, *_unsupported.survey(workspace)])
