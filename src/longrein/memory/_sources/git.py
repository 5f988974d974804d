"""Commits: their messages and the names of their files. No diff is read."""

import hashlib
import os
import re
from collections.abc import AsyncIterator, Iterator, Sequence

from longrein._git.repository import Repository, open_repository
from longrein.memory._model.contract import Definition, Evidence, Item, Page, PageRequest, Skipped
from longrein.memory._model.dates import timestamp
from longrein.memory._model.privacy import SENSITIVE, is_sensitive, sanitize

_MESSAGE_LIMIT = 20_000
_FILES_KEPT = 500
# A task's branch is a proposal. Its commits become history once one of the user's branches has them.
_BRANCHES = ("--exclude=longrein/*", "--branches")


class History:
    definition = Definition(
        id="git",
        label="Git history",
        description="The commits of the local branches, except those of longrein's tasks.",
        privacy="project",
        modes=("snapshot", "incremental"),
        cursor="timestamp",
        metadata={"author": "The author's name."},
        transformations={
            "redaction": "Secrets are removed, and sensitive paths left out.",
            "truncation": f"A message keeps {_MESSAGE_LIMIT:,} characters, and a commit {_FILES_KEPT} files.",
        },
    )

    async def read(self, request: PageRequest) -> AsyncIterator[Page]:
        if (repository := open_repository(request.project)) is None:
            reason = "it is not a git repository, so it has no history, docs or file list"
            yield Page(skipped=[Skipped(reference=str(request.project), reason=reason)])
            return
        tips = await _tips(repository)
        version = _version(repository, tips)
        if version == request.cursor:
            return
        # The whole list, since a rewrite or a deepened clone can change any part of it.
        listed = (await repository.text("rev-list", "--timestamp", "--stdin", stdin=b"\n".join(tips))).split()
        committed = dict(zip(listed[1::2], listed[::2], strict=True))
        stored = set(request.stored.ids())
        if gone := stored - committed.keys():
            yield Page(withdrawn=sorted(gone), cursor="unfinished")
        new = sorted(f"{committed[commit]:0>12} {commit}" for commit in committed.keys() - stored)
        for start in range(0, len(new), request.limit):
            entries = await _describe(repository, new[start : start + request.limit])
            yield Page(
                items=[entry for entry in entries if isinstance(entry, Item)],
                skipped=[entry for entry in entries if isinstance(entry, Skipped)],
                cursor="unfinished",
            )
        yield Page(cursor=version)


async def _tips(repository: Repository) -> list[bytes]:
    """Of every branch and every detached checkout, so that switching between them withdraws nothing."""
    checkouts = await repository.git("worktree", "list", "--porcelain")
    detached = re.findall(r"(?m)^HEAD ([0-9a-f]+)\ndetached$", os.fsdecode(checkouts))
    tips = await repository.git("rev-list", "--no-walk", "--ignore-missing", *_BRANCHES, *detached, "--")
    return sorted(tips.split())


def _version(repository: Repository, tips: Sequence[bytes]) -> str:
    shallow = repository.objects.parent / "shallow"
    return hashlib.sha256(b"".join(tips) + (shallow.read_bytes() if shallow.exists() else b"")).hexdigest()


async def _describe(repository: Repository, cursors: Sequence[str]) -> list[Item | Skipped]:
    by_commit = {cursor.split()[1]: cursor for cursor in cursors}
    output = await repository.git(
        *("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--name-only", "--no-renames"),
        *("--encoding=UTF-8", "--format=%x00%H %at %aN%n%B"),
        stdin="".join(f"{commit}\n" for commit in by_commit).encode(),
    )
    # No path and no heading is empty, so two NULs in a row end a commit.
    records = (record.split(b"\0") for record in output.strip(b"\0").split(b"\0\0"))
    return [entry for head, *paths in records for entry in _entries(head, paths, by_commit)]


def _entries(head: bytes, listed: Sequence[bytes], cursors: dict[str, str]) -> Iterator[Item | Skipped]:
    heading, _, message = head.decode(errors="replace").partition("\n")
    commit, seconds, author = heading.split(" ", 2)
    files = []
    for path in filter(None, (os.fsdecode(path).removeprefix("\n") for path in listed)):
        if is_sensitive(path):
            yield Skipped(reference=f"{commit[:10]}:{path}", reason=SENSITIVE)
        else:
            files.append(path)
    message = sanitize(message).strip()[:_MESSAGE_LIMIT] or "(no message)"
    yield Item(
        id=commit,
        kind="commit",
        title=message.partition("\n")[0][:200],
        text=message,
        occurred_at=timestamp(seconds),
        files=[sanitize(path) for path in files[:_FILES_KEPT]],
        evidence=(Evidence(kind="commit", reference=commit),),
        metadata={"author": sanitize(author)},
        cursor=cursors[commit],
    )


SOURCE = History()
