"""The links of a node_modules folder, in another checkout of its project."""

import os
from pathlib import Path


def mend(modules: Path, original: Path, root: Path) -> None:
    """A package that is linked from outside the project is so by a relative path."""
    scopes = [scope for scope in modules.glob("@*") if not scope.is_symlink()]
    for link in [entry for folder in (modules, *scopes) for entry in folder.glob("*")]:
        if link.is_symlink():
            target = Path(os.path.realpath(original / link.relative_to(modules)))
            if not target.is_relative_to(root):
                link.unlink()
                link.symlink_to(target)


def mirror(original: Path, place: Path, project: Path, root: Path) -> None:
    """Link package by package, so that a workspace's links to its members lead into the copy."""
    place.mkdir()
    for entry in original.iterdir():
        target = entry.resolve()
        inside = target.relative_to(project) if target.is_relative_to(project) else None
        if entry.is_symlink() and inside and "node_modules" not in inside.parts:
            (place / entry.name).symlink_to(root / inside)
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            mirror(entry, place / entry.name, project, root)
        elif entry.name not in (".cache", ".vite", ".vite-temp"):
            (place / entry.name).symlink_to(entry)
