"""A session's history on disk. Each message is added as it happens, so no end of a turn loses one."""

import contextlib
import json
import os
import re
import uuid
from dataclasses import replace
from pathlib import Path

from longrein import ai
from longrein._core.disk.state import prepare, state_folder
from longrein._core.errors import LongreinError
from longrein.agents._model.contract import SessionLostError
from longrein.agents._session.file_version import VERSION, check_version
from longrein.agents._session.host import SessionHost


class Transcript:
    """A file of JSON lines: the version, then messages, and the model whenever that changes."""

    def __init__(self, host: SessionHost, resume: str | None) -> None:
        self.id = resume or str(uuid.uuid4())
        self.model: str | None = None
        self._host = host
        self._messages: list[ai.Message] = []
        self._unsaved: list[object] = [] if resume else [{"version": VERSION}]
        self._whole = 0
        """The size of the file, less a line that was torn when its writer died."""
        try:
            self._file = _file(host.options.state, self.id)
            if resume:
                self._load()
        except (OSError, ValueError, RecursionError, ai.AiError):
            raise SessionLostError(f"Session {resume} cannot be read.") from None

    @property
    def history(self) -> list[ai.Message]:
        """Less the images of prompts that got no answer: one that was rejected would be so for good."""
        following = [*(message.role for message in self._messages[1:]), None]
        return [
            replace(message, parts=[ai.Text(message.text)])
            if message.files and after != "assistant"
            else message
            for message, after in zip(self._messages, following, strict=False)
        ]

    def use(self, model: str) -> None:
        if model != self.model:
            self.model = model
            self._unsaved.append({"model": model})

    def add(self, message: ai.Message) -> None:
        self._messages.append(message)
        self._unsaved.append(message.to_dict())
        data = "".join(f"{json.dumps(line)}\n" for line in self._unsaved).encode()
        try:
            prepare(self._host.options.state)
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            with self._file.open("a+b") as stream:
                stream.seek(self._whole)
                stream.truncate(self._whole + stream.read().rfind(b"\n") + 1)
                stream.write(data)
                stream.flush()
                self._whole = os.fstat(stream.fileno()).st_size
        except (OSError, LongreinError) as error:
            self._host.notice("history-unsaved", f"This session may not resume in full: {error}")
        else:
            self._unsaved.clear()

    def _load(self) -> None:
        check_version(self._file)
        data = self._file.read_bytes()
        self._whole = data.rfind(b"\n") + 1
        for line in data[: self._whole].splitlines():
            match json.loads(line):
                case {"role": _} as message:
                    self._messages.append(ai.Message.from_dict(message))
                case {"model": str(model)}:
                    self.model = model
        if not self._messages:
            raise ValueError("no messages")


def delete(session_id: str) -> None:
    with contextlib.suppress(ValueError, FileNotFoundError, NotADirectoryError):
        check_version(file := _file(state_folder(), session_id))
        file.unlink()


def _file(state: Path, session_id: str) -> Path:
    if not re.fullmatch(r"[\w-]{1,64}", session_id):
        raise ValueError("not a session id")
    return state / "builtin" / f"{session_id}.jsonl"
