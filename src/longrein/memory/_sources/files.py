"""The names of the project's files, and nothing of what is in them."""

import hashlib
import os
import re
from collections.abc import AsyncIterator

from longrein.memory._model.contract import Definition, Evidence, Item, Page, PageRequest, Skipped
from longrein.memory._model.privacy import SENSITIVE, is_sensitive, sanitize

_GENERATED = re.compile(r"(?:^|/)(?:node_modules|\.next)/|^(?:dist|build|coverage)/")


def is_generated(path: str) -> bool:
    return _GENERATED.search(path) is not None


class Files:
    definition = Definition(
        id="files",
        label="Files",
        description="The names of the files that git does not ignore.",
        privacy="project",
        modes=("snapshot", "incremental"),
        cursor="content-version",
        metadata={},
        transformations={"redaction": "Sensitive paths are left out, and secrets in names removed."},
    )

    async def read(self, request: PageRequest) -> AsyncIterator[Page]:
        paths = await request.files()
        version = hashlib.sha256(os.fsencode("\0".join(paths))).hexdigest()
        if version == request.cursor:
            return
        sensitive = set(filter(is_sensitive, paths))
        names = {sanitize(path) for path in paths if path not in sensitive and not is_generated(path)}
        stored = set(request.stored.ids())
        new = [item for name in sorted(names - stored) if not request.stored.holds(item := _item(name))]
        for start in range(0, len(new), request.limit):
            yield Page(items=new[start : start + request.limit], cursor="unfinished")
        skipped = [Skipped(reference=path, reason=SENSITIVE) for path in sorted(sensitive)]
        yield Page(skipped=skipped, withdrawn=sorted(stored - names), cursor=version)


def _item(path: str) -> Item:
    evidence = (Evidence(kind="file", reference=path),)
    return Item(id=path, kind="file", text=path, files=(path,), evidence=evidence, cursor=path)


SOURCE = Files()
