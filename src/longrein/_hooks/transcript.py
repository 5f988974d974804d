"""The two things about a turn that only the agent's transcript tells."""

import contextlib
import json
import re
from pathlib import Path

from longrein._core.disk.stamps import stamp_of

_CALL = rb'"(?:tool_use|toolCalls|functionCall|function_call|custom_tool_call)"'
_INTERRUPTED = b'"text":"[Request interrupted by user'


class TranscriptTail:
    """From now on."""

    def __init__(self, file: Path | None, turn_key: str) -> None:
        self._file = file
        self._turn_key = turn_key
        self._position = stamp[1] if file and (stamp := stamp_of(file)) else 0
        self._has_grown = self._has_calls = self._has_interrupt = False

    @property
    def shows_no_call(self) -> bool:
        self._read()
        return self._has_grown and not self._has_calls

    @property
    def shows_interrupt(self) -> bool:
        """Claude Code runs no hook then."""
        self._read()
        return self._has_interrupt

    def _read(self) -> None:
        if not (self._file and self._file.is_file()):
            return
        with contextlib.suppress(OSError), self._file.open("rb") as stream:
            stream.seek(self._position)
            for line in stream:
                self._has_grown = True
                self._has_calls = self._has_calls or bool(re.search(_CALL, line))
                if line.endswith(b"\n"):
                    self._position += len(line)
                    self._has_interrupt |= _INTERRUPTED in line and self._is_of_this_turn(line)

    def _is_of_this_turn(self, line: bytes) -> bool:
        with contextlib.suppress(ValueError):
            match json.loads(line):
                case {"type": "user", "isSidechain": False, "promptId": key}:
                    return bool(key == self._turn_key)
        return False
