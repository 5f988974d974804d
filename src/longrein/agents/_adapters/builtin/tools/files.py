"""The tools that read, edit and write a file. Their docstrings are for the model."""

import contextlib
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from longrein import ai
from longrein._core.text import counted, encoding_of
from longrein.agents._adapters.builtin.tools.gate import OUTPUT_LIMIT, explained, permitted_path
from longrein.agents._session.host import SessionHost

_LARGEST_FILE = 16 * 1024 * 1024
_LONGEST_LINE = 2000
_LINE_END = r"(?:\r\n|(?<!\r)\n)"


class FileTools:
    def __init__(self, host: SessionHost) -> None:
        self._host = host

    async def read(self, path: str, offset: int = 1, limit: int = 2000) -> str:
        """Read a text file: `limit` lines from line number `offset`, each after its number and a tab."""
        file = await permitted_path(self._host, "read", "read", path)
        if offset < 1 or limit < 1:
            raise ai.ToolError("offset and limit start at 1.")
        with explained():
            text = _load(file).text
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
        page: list[str] = []
        room = OUTPUT_LIMIT
        for number, line in enumerate(lines[offset - 1 : offset - 1 + limit], offset):
            cut = " [The line goes on.]" if len(line) > _LONGEST_LINE else ""
            page.append(f"{number}\t{line[:_LONGEST_LINE]}{cut}")
            if (room := room - len(page[-1]) - 1) <= 0:
                break
        if not page or offset + len(page) <= len(lines):
            more = f" Read on from offset {offset + len(page)}." if page else ""
            page.append(f"[The file has {counted(len(lines), 'line')}.{more}]")
        return "\n".join(page)

    async def edit(self, path: str, old_text: str, new_text: str) -> str:
        """Replace `old_text`, which must be in the file exactly once, white space and all."""
        file = await permitted_path(self._host, "edit", "edit", path, new_text)
        with explained():
            content = _load(file)
            self._save(file, content.encode(_replaced(content.text, old_text, new_text)))
        return f"Edited {path}."

    async def write(self, path: str, content: str) -> str:
        """Create a file and its folders, or replace all of a file, in UTF-8."""
        file = await permitted_path(self._host, "edit", "write", path, content)
        with explained():
            self._save(file, content.encode())
        return f"Wrote {path}."

    def _save(self, file: Path, data: bytes) -> None:
        """By renaming: a full disk leaves the old content, and a hard link's other names keep it."""
        before = _regular(file) if os.path.lexists(file) else None
        if before and not os.access(file, os.W_OK):
            raise ai.ToolError(f"{file} is read-only.")
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f".longrein-{os.urandom(6).hex()}")
        try:
            with partial.open("xb") as stream:
                if before:
                    with contextlib.suppress(OSError):
                        os.fchown(stream.fileno(), before.st_uid, before.st_gid)
                    os.fchmod(stream.fileno(), before.st_mode & 0o777)
                stream.write(data)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
        self._host.changed(file)


@dataclass(frozen=True)
class _Content:
    text: str
    mark: bytes
    encoding: str

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise ai.ToolError(
                f"The file is in {self.encoding}, which has no {text[error.start]!a}."
            ) from None


def _regular(file: Path) -> os.stat_result:
    """A pipe or a device might never end."""
    if not stat.S_ISREG((found := file.lstat()).st_mode):
        raise ai.ToolError(f"{file} is not a regular file.")
    return found


def _load(file: Path) -> _Content:
    """In such a way that encoding the text gives the same bytes again."""
    if _regular(file).st_size > _LARGEST_FILE:
        raise ai.ToolError(f"{file} is over {_LARGEST_FILE >> 20} MB. Use a command on it.")
    data = file.read_bytes()
    encoding = encoding_of(data) if data else "utf-8"
    mark = mark if data.startswith(mark := "\ufeff".encode(encoding, "ignore")) else b""
    text = data[len(mark) :].decode(encoding, "surrogateescape")
    if "\0" in text[:8000]:
        raise ai.ToolError(f"{file} is not text.")
    return _Content(text, mark, encoding)


def _replaced(text: str, old: str, new: str) -> str:
    """Either line end matches the other, and the new lines end as those around them do."""
    if not old:
        raise ai.ToolError("old_text is empty. To create a file, use write.")
    pattern = re.compile(_LINE_END.join(map(re.escape, re.split(_LINE_END, old))))
    if not (found := pattern.search(text)):
        raise ai.ToolError("old_text is not in the file. Read the file, and copy the text exactly.")
    if pattern.search(text, found.start() + 1):
        raise ai.ToolError("old_text is in the file more than once. Add some of the lines around it.")
    nearest = text.find("\n", found.start())
    nearest = text.rfind("\n") if nearest < 0 else nearest
    line_end = "\r\n" if nearest > 0 and text[nearest - 1] == "\r" else "\n"
    return text[: found.start()] + line_end.join(re.split(_LINE_END, new)) + text[found.end() :]
