"""A script, on the standard library alone: reads a search from stdin, and prints the lines that match."""

import itertools
import json
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

_LARGEST_FILE = 16 * 1024 * 1024
_SHOWN = 300


def _text(file: Path) -> str:
    try:
        data = file.read_bytes() if file.is_file() and file.stat().st_size <= _LARGEST_FILE else b""
    except OSError:
        return ""
    text = data.decode(json.detect_encoding(data), "replace")
    return "" if "\0" in text[:8000] else text


def _matches(pattern: re.Pattern[str], files: Mapping[str, str]) -> Iterator[str]:
    for name, path in files.items():
        if text := _text(Path(path)):
            for number, line in enumerate(text.replace("\r\n", "\n").removesuffix("\n").split("\n"), 1):
                if found := pattern.search(line):
                    start = max(found.start() - _SHOWN // 2, 0) if len(line) > _SHOWN else 0
                    yield f"{name}:{number}:{line[start : start + _SHOWN]}"


if __name__ == "__main__":
    job = json.load(sys.stdin)
    try:
        compiled = re.compile(job["pattern"], re.IGNORECASE if job["ignore_case"] else 0)
    except re.error as error:
        sys.exit(f"the pattern is no regular expression: {error}.")
    json.dump([*itertools.islice(_matches(compiled, job["files"]), job["most"])], sys.stdout)
