"""The tools that list and search files. Their docstrings are for the model."""

import asyncio
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import bracex

from longrein import _process, ai
from longrein._core.concurrency import call
from longrein._core.text import one_line
from longrein._git.repository import UNTRACKED, borrow_repository, find_repository
from longrein.agents._access.paths import resolve, shown
from longrein.agents._access.policy import Action, decide
from longrein.agents._adapters.builtin.tools.gate import OUTPUT_LIMIT, explained, permitted_path
from longrein.agents._session.host import SessionHost

_TIMEOUT = 20.0
_MOST_RESULTS = 300
_MATCHER = Path(__file__).with_name("matcher.py")


class SearchTools:
    def __init__(self, host: SessionHost) -> None:
        self._host = host
        self._options = host.options

    async def ls(self, path: str = ".") -> str:
        """List a folder's files and subfolders, less what git ignores."""
        top = await permitted_path(self._host, "read", "ls", path)
        async with _bounded():
            below = (shown(file, top).partition("/") for file in await _unignored(top))
            return _page(sorted({name + slash for name, slash, _ in below}))

    async def glob(self, pattern: str, path: str = ".") -> str:
        """Find the files below `path` that match a pattern such as `*.py` or `src/**/*.{ts,tsx}`."""
        top = await permitted_path(self._host, "read", "glob", path)
        async with _bounded():
            return _page([*await self._readable("glob", top, pattern)])

    async def grep(self, pattern: str, path: str = ".", glob: str = "*", ignore_case: bool = False) -> str:
        """Find lines that match a Python regular expression, in a file or in a folder's unignored files."""
        top = await permitted_path(self._host, "read", "grep", path)
        async with _bounded():
            files = await self._readable("grep", top, glob)
            job = {"pattern": pattern, "ignore_case": ignore_case, "files": files, "most": _MOST_RESULTS + 1}
            # Only a process can be stopped in the middle of an expression that takes for ever.
            outcome = await _process.run(
                [sys.executable, "-I", "-S", str(_MATCHER)],
                cwd=Path("/"),
                env={name: value for name, value in os.environ.items() if name.endswith("LIBRARY_PATH")},
                stdin=json.dumps(job).encode(),
            )
        if outcome.exit_code != 0:
            raise ai.ToolError(f"The search failed: {one_line(outcome.output)}")
        return _page(json.loads(outcome.stdout))

    async def _readable(self, tool: str, top: Path, pattern: str) -> dict[str, str]:
        """Names and real paths. A link that leaves `top` counts only if it could be read unasked."""
        options, patterns = self._options, _alternatives(pattern)

        def sift(files: Sequence[Path]) -> dict[str, str]:
            kept = {}
            for file in files:
                names = (shown(file, top), file.name, str(file))
                if any(fnmatchcase(name, each) for name in names for each in patterns):
                    real = resolve(file, top)
                    action = Action(kind="read", tool=tool, paths=(real,))
                    if real.is_relative_to(top) or decide(action, options, rules=()) == "allow":
                        kept[shown(file, options.folder)] = str(real)
            return kept

        return await call(sift, await _unignored(top))


@contextlib.asynccontextmanager
async def _bounded() -> AsyncIterator[None]:
    with explained():
        try:
            async with asyncio.timeout(_TIMEOUT):
                yield
        except TimeoutError:
            raise ai.ToolError(f"That took over {_TIMEOUT:g} s. Narrow the path or the pattern.") from None


async def _unignored(top: Path) -> list[Path]:
    if not top.is_dir():
        top.stat()
        return [top]
    with tempfile.TemporaryDirectory(prefix="longrein-") as scratch:
        repository = await find_repository(top) or await borrow_repository(top, Path(scratch))
        names = await repository.fields("ls-files", "-z", "--cached", *UNTRACKED, "--", str(top))

    def existing(names: Sequence[str]) -> list[Path]:
        files = (repository.root / name for name in sorted(set(names)))
        return [file for file in files if os.path.lexists(file)]

    return await call(existing, names)


def _alternatives(pattern: str) -> list[str]:
    """For `fnmatch`, which knows no braces, and whose `*` already crosses folders."""
    try:
        patterns = bracex.expand(pattern.removeprefix("./"), limit=64)
    except bracex.ExpansionLimitException:
        raise ai.ToolError("The pattern has too many alternatives.") from None
    return [*patterns, *(each.replace("**/", "") for each in patterns if "**/" in each)]


def _page(results: Sequence[str]) -> str:
    text = "\n".join(results[:_MOST_RESULTS])
    if len(results) > _MOST_RESULTS or len(text) > OUTPUT_LIMIT:
        return f"{text[:OUTPUT_LIMIT]}\n[There is more. Narrow the path or the pattern.]"
    return text or "Nothing found. What git ignores is left out, and a submodule needs its own path."
