"""What a sparse checkout leaves out of a verification."""

import shlex
from collections.abc import Collection, Iterator, Sequence

from longrein._core.text import listing
from longrein._git.repository import Repository
from longrein.verify._lab.lab import Lab, Variant
from longrein.verify._model.contract import Workspace
from longrein.verify._model.results import Finding
from longrein.verify._project import layout
from longrein.verify._project.readers import with_readers
from longrein.verify._project.selection import Choice, Graph
from longrein.verify._project.survey import is_test

_FOLDERS_NAMED = 20


async def not_checked_out(lab: Lab) -> list[Finding]:
    """Choose again in a whole copy. What is chosen there has to be here, with its tests.

    Unlike the other audits it comes before the run, since it may be the only reason for a verdict.
    """
    subject, choices = lab.subject, lab.choices
    repository, present = subject.trees.repository, set(lab.workspace.files)
    entries = await repository.fields("ls-files", "-z", "-t")
    absent = [entry[2:] for entry in entries if entry.startswith("S ") and entry[2:] not in present]
    if not absent:
        return []
    tree = subject.tree or "HEAD^{tree}"
    if await _lacks_objects(repository, tree):
        cause = "This partial clone lacks code that may depend on the change"
        here = {up for folder in {*map(layout.folder_of, present)} for up in layout.upwards(folder)}
        folders = {_outermost_absent(path, here) for path in _code_like(choices, absent)}
    else:
        cause = "The change affects code or tests that are not checked out"
        whole, graph = await lab.prepare(Variant(tree=tree))
        folders = set(_needed_folders(whole, graph, choices, absent, lab.options.everything))
    if not folders:
        return []
    names = sorted(folders)
    remedy = f"Run `git sparse-checkout add {shlex.join(names[:_FOLDERS_NAMED])}`."
    return [Finding(code="not-checked-out", severity="doubt", message=f"{cause}: {listing(names)}. {remedy}")]


def _needed_folders(
    whole: Workspace, graph: Graph, here: Sequence[Choice], absent: Sequence[str], everything: bool
) -> list[str]:
    choices = with_readers(graph, graph.choose(whole.changed, everything=everything), whole)
    needed, checked = ({choice.module.id for choice in group} for group in (choices, here))
    changed = set(whole.changed)
    return [
        layout.folder_of(path) if owner.id in checked or owner.path == "." else owner.path
        for path in absent
        for owner in graph.owners(path)
        if owner.id in needed and not graph.is_inert(path)
        if owner.id not in checked or path in changed or is_test(path)
    ]


async def _lacks_objects(repository: Repository, tree: str) -> bool:
    """A copy would then download them, one by one."""
    listed = await repository.git("rev-list", "--objects", "--quiet", "--missing=print", tree)
    return b"?" in listed


def _code_like(choices: Sequence[Choice], paths: Sequence[str]) -> Iterator[str]:
    """The files that are in the language of a chosen module."""
    suffixes = tuple({suffix for choice in choices for suffix in choice.module.suffixes})
    return (path for path in paths if path.endswith(suffixes) and not layout.is_vendored(path))


def _outermost_absent(path: str, folders: Collection[str]) -> str:
    around = list(layout.upwards(layout.folder_of(path)))
    return next((folder for folder in reversed(around) if folder not in folders), around[0])
