"""What longrein asks of a test run, and the report that the run appends to, line by line."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

_MESSAGE_LIMIT = 8000


class Order:
    def __init__(self, file: str) -> None:
        order = json.loads(Path(file).read_text())
        self.root = Path(order["root"])
        self.files = [self.root / name for name in order["files"]]
        self.folder = Path(file).parent
        self._packages: list[str] = order["packages"]
        # Opened now and unbuffered: tests patch `open`, fake the file system and call `os._exit`.
        self._report = os.open(self.folder / "report.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._write, self._dumps = os.write, json.dumps

    def record(self, **fields: object) -> None:
        self._write(self._report, self._dumps(fields).encode() + b"\n")

    def result(self, test: str, file: object, outcome: str, message: str = "") -> None:
        self.record(test=test, file=file and str(file), outcome=outcome, message=message[-_MESSAGE_LIMIT:])

    def record_imports(self) -> None:
        for name in self._packages:
            file = getattr(sys.modules.get(name), "__file__", None)
            if file:
                self.record(package=name, loaded_from=os.path.realpath(file))
