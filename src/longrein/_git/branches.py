"""A working tree's state as a commit, and a branch's change brought into a working tree."""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from longrein import _process
from longrein._core.concurrency import uninterrupted
from longrein._core.errors import LongreinError
from longrein._core.secrets.redaction import redact
from longrein._core.text import one_line
from longrein._git import programs
from longrein._git.large_files import is_large
from longrein._git.repository import UNTRACKED, GitError, Repository, as_options, program_settings
from longrein._git.snapshots import Snapshots
from longrein._git.staged_files import with_folders
from longrein._git.trees import SUBMODULE, Change, Entry, Trees, is_in_the_way
from longrein._process import environments

_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "longrein"), ("EMAIL", "longrein@localhost"))
}
_NETWORK_TIMEOUT = 600
_ANSWER = '!f() { printf "username=x-access-token\\npassword=%s\\n" "$LONGREIN_GIT_TOKEN"; }; f'


class ConflictError(LongreinError):
    code = "conflict"

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__("The change conflicts with the working tree.")
        self.paths = paths


async def tip(repository: Repository, name: str) -> str | None:
    return await repository.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)


async def large_untracked(repository: Repository) -> list[str]:
    """Files that are slow to store, and would swell .git long after their branch is gone."""
    untracked = await repository.fields("ls-files", "-z", *UNTRACKED)
    return [path for path in untracked if is_large(repository.root / path)]


async def tree_now(
    repository: Repository, *, without: Collection[str] = (), objects: Path | None = None
) -> str:
    """Every file that git does not ignore, written to the repository's objects. Its index is left alone."""
    trees = Trees(repository, objects or repository.objects)
    with Snapshots(trees, look_inside=False, without=without) as snapshots:
        return await snapshots.take()


async def commit(repository: Repository, tree: str, parent: str | None, message: str) -> str:
    """The parent itself, if it has that tree."""
    if parent and await tip(repository, f"{parent}^{{tree}}") == tree:
        return parent
    if not await repository.ask("var", "GIT_AUTHOR_IDENT"):
        repository = replace(repository, env={**repository.env, **_NOBODY})
    words = ("commit-tree", "--no-gpg-sign", tree, *(("-p", parent) if parent else ()))
    return await repository.text(*words, stdin=message.replace("\0", "").encode(errors="replace"))


async def bring_over(
    repository: Repository, old: str, new: str, *, untouched: Collection[str] = ()
) -> tuple[list[Change], str]:
    """Merge what changed between two commits into the working tree: all of it, or on a conflict none.

    `untouched` are files that `old` leaves out, and that the working tree still has as they were then.
    Returns what was written, and the tree that came of it, less the large untracked files.
    """
    trees = Trees(repository, repository.objects)  # Where what is overwritten outlasts a failure.
    theirs = await trees.changes(old, new)
    with Snapshots(trees, look_inside=False, without=await large_untracked(repository)) as snapshots:
        ours = await snapshots.take(also=[*untouched, *(change.path for change in theirs)])
    if untouched:
        now = await trees.entries(ours)
        theirs = await trees.changes(await trees.graft(old, {path: now[path] for path in untouched}), new)
    merged = await _merged(trees, ours, theirs)
    changes = await trees.changes(ours, merged)
    removed = {repository.root / change.path for change in changes if change.new is None}
    if blocked := [c.path for c in changes if c.new and is_in_the_way(repository.root, c.path, removed)]:
        raise ConflictError(blocked)
    await uninterrupted(_write(trees, ours, changes))
    return changes, merged


async def _write(trees: Trees, ours: str, changes: Sequence[Change]) -> None:
    try:
        await trees.restore({change.path: change.new for change in changes}, id_length=len(ours))
    except (GitError, OSError) as error:
        remedy = "Nothing was applied."
        try:
            if isinstance(error, OSError):  # Git is done before any file is touched.
                await trees.restore({change.path: change.old for change in changes}, id_length=len(ours))
        except (GitError, OSError):
            remedy = f"`git restore --source={ours} FILE` brings a file back as you had it."
        raise GitError(f"Cannot write the change: {one_line(str(error), 400)}", remedy) from None


async def _merged(trees: Trees, ours: str, theirs: Sequence[Change]) -> str:
    now, conflicts = await trees.entries(ours), []
    merged: dict[str, Entry | None] = {}
    for change in theirs:
        current = now.get(change.path)
        if current == change.new:
            continue
        if any(entry and entry.mode == SUBMODULE for entry in (change.old, change.new)):
            conflicts.append(change.path)
        elif current == change.old:
            merged[change.path] = change.new
        elif (
            current
            and change.old
            and change.new
            and (both := await merge_file(trees, current, change.old, change.new))
        ):
            merged[change.path] = both
        else:
            conflicts.append(change.path)
    if conflicts := conflicts or _clashes(now, merged):
        raise ConflictError(conflicts)
    return await trees.graft(ours, merged)


def _clashes(now: Mapping[str, Entry], merged: Mapping[str, Entry | None]) -> list[str]:
    """The new files for which one of ours stands where they need a folder, or the other way round."""
    files = now.keys() - merged.keys()
    folders = with_folders(path.rpartition("/")[0] for path in files)
    return [
        path
        for path, entry in merged.items()
        if entry and path not in now and (path in folders or not files.isdisjoint(with_folders([path])))
    ]


async def merge_file(trees: Trees, ours: Entry, base: Entry, theirs: Entry) -> Entry | None:
    if not all(entry.mode.startswith("100") for entry in (ours, base, theirs)):
        return None
    with tempfile.TemporaryDirectory(prefix="longrein-merge-") as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, entry in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(await trees.read(entry))
        try:
            content = await trees.repository.git("merge-file", "--stdout", "--quiet", *map(str, files))
        except GitError:
            return None
    return (await trees.write(content))._replace(mode=ours.mode if theirs.mode == base.mode else theirs.mode)


class Login(NamedTuple):
    url: str
    token: str


async def over_the_network(
    folder: Path, *arguments: str, users_checkout: bool = False, login: Login | None = None
) -> bytes:
    """With `login` or else the user's helpers, and no question that nobody is there to answer.

    Hooks that could be files of the tree run only in the user's checkout: a clone of ours holds agents' work.
    """
    guards = {"core.fsmonitor": "false"}
    if not users_checkout:
        settings = await program_settings(folder, {})
        guards |= programs.hooks_off(settings)
        if login or not settings.get("core.hookspath", "/").startswith(("/", "~")):
            guards["core.hooksPath"] = os.devnull
    env = {**environments.for_checks(), "GIT_TERMINAL_PROMPT": "0"}
    if login:  # The user's helpers would store it. No check that a hook starts gets a variable of this name.
        place = urlsplit(login.url)
        guards["credential.helper"] = ""
        guards[f"credential.{place.scheme}://{place.netloc.rpartition('@')[2]}.helper"] = _ANSWER
        env["LONGREIN_GIT_TOKEN"] = login.token
    argv = ["git", *as_options(guards), *arguments]
    outcome = await _process.run(argv, cwd=folder, env=env, timeout=_NETWORK_TIMEOUT)
    if outcome.exit_code != 0:
        said = one_line(redact(outcome.stderr.decode(errors="replace")), 400) or "it took too long"
        raise GitError(f"git {arguments[0]} failed: {said}", code="remote")
    return outcome.stdout
