"""Finding a repository and asking git about it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from longrein import _process
from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import one_line
from longrein._git import programs
from longrein._process import environments

# An agent can edit a hooks folder kept in the tree, so our own git commands must not run one.
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false"),
    *("core.safecrlf=false", "core.ignoreStat=false", "core.quotePath=false", "gc.auto=0"),
)
# What tools leave behind is nobody's change, even in a project that forgot to ignore it.
_LITTER = ("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".venv/", "node_modules/")
UNTRACKED = ("--others", "--exclude-standard", *(f"--exclude={name}" for name in (*_LITTER, "*.egg-info/")))


class GitError(LongreinError):
    code = "git"
    said = ""
    """What git itself printed."""


@dataclass(frozen=True, kw_only=True)
class Repository:
    root: Path
    index: Path
    objects: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables that redirect git, to another index for instance."""
    origin: Path | None = None
    """The user's checkout, if this is a task's worktree."""
    uses_filters: bool = True
    filters_off: tuple[str, ...] = ()
    """The names of those that there were when they were turned off."""

    async def git(self, *arguments: str, stdin: bytes | None = None) -> bytes:
        outcome = await self._run(arguments, stdin)
        if outcome.exit_code != 0:
            said = one_line(outcome.stderr.decode(errors="replace"), 400)
            error = GitError(
                f"git {arguments[2 if arguments[0] == '-c' else 0]} failed in {self.root}: {said}"
            )
            error.said = said
            raise error
        return outcome.stdout

    async def text(self, *arguments: str, stdin: bytes | None = None) -> str:
        """The output of a command that prints ids."""
        return (await self.git(*arguments, stdin=stdin)).decode().strip()

    async def fields(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return [os.fsdecode(item) for item in (await self.git(*arguments)).split(b"\0") if item]

    async def ask(self, *arguments: str) -> str | None:
        """The one-line answer, or None where git has none."""
        outcome = await self._run(arguments)
        return os.fsdecode(outcome.stdout).strip() if outcome.exit_code == 0 else None

    async def unfiltered(self) -> "Repository":
        """With clean and smudge filters off. One such as nbstripout would keep a file's content from us."""
        names = {
            programs.name_in(key) for key in programs.filters(await program_settings(self.root, self.env))
        }
        return replace(self, uses_filters=False, filters_off=tuple(sorted(names)))

    async def files(self) -> list[str]:
        """Tracked and untracked files that exist now."""
        listed = await self.fields("ls-files", "-z", "--cached", *UNTRACKED)
        return sorted({path.rstrip("/") for path in listed if os.path.lexists(f"{self.root}/{path}")})

    async def ignored(self) -> list[str]:
        """Ignored files, and wholly ignored folders with a closing slash."""
        listed = await self.fields("ls-files", "-z", *UNTRACKED, "--ignored", "--directory")
        # Git also names a folder that merely holds nothing but ignored files, followed by those files.
        following = [*listed[1:], ""]
        return [
            path
            for path, after in zip(listed, following, strict=False)
            if not (path.endswith("/") and after.startswith(path))
        ]

    async def _run(self, arguments: Sequence[str], stdin: bytes | None = None) -> _process.Outcome:
        only_lists = arguments[0] == "ls-files" and {"--modified", "-m"}.isdisjoint(arguments)
        guards = {} if only_lists or arguments[0] in programs.WITHOUT_PROGRAMS else await self._guards()
        return await _git([*as_options(guards), *arguments], cwd=self.root, env=self.env, stdin=stdin)

    async def _guards(self) -> dict[str, str]:
        """Worked out for each command, since the settings may include a file of the tree."""
        settings = await program_settings(self.root, self.env)
        guards = programs.hooks_off(settings)
        for key, command in programs.filters(settings).items():
            if not self.uses_filters:
                guards |= programs.turned_off(key)
            elif script := await _uncommitted_script(command, self.origin or self.root):
                guards |= programs.refused(key, script)
            elif self.origin:
                guards |= programs.run_in(self.origin, key, command)
        return guards


async def program_settings(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    question = ["git", "config", "--null", "--get-regexp", programs.KEYS]
    outcome = await _process.run(question, cwd=folder, env={**environments.for_checks(), **env}, forks=False)
    if outcome.exit_code not in (0, 1):
        raise GitError(f"git cannot read its settings in {folder}: {one_line(outcome.output, 400)}")
    return programs.parse(outcome.stdout)


def as_options(settings: Mapping[str, str]) -> list[str]:
    if odd := next((key for key in settings if "=" in key), None):
        name = programs.name_in(odd)
        raise GitError(f"git's hook or filter {name!r} cannot be turned off.", "Give it a name without `=`.")
    return [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]


async def _uncommitted_script(command: str, root: Path) -> str | None:
    if not (files := list(programs.files_named(command, root))) or not (checkout := open_repository(root)):
        return None
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", *files)
    return next((line[3:] for line in await replace(checkout, uses_filters=False).fields(*status)), None)


def nul_separated(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def existing_folder(folder: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(folder)).resolve()  # noqa: PTH111 - pathlib's raises on an unknown user
    if not os.access(path, os.X_OK) or not path.is_dir():
        raise UsageError(f"There is no folder {os.fspath(folder)} to work in.", "Check the path.")
    return path


async def find_repository(folder: Path) -> Repository | None:
    """The repository that holds `folder`; None outside git."""
    if not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
        return None
    question = ("rev-parse", "--show-toplevel", "--git-path", "index", "--git-path", "objects")
    try:
        outcome = await _git(question, cwd=folder, env={"LC_ALL": "C"})
    except _process.CannotStartError as error:
        raise UsageError(error.cause, error.remedy, code=error.code) from None
    if outcome.exit_code != 0:
        if "not a git repository" in outcome.output:
            return None
        raise UsageError(f"git cannot use {folder}:", one_line(outcome.output, 400), code="git")
    root, index, objects = ((folder / os.fsdecode(line)).resolve() for line in outcome.stdout.splitlines())
    return Repository(root=root, index=index, objects=objects)


async def repository_at(folder: Path) -> Repository:
    if repository := await find_repository(folder):
        return repository
    raise UsageError(f"{folder} is not in a git repository.", "Run `git init` there, or name one with -C.")


def open_repository(root: Path) -> Repository | None:
    """The repository whose root is known to be `root`, without the cost of starting git."""
    folder = root / ".git"
    if folder.is_file():  # A worktree or a submodule.
        folder = root / os.fsdecode(folder.read_bytes().removeprefix(b"gitdir:").strip())
    if not folder.is_dir():
        return None
    pointer = folder / "commondir"
    shared = folder / os.fsdecode(pointer.read_bytes().strip()) if pointer.is_file() else folder
    return Repository(root=root, index=folder.resolve() / "index", objects=shared.resolve() / "objects")


async def _git(
    arguments: Iterable[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes | None = None
) -> _process.Outcome:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    env = {**environments.for_checks(), "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", **env}
    return await _process.run(["git", *settings, *arguments], cwd=cwd, env=env, stdin=stdin, forks=False)


async def project_of(folder: str | os.PathLike[str]) -> Path:
    """The git root above a folder; outside git, the folder itself."""
    path = existing_folder(folder)
    repository = await find_repository(path)
    return repository.root if repository else path


async def initialize(folder: Path) -> None:
    outcome = await _git(("init", "--quiet"), cwd=folder, env={})
    if outcome.exit_code != 0:
        raise GitError(f"git init failed in {folder}: {one_line(outcome.output, 400)}")


async def borrow_repository(folder: Path, scratch: Path) -> Repository:
    """A repository kept in `scratch`, so that git can list the files of a folder that has none."""
    await initialize(scratch)
    env = {"GIT_DIR": str(scratch / ".git"), "GIT_WORK_TREE": str(folder)}
    return Repository(root=folder, index=scratch / ".git/index", objects=scratch / ".git/objects", env=env)
