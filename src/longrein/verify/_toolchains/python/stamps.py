"""The record of what an environment of ours was filled for."""

from pathlib import Path


class Stamp:
    def __init__(self, environment: Path) -> None:
        self._environment = environment
        self._file = environment / "longrein-installed.json"

    def exists(self) -> bool:
        return self._file.exists()

    def says(self, wanted: str) -> bool:
        return self._file.read_text() in (wanted, f"{wanted}\n{self._packages()}")

    def write(self, wanted: str) -> None:
        self._file.write_text(wanted)

    def doubt(self) -> None:
        """Before an install. If that fails, the record holds only while every package is as it is now."""
        if "\n" not in (text := self._file.read_text()):
            self._file.write_text(f"{text}\n{self._packages()}")

    def _packages(self) -> str:
        records = self._environment.glob("lib/*/site-packages/*-info")
        return ascii(sorted((record.name, record.lstat().st_mtime_ns) for record in records))
