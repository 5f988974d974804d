"""The Unix sockets that confined checks must not reach. A read-only mount does not stop a connection."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein._core.allowances import Allowances
from longrein._core.tables import table
from longrein.verify._confinement.mounts import mode, real
from longrein.verify._toolchains.reports.report_files import read_json

_SYSTEM_ENGINES = ("/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock")
_RUNTIME_ENGINES = ("docker.sock", "podman/podman.sock")
_HOME_ENGINES = (".docker/run/docker.sock", ".docker/desktop/docker.sock")
# In temporary folders: other ssh-agents, and terminals that would type a command for anyone.
_SESSIONS = re.compile(r"/ssh-[^/]+/agent\.\d+$|/tmux-\d+/[^/]+$")
# How their clients say that they miss them, when they do not give the path.
_COMPLAINTS = {
    "docker": r"connect to the docker (?:daemon|api)|connect to podman|find a valid docker environment"
    r"|find a working container runtime|error while fetching server api version|rootless docker not found",
    "ssh-agent": r"error connecting to agent|connection to your authentication agent"
    r"|permission denied \(publickey",
}
_VARIABLES = {"docker": ("DOCKER_HOST", "CONTAINER_HOST"), "ssh-agent": ("SSH_AUTH_SOCK",)}
_NO_CONNECTION = re.compile(r"(?i)refused|no such file|ENOENT|(?:not|n't|unable to|failed to) connect")


@dataclass(frozen=True)
class Socket:
    path: Path
    name: str | None = None
    """What `allow_sockets` calls it, if not by its path."""

    def is_allowed(self, allowances: Allowances, paths: Sequence[Path]) -> bool:
        return self.name in allowances.sockets or any(real(self.path).is_relative_to(real(p)) for p in paths)

    def is_missed_in(self, output: str) -> bool:
        if self.name and re.search(_COMPLAINTS[self.name], output, re.IGNORECASE):
            return True
        signs = [str(self.path), str(real(self.path)), *_VARIABLES.get(self.name or "", ())]
        if self.path.suffix:  # A bare `bus` or `socket` could be any word.
            signs.append(self.path.name)
        named = re.search(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, signs))})(?![\w/-])", output)
        return bool(named and _NO_CONNECTION.search(output))


def runtime_folders(env: Mapping[str, str]) -> list[Path]:
    """The session's bus and systemd are there, and either would start any program unconfined."""
    folders = (Path(env.get("XDG_RUNTIME_DIR", "")), Path(f"/run/user/{os.getuid()}"))
    return [real(folder) for folder in folders if folder.is_absolute() and stat.S_ISDIR(mode(folder))]


def guarded(env: Mapping[str, str], tree: Path) -> list[Socket]:
    """Docker's and ssh-agent's, and all that listen in the home and runtime folders outside the tree."""
    home, runtime = real(Path(env["HOME"])), runtime_folders(env)

    def is_private(path: Path) -> bool:
        in_project = path.is_relative_to(tree) and not home.is_relative_to(tree)
        return not in_project and any(map(path.is_relative_to, (home, *runtime)))

    private = [path for path in _bound() if is_private(real(path)) or _SESSIONS.search(str(path))]
    sockets = [
        *(Socket(path, "docker") for path in _engines(env, home, runtime)),
        Socket(Path(env.get("SSH_AUTH_SOCK", "")), "ssh-agent"),
        *(Socket(path) for path in _present_names(private)),
    ]
    return [socket for socket in sockets if socket.path.is_absolute() and stat.S_ISSOCK(mode(socket.path))]


def _engines(env: Mapping[str, str], home: Path, runtime: Sequence[Path]) -> Iterator[Path]:
    contexts = Path(env.get("DOCKER_CONFIG") or home / ".docker").glob("contexts/meta/*/meta.json")
    hosts = [env.get(name) for name in _VARIABLES["docker"]]
    hosts += (table(read_json(file), "Endpoints", "docker").get("Host") for file in contexts)
    yield from (Path(str(host).removeprefix("unix://")) for host in hosts)
    yield from (folder / name for folder in runtime for name in _RUNTIME_ENGINES)
    yield from (home / name for name in _HOME_ENGINES)
    yield from map(Path, _SYSTEM_ENGINES)


def _present_names(bound: Sequence[Path]) -> list[Path]:
    """ssh binds a shared connection's socket under a passing name, which is the one that the kernel keeps."""
    found = [*bound]
    for folder in {path.parent for path in bound if not mode(path)}:
        with contextlib.suppress(OSError):
            found += folder.iterdir()
    return found


def _bound() -> list[Path]:
    """The kernel's list, which spares us a walk through the home folder."""
    with contextlib.suppress(OSError):
        paths = re.findall(rb"(?m)^(?:\S+ +){7}(/.*)$", Path("/proc/net/unix").read_bytes())
        return [Path(os.fsdecode(path)) for path in dict.fromkeys(paths)]
    return []
