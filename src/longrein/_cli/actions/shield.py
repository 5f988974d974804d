"""Keeping a job's tokens, and the files that steer its runner, from the code under test."""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from longrein._git.repository import GitError, Repository
from longrein._github import tokens

_TOKENS = (*tokens.VARIABLES, "ACTIONS_*TOKEN*")
_RUNNER_FILES = ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")
_HEADERS = r"^http\..*extraheader$"


def is_withheld(name: str, pass_env: Sequence[str]) -> bool:
    def among(patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    return among(_TOKENS) and not among(pass_env)


def shielded(env: Mapping[str, str], pass_env: Sequence[str]) -> dict[str, str]:
    """The runner's files lead nowhere. Unset, they would break a reporter that counts on them."""
    kept = (name for name in env if not is_withheld(name, pass_env))
    return {name: os.devnull if name in _RUNNER_FILES else env[name] for name in kept}


def runner_files_kept(env: Mapping[str, str]) -> contextlib.AbstractContextManager[None]:
    """A check can find them without being told where they are."""
    return _put_back(Path(env[name]) for name in _RUNNER_FILES if env.get(name))


@contextlib.asynccontextmanager
async def login_set_aside(repository: Repository) -> AsyncIterator[Repository]:
    """actions/checkout leaves the token in git's settings. Meanwhile only the repository we yield has it."""
    headers = await _headers(repository, "--local")
    for file in (repository.objects.parent / "modules").rglob("config"):  # Those of submodules.
        headers += await _headers(repository, "--file", str(file)) if file.is_file() else []
    with _put_back(file for file, _, _ in headers):
        for file, key in {(file, key) for file, key, _ in headers}:
            await repository.git("config", "--file", str(file), "--unset-all", key)
        # A partial clone still fetches the base's files as they are read.
        yield replace(repository, env=_as_variables({key: value for _, key, value in headers}))


async def _headers(repository: Repository, *where: str) -> list[tuple[Path, str, str]]:
    """Each with its file, which may be an included one."""
    question = ("--includes", "--show-origin", "-z", "--get-regexp", _HEADERS)
    try:
        fields = await repository.fields("config", *where, *question)
    except GitError:  # There is none.
        return []
    files = (repository.root / origin.removeprefix("file:") for origin in fields[::2])
    entries = (entry.partition("\n") for entry in fields[1::2])
    return [(file, key, value) for file, (key, _, value) in zip(files, entries, strict=True)]


def _as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables: dict[str, str] = {}
    for number, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
    return variables


@contextlib.contextmanager
def _put_back(files: Iterable[Path]) -> Iterator[None]:
    saved = {file.resolve(): (file.read_bytes(), file.stat().st_mode) for file in files if file.is_file()}
    try:
        yield
    finally:
        for file, (content, mode) in saved.items():
            if not _holds(file, content):
                file.unlink(missing_ok=True)  # It may have become a link, or read-only.
                file.touch(mode)
                file.write_bytes(content)


def _holds(file: Path, content: bytes) -> bool:
    is_plain = file.is_file() and not file.is_symlink() and os.access(file, os.R_OK | os.W_OK)
    return is_plain and file.stat().st_size == len(content) and file.read_bytes() == content
