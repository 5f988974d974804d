"""Where and how cargo builds, so that it tests this tree's code and leaves the tree as it was."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein.verify._model.contract import Module, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains import lockfiles
from longrein.verify._toolchains.cargo.crates import CargoProject
from longrein.verify._toolchains.cargo.features import flags_to_test

_PLAIN_OUTPUT = {
    "CARGO_TERM_COLOR": "never",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "RUST_TEST_NOCAPTURE": "0",
    "RUST_BACKTRACE": "0",
}


def environment(project: CargoProject, workspace: Workspace) -> dict[str, str]:
    """Cargo trusts timestamps, so in a target folder that two checkouts share, one runs the other's code."""
    if workspace.is_copy:
        target = workspace.scratch / f"target-{_digest(workspace.root / project.root)}"
    elif project.target.resolve().is_relative_to(workspace.root):
        target = project.target
    else:
        name = f"longrein-{_digest(workspace.root / project.root)}"
        # A folder that the project's own settings name is not opened to confined checks.
        allowed = workspace.executor.may_write(project.target)
        target = (project.target if allowed else workspace.state / "environments") / name
    return {**_PLAIN_OUTPUT, "CARGO_TARGET_DIR": str(target), "CARGO_BUILD_BUILD_DIR": str(target)}


def selection(project: CargoProject, chosen: Sequence[Module], workspace: Workspace) -> list[str]:
    """Features depend on which crates are built together, so a rerun names all that the first run did."""
    folders = workspace.notes.setdefault((__name__, project.root), set())
    folders.update(module.path for module in chosen)
    crates = [crate for folder, crate in project.crates.items() if folder in folders]
    flags = [*(f"--package={crate.name}" for crate in crates), *flags_to_test(crates, project, workspace)]
    if workspace.is_copy:
        return flags
    locked = layout.join(project.root, "Cargo.lock") in workspace.files
    return [*flags, *(["--locked"] if locked else []), *([] if workspace.install else ["--offline"])]


def refresh_timestamps(workspace: Workspace) -> None:
    """A file that was moved or restored keeps its old time, and cargo would not compile it again."""
    for path in workspace.changed:
        with contextlib.suppress(OSError):
            status = (workspace.root / path).stat()
            if path.endswith(".rs") and status.st_mtime_ns < status.st_ctime_ns:
                os.utime(workspace.root / path)


@contextlib.contextmanager
def leaving_no_change(project: CargoProject, workspace: Workspace) -> Iterator[None]:
    """A new lockfile or target folder would count as part of the next change."""
    had_target = project.target.exists()
    try:
        with lockfiles.leaving_none(workspace.root / project.root / "Cargo.lock"):
            yield
    finally:
        with contextlib.suppress(OSError):
            if not had_target and project.target.is_relative_to(workspace.root):
                (project.target / ".gitignore").write_text("*\n")


def _digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:12]
