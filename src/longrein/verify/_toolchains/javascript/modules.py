"""The modules of a JavaScript repository."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile

from longrein._core.values import reason_for
from longrein.verify._model.contract import Module, UnverifiableError, Workspace
from longrein.verify._project import layout, shell
from longrein.verify._project.named_scripts import CommandFiles
from longrein.verify._toolchains.javascript import scripts
from longrein.verify._toolchains.javascript.facts import SUFFIXES
from longrein.verify._toolchains.javascript.imports import with_references
from longrein.verify._toolchains.javascript.packages import NodePackage, NodeProject, read_project
from longrein.verify._toolchains.registry import sources_of_others

NAME = "javascript"
_FOUND_BY_NODE = ("*[._-]test.*js", "test/*js", "*/test/*js")
_SHARED = ("package.json", "pnpm-workspace.yaml", ".npmrc")


def find_modules(workspace: Workspace) -> list[Module]:
    files = {*workspace.files, *workspace.changed}
    modules: list[Module] = []
    members: set[str] = set()
    projects: list[NodeProject] = []
    broken: list[str] = []
    folders = layout.folders_with(workspace.files, ["package.json", "pnpm-workspace.yaml"])
    for folder in sorted(folders, key=lambda folder: (folder != ".", folder)):
        # Members of a workspace cannot be checked one by one: their siblings would go untested.
        if folder in members or any(layout.contains(top, folder) for top in broken):
            continue
        try:
            project = read_project(folder, workspace)
        except UnverifiableError as error:
            modules.append(workspace.unchecked(NAME, folder, reason_for(error), suffixes=SUFFIXES))
            broken.append(folder)
            continue
        members.update(project.at)
        projects.append(project)
        if project.members:
            modules += _of_workspace(project, workspace, files)
        elif project.top.scripts.keys() & {"build", "test"}:  # Otherwise it only lists tools, such as husky.
            module = _module(project.top, files, workspace)
            modules.append(replace(module, implied=not (project.top.has_build or project.top.has_tests)))
    sources = (path for path in workspace.files if path.endswith(SUFFIXES))
    return with_references(modules, projects, str(workspace.root), sources)


def _of_workspace(project: NodeProject, workspace: Workspace, files: set[str]) -> Iterator[Module]:
    top, shared = project.top, _shared_files(project, workspace)
    for member in project.members:
        yield replace(_module(member, files, workspace), root=top.path, shared_files=shared)
    independent = {member.name for member in project.members if top.name not in member.needs}
    module = _module(top, files, workspace)
    if top.has_tests:
        # What it has the members run may be nothing at all, so its exit code must not vouch for them.
        own = [words for words in top.test_commands if not scripts.fans_out(words)]
        calls = own != top.test_commands or any(scripts.calls_to_members(top.scripts, "test"))
        vouches = not calls or any(map(scripts.runner_of, own))
        yield replace(module, needs=module.needs | independent, role="code" if vouches else "lint")
    elif any(top.name in member.needs for member in project.members):
        yield replace(module, exact=True)


def _module(package: NodePackage, files: set[str], workspace: Workspace) -> Module:
    reached = scripts.reached(package.scripts, package.test_script).values()
    commands = (words for script in reached for words in shell.commands(script))
    named = CommandFiles(commands, package.path, files, workspace)
    from_runner = [*dropwhile(lambda words: not scripts.runner_of(words), package.test_commands)]
    return Module(
        toolchain=NAME,
        path=package.path,
        name=package.name,
        needs=frozenset(package.needs),
        suffixes=SUFFIXES,
        test_inputs=named.possible_tests(),
        command_words=named.words(),
        shell_scripts=frozenset(named.shell_scripts),
        runs_alone=_test_patterns(package),
        goes_on_after_tests=not scripts.does_nothing(from_runner[1:]),
    )


def _test_patterns(package: NodePackage) -> tuple[str, ...]:
    """A runner that is given a file runs it, even one that its script leaves out."""
    match [(runner, words) for words in package.test_commands if (runner := scripts.runner_of(words))]:
        case [("mocha", _)]:  # Our reporter only chooses among what it loaded.
            return ("*",)
        case [("node" | "jest" | "vitest" as runner, words)]:
            named = [word for word in shell.operands(words)[1:] if word != "run"]
            places = (layout.join(package.path, re.sub(r"\*\*/|\{.*?\}", "*", word)) for word in named)
            return tuple(f"{place}*" for place in places) or (_FOUND_BY_NODE if runner == "node" else ("*",))
    return ()


def _shared_files(project: NodeProject, workspace: Workspace) -> tuple[str, ...]:
    """Any member may read a file that lies outside them all, even one that another toolchain owns."""
    top = project.top.path
    members = project.at.keys() - {top}
    above = {folder for member in members for folder in layout.upwards(member)}
    patterns, foreign = set(_SHARED), sources_of_others(NAME)
    for path in workspace.changed:
        folders = list(layout.upwards(path))
        if layout.contains(top, path) and members.isdisjoint(folders) and not path.endswith(foreign):
            outermost = next((folder for folder in reversed(folders) if folder not in above), path)
            pattern = glob.escape(layout.relative(outermost, top))
            patterns.add(pattern if outermost == path else f"{pattern}/*")
    return tuple(sorted(patterns))
