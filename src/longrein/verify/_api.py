"""Verifying a working tree against a base commit."""

import inspect
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from longrein._core.allowances import Allowances
from longrein._core.concurrency import block_on
from longrein._core.errors import UsageError
from longrein._core.values import Event
from longrein._git.repository import Repository, existing_folder, repository_at
from longrein._git.snapshots import Snapshots
from longrein._git.trees import Trees
from longrein.verify._model.options import CHECK_TIMEOUT, TIMEOUT, Options
from longrein.verify._model.results import Finding, Verification
from longrein.verify._model.verdict import with_findings

if TYPE_CHECKING:
    from longrein._git.base import Base

_NO_BASE = "There is no base commit to compare with, so every module is checked."


def check(
    project: str | os.PathLike[str] = ".",
    *,
    base: str | None = None,
    all: bool = False,  # noqa: A002 - named after the flag
    build_only: bool = False,
    install: bool = True,
    allow_test_changes: bool = False,
    coverage: bool = False,
    fail_under: float | None = None,
    gates: bool = True,
    proof: bool = True,
    proof_timeout: float | None = None,
    strict: bool = False,
    confine: Literal["auto", "require", "off"] = "off",
    allow_sockets: Sequence[str] = (),
    allow_writes: Sequence[str] = (),
    timeout: float = TIMEOUT,
    check_timeout: float = CHECK_TIMEOUT,
    jobs: int | None = None,
    on_event: Callable[[Event], object] | None = None,
) -> Verification:
    """Build and test all that differs from the merge base with `base`, by default the default branch.

    The options are those of `longrein verify`. `on_event`, a plain function, gets the events of each check
    and of the proof. A failing test is a result; `UsageError` means that nothing could be started.

    It blocks, also inside a running event loop, as in a notebook. To let the loop go on meanwhile, write
    `await asyncio.to_thread(verify.check, project)`.
    """
    if inspect.iscoroutinefunction(on_event):
        raise UsageError("on_event is async, and would never be awaited.", "Give a plain function.")
    for name, allowed in (("allow_sockets", allow_sockets), ("allow_writes", allow_writes)):
        if isinstance(allowed, str):  # Its characters would be the paths, and `/` is one.
            raise UsageError(f"{name} is not a list.", f"Write [{allowed!r}].")
    options = Options(
        everything=all,
        build_only=build_only,
        install=install,
        allow_test_changes=allow_test_changes,
        coverage=coverage,
        fail_under=fail_under,
        gates=gates,
        proof=proof,
        proof_timeout=proof_timeout,
        strict=strict,
        confine=confine,
        allowances=Allowances(sockets=tuple(allow_sockets), writes=tuple(allow_writes)),
        timeout=timeout,
        check_timeout=check_timeout,
        jobs=jobs,
        on_event=on_event or (lambda event: None),
    )
    return block_on(check_folder(existing_folder(project), base, options))


async def check_folder(
    folder: Path, base: str | None, options: Options, *, reports: Sequence[int] = ()
) -> Verification:
    """`reports` are the descriptors of files that the caller will write the result to."""
    from longrein._git.base import find_base
    from longrein.verify._project.project_file import read_project_file

    repository = await repository_at(folder)
    found = await find_base(repository, base, timeout=options.timeout)
    return await check_against(repository, found, read_project_file(repository.root), options, reports)


async def check_against(
    repository: Repository,
    base: "Base",
    project_file: bytes | None,
    options: Options,
    reports: Sequence[int] = (),
) -> Verification:
    from longrein.verify._engine import verify
    from longrein.verify._model.contract import Subject
    from longrein.verify._run.outputs import own_output

    commit, problem = base
    with tempfile.TemporaryDirectory(prefix="longrein-objects-") as objects:
        trees = Trees(repository, Path(objects))
        with Snapshots(trees, look_inside=False) as snapshots:
            tree = await snapshots.take()
        changes = await trees.changes(commit, tree) if commit else []
        ours = own_output([change.path for change in changes], repository.root, reports)
        changes = [change for change in changes if change.path not in ours]
        base_tree = commit and await repository.ask("rev-parse", f"{commit}^{{tree}}")
        # A submodule with uncommitted edits still has the same entry in both trees.
        dirty = await snapshots.dirty_submodules()
        changed = sorted({*(change.path for change in changes), *dirty})
        options = replace(options, everything=options.everything or not changed or not commit)
        verification = await verify(
            Subject(
                trees=trees,
                tree=tree,
                changes=changes,
                changed=changed,
                base=base_tree,
                project_file=project_file,
            ),
            options,
        )
    if commit:
        return verification
    # A pull request may have deleted the tests that it fails.
    finding = Finding(code="no-base", severity="doubt" if problem else "note", message=problem or _NO_BASE)
    return with_findings(verification, [finding])
