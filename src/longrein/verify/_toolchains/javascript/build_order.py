"""The order in which packages are built, and the siblings that a failed build turns out to need."""

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from longrein.verify._model.contract import UnverifiableError
from longrein.verify._toolchains.javascript.packages import NodePackage

_MISSING = re.compile(
    r"""(?:Cannot find (?:module|package)|Could not resolve|Can't resolve"""
    r"""|[Ff]ailed to resolve (?:import|entry for package)):? ["']"""
    r"""(?:[^"'\n]*/node_modules/)?((?:@[^/"'\s]+/)?[^/"'\s]+)"""
)


def missing_names(output: str, among: Collection[str]) -> list[str]:
    return [name for name in dict.fromkeys(_MISSING.findall(output)) if name in among]


def build_stages(packages: Sequence[NodePackage]) -> Iterator[list[NodePackage]]:
    """Groups of packages to build, each needing only those of earlier groups."""
    at = {package.path: package for package in packages}
    paths = {package.name: package.path for package in packages}
    needs = {p.path: {paths[name] for name in p.needs if name in paths} - {p.path} for p in packages}
    if not any(package.has_build for package in packages):
        return
    while True:
        sorter = TopologicalSorter(needs)
        try:
            sorter.prepare()
            break
        except CycleError as error:
            used, user = _weakest_edge([at[path] for path in error.args[1]])
            needs[user.path].remove(used.path)
    while ready := sorted(sorter.get_ready()):
        if stage := [at[path] for path in ready if at[path].has_build]:
            yield stage
        sorter.done(*ready)


def _weakest_edge(cycle: Sequence[NodePackage]) -> tuple[NodePackage, NodePackage]:
    """A cycle is harmless if it runs through a development dependency, or if at most one of it is built."""
    edges = list(pairwise(cycle))
    for used, user in edges:
        if used.name not in user.declared("dependencies"):
            return used, user
    if sum(package.has_build for package in cycle[1:]) > 1:
        names = " -> ".join(package.name for package in reversed(cycle))
        raise UnverifiableError(f"No order of building fits the dependency cycle {names}.", code="manifest")
    return max(edges, key=lambda edge: edge[0].has_build)
