"""What longrein asks of a test run, and the report that the run appends to, line by line."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import importlib.util
import json
import os
import sys
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

_MESSAGE_LIMIT = 8000


class Order:
    def __init__(self, file: str) -> None:
        order = json.loads(Path(file).read_text())
        self.root = Path(order["root"])
        self.files = [self.root / name for name in order["files"]]
        self.names = {name: rank for rank, name in enumerate(order["names"])}
        self.is_trial: bool = order["trial"]
        self.is_hurried: bool = order["trial"] or order["hurried"]
        self.stops_early: bool = order["stops_early"]
        self.test = ""
        self.folder = Path(file).parent
        self._packages: list[str] = order["packages"]
        self._changed: list[str] = order["changed"]
        # Opened now and unbuffered: tests patch `open`, fake the file system and call `os._exit`.
        self._report = os.open(self.folder / "report.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._write, self._dumps = os.write, json.dumps
        self._measured = [str(self.root / name) for name in order["measure"] if (self.root / name).is_file()]
        self._coverage: Any = None

    def enter(self, test: str) -> None:
        """Whose doing the code is that runs from now on. Empty for what serves many tests."""
        self.test = test
        if tracer := getattr(builtins, "__longrein__", None):
            tracer.enter(test)

    def keep_bytecode_in_the_copy(self) -> None:
        """For the next trial. The environment is the user's, and stays as it is."""
        write, top = SourceFileLoader.set_data, os.path.realpath(self.root) + os.sep

        def set_data(loader: Any, path: str, data: bytes, **options: Any) -> None:
            if os.path.realpath(path).startswith(top):
                write(loader, path, data, **options)

        SourceFileLoader.set_data = set_data  # type: ignore[assignment]
        sys.dont_write_bytecode = False

    def start_coverage(self) -> bool:
        """False if none is wanted, or if the project's environment has no coverage.py."""
        if not self._measured or not importlib.util.find_spec("coverage"):
            return False
        measurer = importlib.import_module("coverage").Coverage
        self._coverage = measurer(data_file=None, branch=True, config_file=False, include=self._measured)
        self._coverage.start()
        return True

    def write_coverage(self) -> None:
        if self._coverage:
            self._coverage.stop()
            with warnings.catch_warnings(), contextlib.suppress(Exception):  # No report means no data.
                warnings.simplefilter("ignore")
                self._coverage.lcov_report(self._measured, outfile=str(self.folder / f"{os.getpid()}.lcov"))

    def record(self, **fields: object) -> None:
        self._write(self._report, self._dumps(fields).encode() + b"\n")

    def result(self, test: str, file: object, outcome: str, message: str = "") -> None:
        if len(message) > 2 * _MESSAGE_LIMIT:
            message = f"{message[:_MESSAGE_LIMIT]}\n[...]\n{message[-_MESSAGE_LIMIT:]}"
        self.record(test=test, file=file and str(file), outcome=outcome, message=message)

    def finish(self, *, complete: bool = True) -> None:
        self.write_coverage()
        self.record_imports()
        self.record(finished=complete)

    def record_imports(self) -> None:
        for name in self._packages:
            file = getattr(sys.modules.get(name), "__file__", None)
            if file:
                self.record(package=name, loaded_from=os.path.realpath(file))
        # A module outside any package may share its name with a library, so its whole path must match.
        stems = {Path(path).stem for path in self._changed}
        for name in [name for name in list(sys.modules) if str(name).rpartition(".")[2] in stems]:
            file = os.path.realpath(str(getattr(sys.modules.get(name), "__file__", "")))
            tops = (file[: -len(path)] for path in self._changed if file.endswith(f"/{path}"))
            if any(Path(top, ".git").exists() for top in tops):
                self.record(package=name, loaded_from=file)
