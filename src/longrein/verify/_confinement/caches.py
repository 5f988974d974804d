"""Where the build tools keep their caches, by the user's own settings and never by a project's."""

import contextlib
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein import _process
from longrein._core.text import decode
from longrein.verify._confinement.mounts import real
from longrein.verify._toolchains.reports.junit import read_xml

_ANY_TOOL = ""
# For each tool. Not all of CARGO_HOME or BUN_INSTALL: a program put there would outlive us.
_CACHES = {
    _ANY_TOOL: ("$HOME/.cache", "$XDG_CACHE_HOME", "$PIP_CACHE_DIR", "$POETRY_CACHE_DIR"),
    "npm": ("$HOME/.npm", "$npm_config_cache", "$NPM_CONFIG_CACHE", "$COREPACK_HOME"),
    "yarn": ("$HOME/.yarn/berry", "$XDG_DATA_HOME/yarn/berry", "$YARN_CACHE_FOLDER", "$YARN_GLOBAL_FOLDER"),
    "pnpm": (
        *("$HOME/.local/share/pnpm/store", "$XDG_DATA_HOME/pnpm/store", "$PNPM_HOME/store"),
        *("$HOME/.local/state/pnpm", "$XDG_STATE_HOME/pnpm"),
    ),
    "bun": ("$HOME/.bun/install", "$BUN_INSTALL/install", "$BUN_INSTALL_CACHE_DIR"),
    "uv": (
        *("$HOME/.local/share/uv", "$XDG_DATA_HOME/uv"),
        *("$UV_CACHE_DIR", "$UV_PYTHON_INSTALL_DIR"),
    ),
    "mvn": ("$HOME/.m2/repository", "$HOME/.m2/wrapper", "$MAVEN_USER_HOME/wrapper"),
    "gradle": ("$HOME/.gradle", "$GRADLE_USER_HOME"),
    "cargo": (
        *("$HOME/.cargo/registry", "$HOME/.cargo/git", "$CARGO_HOME/registry", "$CARGO_HOME/git"),
        *("$CARGO_TARGET_DIR", "$SCCACHE_DIR"),
    ),
    "go": ("$HOME/go/pkg", "$GOCACHE", "$GOMODCACHE"),
    "ccache": ("$CCACHE_DIR",),
}
# Below a tool's cache: settings, and programs that the user runs outside any sandbox, perhaps longrein.
_KEPT = {
    "gradle": ("init.d", "init.gradle", "init.gradle.kts", "gradle.properties"),
    "uv": ("tools",),
    "bun": ("global",),
}
_ALIASES = {"node": "npm", "npx": "npm", "mvnw": "mvn", "gradlew": "gradle"}
_JAVA_OPTIONS = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")


@dataclass(frozen=True)
class Cache:
    tool: str
    folder: Path

    @property
    def kept(self) -> list[Path]:
        """What has to stay read-only in it."""
        return [self.folder / name for name in _KEPT.get(self.tool, ())]


@dataclass(frozen=True)
class Question:
    """A command that makes a tool print where its caches are, in a folder that holds `EMPTY_PROJECT`."""

    command: str
    asked_for: tuple[str, ...]
    """The names of the files that show a project to use the tool."""
    answer: str = r"(?m)^(/.*)$"
    below: str = ""

    @property
    def argv(self) -> list[str]:
        return self.command.split()

    def caches(self, output: str) -> list[Cache]:
        return [Cache(self.argv[0], Path(found, self.below)) for found in re.findall(self.answer, output)]


EMPTY_PROJECT = {"Cargo.toml": "[workspace]\n", "package.json": "{}\n"}
_QUESTIONS = (
    Question("cargo metadata --no-deps --format-version=1", ("Cargo.toml",), r'"target_directory":"(.*?)"'),
    Question("go env GOCACHE GOMODCACHE GOTMPDIR", ("go.mod",)),
    Question("go env GOPATH", ("go.mod",), r"^(/[^:\n]*)", below="pkg"),
    Question("npm config get cache", ("package.json",)),
    Question("pnpm config get store-dir", ("pnpm-lock.yaml", "pnpm-workspace.yaml")),
    Question("bun pm cache", ("bun.lock", "bun.lockb")),
    Question("uv cache dir", ("uv.lock",)),
    Question("poetry config cache-dir", ("poetry.lock",)),
    Question("poetry config virtualenvs.path", ("poetry.lock",)),
)


