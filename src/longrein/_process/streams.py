"""Two things to do with a pipe's bytes: cut them into records, or keep a bounded excerpt."""

from collections.abc import Callable


class Lines:
    """Calls back once for each line, however long, in time linear in its length."""

    def __init__(self, on_line: Callable[[bytes], None]) -> None:
        self._on_line = on_line
        self._parts: list[bytes] = []

    def feed(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._parts.append(end)
            self.flush()
        if rest:
            self._parts.append(rest)

    def flush(self) -> None:
        line = b"".join(self._parts)
        self._parts.clear()
        if line:
            self._on_line(line)


class Excerpt:
    """The start and the end of a stream in at most `limit` bytes; all of it with no limit."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def feed(self, data: bytes) -> None:
        self._kept += data
        if self._limit is not None and (excess := len(self._kept) - self._limit) > 0:
            head = self._limit // 4
            del self._kept[head : head + excess]
            self._dropped += excess

    def __bytes__(self) -> bytes:
        if self._limit is None or not self._dropped:
            return bytes(self._kept)
        head = self._limit // 4
        return b"%s\n[... %d bytes left out ...]\n%s" % (self._kept[:head], self._dropped, self._kept[head:])

    def __str__(self) -> str:
        return bytes(self).decode(errors="replace")
