"""The projects in which the hooks act. Every hook reads this, so it loads next to nothing."""

import contextlib
import json
import os
from pathlib import Path


def folder_in(state: Path) -> Path:
    return state / "hooks"


class Consent:
    def __init__(self, state: Path) -> None:
        """Raises `ValueError` if its file is damaged."""
        self.file = folder_in(state) / "projects.json"
        try:
            stored = json.loads(self.file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            stored = {"projects": [], "everywhere": False, "made": {}}
        match stored:
            case {"projects": list(projects), "everywhere": bool(everywhere), "made": dict(made)}:
                self.projects: list[str] = projects
                self.everywhere = everywhere
                self.made: dict[str, list[list[str]]] = made
                """For each settings file, the paths of the tables and lists that `install` added to it."""
            case _:
                raise ValueError(f"{self.file} is damaged.")

    def __bytes__(self) -> bytes:
        stored = {"projects": self.projects, "everywhere": self.everywhere, "made": self.made}
        return json.dumps(stored, indent=2).encode() + b"\n"

    def project_at(self, folder: str) -> Path | None:
        """The checkout that holds this folder, if the hooks may act in it. A submodule is a part of one."""
        start, checkouts = Path(os.path.realpath(folder)), []
        for parent in (start, *start.parents):
            if os.path.exists(parent / ".git"):  # noqa: PTH110 - pathlib's raises on a name that is too long
                checkouts.append(parent)
                if (parent / ".git").is_dir():
                    break
        return next(filter(self.lists, checkouts), checkouts[0] if checkouts and self.everywhere else None)

    def lists(self, checkout: Path) -> bool:
        return str(checkout) in self.projects or str(main_checkout(checkout)) in self.projects


def checkout_at(path: Path) -> Path | None:
    return next((parent for parent in path.parents if (parent / ".git").exists()), None)


def worktrees_of(checkout: Path) -> set[Path]:
    found = set()
    for pointer in main_checkout(checkout).glob(".git/worktrees/*/gitdir"):
        with contextlib.suppress(OSError, ValueError):
            found.add(_named_in(pointer).parent)
    return found


def main_checkout(checkout: Path) -> Path:
    """That of which it is a worktree, or else itself. Any folder can claim to be one, so both must agree."""
    with contextlib.suppress(OSError, ValueError):
        entry = _named_in(checkout / ".git")
        if _named_in(entry / "gitdir") == checkout / ".git" and entry.parents[1].name == ".git":
            return entry.parents[2]
    return checkout


def _named_in(file: Path) -> Path:
    return (file.parent / os.fsdecode(file.read_bytes().removeprefix(b"gitdir:").strip())).resolve()
