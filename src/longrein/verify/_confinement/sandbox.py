"""Running checks under bubblewrap: they can write only to the tree, temporary folders and tool caches."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein import _process
from longrein._core.concurrency import together
from longrein._core.protected import protected_in
from longrein._core.text import one_line
from longrein._git.repository import Repository
from longrein.verify._confinement import bubblewrap
from longrein.verify._confinement.caches import (
    Cache,
    UserSettings,
    in_environment,
    in_settings,
    questions_for,
    tools_of,
)
from longrein.verify._confinement.mounts import Mounts, real
from longrein.verify._confinement.sockets import Socket, guarded, runtime_folders
from longrein.verify._model.contract import UnverifiableError
from longrein.verify._model.facts import CacheQuestion
from longrein.verify._model.options import Options
from longrein.verify._toolchains.registry import known

_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_LOGINS = (
    *(".claude", ".claude.json", ".codex", ".gemini", ".qwen", ".pi", ".copilot", ".cline"),
    *(".local/share/opencode", ".config/opencode", ".config/gh"),
)
_LOGIN_VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "QWEN_HOME", "PI_CODING_AGENT_DIR"),
    *("COPILOT_HOME", "CLINE_DIR", "CLINE_DATA_DIR"),
)
_REFUSED_WRITE = (r"[Rr]ead-only file system", r"\bEROFS\b")


@dataclass(frozen=True, kw_only=True)
class Sandbox:
    start: Sequence[str]
    mounts: Mounts
    caches: Sequence[Cache]
    hidden_sockets: Sequence[Socket]
    links: Sequence[Path] = ()
    """Ours in the state folder, which is otherwise hidden."""

    def wrap(self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str]) -> list[str]:
        program = argv[0] if os.sep in argv[0] else _process.find_program(argv[0], env)
        if program is None or not (cwd / program).exists():
            return list(argv)  # So that it fails to start, and is named as missing.
        tools = tools_of(argv, env)
        _create(cache.folder for cache in self.caches if cache.tool in tools)
        links = [word for link in self.links for word in ("--symlink", str(link.readlink()), str(link))]
        return [*self.start, *self.mounts.arguments(), *links, "--chdir", str(cwd), "--", program, *argv[1:]]

    def obstacle(self, output: str) -> str | None:
        """What the output of a failure shows to have stood in its way, and the setting that would help."""
        if output.startswith("bwrap: Can't"):  # A path went away just as it was to be mounted.
            return f'Confinement could not be set up: "{one_line(output, 300)}". Verify again.'
        if socket := next((socket for socket in self.hidden_sockets if socket.is_missed_in(output)), None):
            return (
                f"Confined checks cannot reach {socket.path}. To let them, "
                f'add "{socket.name or socket.path}" to verify.allow_sockets in config.toml.'
            )
        refused = re.compile("|".join((*_REFUSED_WRITE, *known().refused_writes)))
        if line := next(filter(refused.search, reversed(output.splitlines())), None):
            return (
                "Confined checks cannot write outside the project, or over settings such as .env: "
                f'"{one_line(line, 300)}". To let them write to a folder, '
                "add it to verify.allow_writes in config.toml."
            )
        return None


async def make_sandbox(
    repository: Repository, files: Sequence[str], scratch: Path, options: Options, env: Mapping[str, str]
) -> Sandbox | None:
    """None if checks may run unconfined, and will. `scratch` is still empty."""
    if options.confine == "off":
        return None
    error = None
    if start := bubblewrap.command(env):
        start += ["--unshare-net"] * options.offline
        layout = _Layout(repository, scratch, options, {**env, "HOME": env.get("HOME") or str(Path.home())})
        sandbox = await layout.sandbox(start, files)
        if (error := await bubblewrap.probe([*start, *sandbox.mounts.arguments()], env)) is None:
            return sandbox
    problem = await bubblewrap.problem(env)
    if problem is None:  # What is in the tree decides some mounts, and must not be a way out.
        remedy = 'Mend that path, or set verify.confine to "off" in config.toml.'
        raise UnverifiableError(f'These checks cannot be confined: "{error}".', remedy, code="confined")
    if options.confine == "require":
        remedy = f'{problem} Or set verify.confine to "auto" in config.toml.'
        raise UnverifiableError("Checks must be confined, and cannot be here.", remedy, code="missing-tool")
    options.on_unconfined(problem)
    return None


class _Layout:
    """Nothing that an agent or its tests can write has a say in it."""

    def __init__(
        self, repository: Repository, scratch: Path, options: Options, env: Mapping[str, str]
    ) -> None:
        self._tree = real(repository.root)
        self._origin = [repository.origin] if repository.origin else []
        self._scratch = scratch
        self._state = options.state
        self._allowances = options.allowances
        self._env = env
        self._is_for_any_command = options.offline
        self._protected: list[Path] = []
        self._home = real(Path(env["HOME"]))
        self._runtime = [
            folder
            for folder in runtime_folders(env)
            if folder not in _TEMPORARY and not self._home.is_relative_to(folder)
        ]

    async def sandbox(self, start: Sequence[str], files: Sequence[str]) -> Sandbox:
        _create([self._state / "environments", *self._allowances.folders])
        # Tests may keep fixtures of such names in their folders, and write to them.
        self._protected = [*protected_in(self._tree, files if self._is_for_any_command else ())]
        caches = [*in_environment(self._env)]
        first = self._mounts(caches)

        def is_the_users(file: Path) -> bool:
            ours = real(file).is_relative_to(self._tree) or first.may_write(file) or first.is_steerable(file)
            return file.is_absolute() and not ours

        caches += in_settings(UserSettings(self._env, is_the_users))
        caches += await self._ask(start, questions_for(files), self._mounts(caches))
        mounts = self._mounts(caches)

        sockets = guarded(self._env, self._tree)
        named = [path for path in self._allowances.socket_paths if not mounts.is_steerable(path)]
        allowed = [socket.path for socket in sockets if socket.is_allowed(self._allowances, named)]
        hidden = [socket for socket in sockets if real(socket.path) not in map(real, allowed)]
        mounts = mounts.showing([*named, *allowed])
        exposed = [socket.path for socket in hidden if mounts.access(real(socket.path)) != "hidden"]
        return Sandbox(
            start=start,
            mounts=mounts.having("hidden", exposed),
            caches=[cache for cache in caches if mounts.places.get(real(cache.folder)) == "write"],
            hidden_sockets=hidden,
        )

    def _mounts(self, caches: Sequence[Cache]) -> Mounts:
        env, home = self._env, self._home

        def named(*variables: str) -> list[Path]:
            return [Path(env[name]) for name in variables if env.get(name)]

        def with_writable(folders: Iterable[Path]) -> Mounts:
            secrets = [self._state, *(home / name for name in _LOGINS), *named(*_LOGIN_VARIABLES)]
            return (
                Mounts()
                .having("write", _TEMPORARY)
                .having("read", [home, *self._origin])  # Either may lie in a temporary folder.
                .having("write", folders)
                .having("hidden", [*secrets, *self._runtime])
                .having("write", [self._tree, self._scratch, self._state / "environments"])
            )

        wanted = [
            folder
            for folder in (*(cache.folder for cache in caches), *named(*known().writable, "TMPDIR"))
            if folder.is_absolute()
            and not home.is_relative_to(real(folder))
            and real(folder) != real(Path(sys.prefix))
        ] + self._allowances.folders
        # One inside another needs no mount, and a check could put a link to anywhere in its place.
        widest = with_writable(wanted)
        mounts = with_writable(
            folder
            for folder in wanted
            if not (
                widest.is_steerable(folder)
                or widest.may_write(real(folder).parent)
                or real(folder).is_relative_to(self._tree)
            )
        )
        # Git and the agents would run what is written to these, unconfined. `.env` may be an environment.
        kept = [file for file in self._protected if not (file.name == ".env" and file.is_dir())]
        kept += (path for cache in caches for path in cache.kept)
        # A version manager may keep the links to its programs in the runtime folder.
        programs = map(Path, env.get("PATH", "").split(os.pathsep))
        return mounts.having("read", filter(mounts.may_write, kept)).showing(
            folder for folder in programs if any(map(folder.is_relative_to, self._runtime))
        )

    async def _ask(
        self, start: Sequence[str], questions: Sequence[CacheQuestion], mounts: Mounts
    ) -> list[Cache]:
        """The tools answer with every writable place emptied, so no program or setting there is heard."""
        if not questions:
            return []
        (folder := self._scratch / "empty-project").mkdir()
        for name, text in known().empty_project.items():
            (folder / name).write_text(text)
        emptied = Mounts(
            {
                path: "hidden" if access == "write" else access
                for path, access in mounts.places.items()
                if self._tree not in path.parents
            }
        ).having("read", [folder])
        prefix = [*start, "--unshare-net", *emptied.arguments(), "--chdir", str(folder), "--"]
        outcomes = await together(
            _process.run(
                [*prefix, *asked.command.split()], cwd=folder, env=self._env, timeout=bubblewrap.TIMEOUT
            )
            for asked in questions
        )
        return [
            Cache(asked.command.split()[0], Path(found, asked.below))
            for asked, outcome in zip(questions, outcomes, strict=True)
            if outcome.exit_code == 0
            for found in re.findall(asked.answer, os.fsdecode(outcome.stdout))
        ]


def _create(folders: Iterable[Path]) -> None:
    """A folder has to exist before it can be mounted."""
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
