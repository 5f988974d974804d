"""The commands that were typed in this project."""

import hashlib
from collections.abc import AsyncIterator, Iterator

from longrein._core.text import shorten
from longrein.memory._model.contract import Definition, Evidence, Item, Page, PageRequest, Skipped, Stored
from longrein.memory._model.dates import timestamp
from longrein.memory._model.privacy import SENSITIVE, is_sensitive, sanitize
from longrein.memory._sources.folders import Folders
from longrein.memory._sources.growth import Entry, follow, place, stamp
from longrein.memory._sources.shell.history import commands_in, history_files
from longrein.memory._sources.shell.trail import Trail

_TEXT_LIMIT = 4000


class Shell:
    definition = Definition(
        id="shell",
        label="Shell history",
        description="The bash, zsh and fish commands that ran in this project or name a path in it.",
        privacy="sensitive",
        modes=("incremental",),  # Shells drop old commands, which a snapshot would withdraw.
        cursor="content-version",
        metadata={},
        transformations={
            "redaction": "Secrets are removed, and commands that name a sensitive file are left out.",
            "normalization": "A command that ran many times is one item. Trivial ones are left out.",
            "truncation": f"A command over {_TEXT_LIMIT:,} characters loses its middle.",
        },
    )

    def read(self, request: PageRequest) -> AsyncIterator[Page]:
        folders, given = Folders(request.project), set[str]()
        stamps = {name: stamp(name) for name in history_files()}
        return follow(request, stamps, lambda name: _entries(name, Trail(folders), request.stored, given))


def _entries(name: str, trail: Trail, stored: Stored, given: set[str]) -> Iterator[Entry]:
    if is_sensitive(name):
        yield Skipped(reference=name, reason=SENSITIVE)
        return
    for command in commands_in(name):
        if isinstance(command, Skipped):
            trail.lose()  # It may have been a `cd`.
            yield command
        elif trail.follow(command) and (text := sanitize(command.text).strip()):
            # Its words are all of a command that a shell keeps when it trims or rewrites the file.
            item_id = hashlib.blake2b(text.encode(), digest_size=10).hexdigest()
            if item_id not in given and not stored.ids(item_id):
                yield Item(
                    id=item_id,
                    kind="command",
                    text=shorten(text, _TEXT_LIMIT),
                    occurred_at=timestamp(command.when),
                    evidence=(Evidence(kind="file", reference=f"{name}:{command.line}"),),
                    cursor=place(name, command.line),
                )
            given.add(item_id)


SOURCE = Shell()
