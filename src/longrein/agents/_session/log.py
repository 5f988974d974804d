"""The one log that all adapters write to. Several processes may share it, and it never fails a turn."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from longrein._core.disk.state import prepare
from longrein._core.errors import LongreinError
from longrein._core.text import printable, utc_stamp

_ROTATE_AT = 5 * 1024 * 1024
_SECRET_NAME = r"KEY|TOKEN|SECRET|PASSWORD"
_SHORTEST_SECRET = 8


class Log:
    def __init__(self, state: Path, agent: str) -> None:
        self.file = state / "logs" / "agents.log"
        self._state = state
        self._agent = agent
        self._secrets: list[str] = []

    def hide(self, env: Mapping[str, str]) -> None:
        """Keep the values of this environment's keys out of the log and out of error messages."""
        secret = (value for name, value in env.items() if re.search(_SECRET_NAME, name))
        self._secrets += [value for value in secret if len(value) >= _SHORTEST_SECRET]

    def masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text

    def write(self, *texts: str) -> None:
        stamp = utc_stamp()
        start = f"{stamp} {self._agent}[{os.getpid()}]"
        lines = "".join(f"{start} {printable(self.masked(text))}\n" for text in texts)
        with contextlib.suppress(OSError, LongreinError):
            if not self.file.parent.is_dir():
                (prepare(self._state) / "logs").mkdir(mode=0o700, exist_ok=True)
            with self.file.open("ab") as stream:
                stream.write(lines.encode())
                full = stream.tell() > _ROTATE_AT and os.path.samestat(
                    os.fstat(stream.fileno()), self.file.stat()
                )
            if full:
                self.file.replace(self.file.with_name("agents.log.1"))