def questions_for(files: Iterable[str]) -> list[Question]:
    names = {path.rpartition("/")[2] for path in files}
    return [question for question in _QUESTIONS if not names.isdisjoint(question.asked_for)]


def in_environment(env: Mapping[str, str]) -> Iterator[Cache]:
    """The default places, and those that a variable names."""
    for tool, places in _CACHES.items():
        for place in places:
            variable, _, below = place.removeprefix("$").partition("/")
            if env.get(variable):
                yield Cache(tool, Path(env[variable], below))
    options = " ".join(env.get(name, "") for name in (*_JAVA_OPTIONS, "JAVA_OPTS", "GRADLE_OPTS"))
    yield from (Cache("gradle", Path(folder)) for folder in _values("-Dgradle.user.home", options))


def in_settings(env: Mapping[str, str], is_the_users: Callable[[Path], bool]) -> Iterator[Cache]:
    """For tools that cannot be asked: they run code from their cache, or write to it, before they answer."""

    def text(file: Path) -> str:
        with contextlib.suppress(OSError):
            return decode(file.read_bytes()) if is_the_users(file) else ""
        return ""

    def expanded(value: str) -> Path:
        known = {**env, "user.home": env["HOME"]}
        variable = r"\$\{(?:env\.)?([\w.]+)\}|\$(\w+)"
        return Path(re.sub(variable, lambda found: known.get(found[1] or found[2], found[0]), value.strip()))

    home = Path(env["HOME"])
    yarn = "\n".join(text(home / name) for name in (".yarnrc", ".yarnrc.yml"))
    for folder in re.findall(r"""(?m)^(?:cache-folder|cacheFolder:|globalFolder:) +["']?([^"'#\n]+)""", yarn):
        yield Cache("yarn", expanded(folder))

    options = [env.get(name, "") for name in (*_JAVA_OPTIONS, "MAVEN_OPTS", "MAVEN_ARGS")]
    options += re.findall(
        r"""(?m)^(?:export +)?MAVEN_(?:OPTS|ARGS)=["']?(.*?)["']?$""", text(home / ".mavenrc")
    )
    given = " ".join(options)
    files = [home / ".m2/settings.xml", *map(expanded, _values("-s|--settings|-gs|--global-settings", given))]
    if program := _process.find_program("mvn", env):
        files.append(real(Path(program)).parent.parent / "conf/settings.xml")
    documents = (read_xml(file) for file in files if is_the_users(file))
    named = (top.findtext("{*}localRepository") for top in documents if top is not None)
    for folder in filter(None, (*_values("-Dmaven.repo.local", given), *named)):
        yield Cache("mvn", expanded(folder))


def tools_of(argv: Sequence[str], env: Mapping[str, str]) -> set[str]:
    """Those whose caches are worth creating for a command."""
    program = Path(argv[0]).name
    program = _ALIASES.get(program, program)
    if program.startswith(("python", "poetry")):
        return {_ANY_TOOL, program} if program == "poetry" or "pip" in argv else set()
    if program in _CACHES:
        return {_ANY_TOOL, program, *(["npm"] if program in ("pnpm", "yarn", "bun") else [])}  # For npx.
    # A script may start any tool that is installed.
    needs = {"mvn": "java", "gradle": "java"}
    return {tool for tool in _CACHES if not tool or _process.find_program(needs.get(tool, tool), env)}


def _values(option: str, line: str) -> list[str]:
    """What follows an option, which is a pattern, after `=` or as the next word."""
    try:
        words = shlex.split(line)
    except ValueError:
        words = line.split()
    return re.findall(f"(?:^|\0)(?:{option})[=\0]([^\0]+)", "\0".join(words))
