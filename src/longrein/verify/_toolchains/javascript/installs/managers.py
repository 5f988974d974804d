"""The package managers: which one a project uses, and how each is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from longrein import _process
from longrein.verify._model.contract import Workspace
from longrein.verify._toolchains.javascript.packages import NodePackage


@dataclass(frozen=True, kw_only=True)
class PackageManager:
    program: str
    lockfiles: tuple[str, ...]
    markers: tuple[str, ...]
    """What only its install leaves behind."""
    frozen: tuple[str, ...]
    unlocked: tuple[str, ...]
    """Like `frozen`, an install that writes no lockfile, for a project that has none."""

    def run(self, script: str, flags: Sequence[str] = ()) -> list[str]:
        if self is not NPM:
            return [self.program, "run", script, *flags]
        return [
            "npm",
            *(["test"] if script == "test" else ["run", script]),
            *(["--", *flags] if flags else []),
        ]


_NPM_FLAGS = ("--include=dev", "--no-audit", "--no-fund")
NPM = PackageManager(
    program="npm",
    lockfiles=("npm-shrinkwrap.json", "package-lock.json"),
    markers=("node_modules/.package-lock.json",),
    frozen=("ci", *_NPM_FLAGS),
    unlocked=("install", "--no-save", *_NPM_FLAGS),
)
PNPM = PackageManager(
    program="pnpm",
    lockfiles=("pnpm-lock.yaml",),
    markers=("node_modules/.modules.yaml", "node_modules/.pnpm"),
    frozen=("install", "--frozen-lockfile"),
    unlocked=("install", "--no-lockfile"),
)
YARN = PackageManager(
    program="yarn",
    lockfiles=("yarn.lock",),
    markers=("node_modules/.yarn-integrity",),
    frozen=("install", "--frozen-lockfile", "--non-interactive"),
    unlocked=("install", "--no-lockfile", "--non-interactive"),
)
MODERN_YARN = PackageManager(
    program="yarn",
    lockfiles=("yarn.lock",),
    markers=(".pnp.cjs", "node_modules/.yarn-state.yml"),
    frozen=("install", "--immutable"),
    unlocked=("install", "--immutable"),
)
BUN = PackageManager(
    program="bun",
    lockfiles=("bun.lock", "bun.lockb"),
    markers=("node_modules/.bun",),
    frozen=("install", "--frozen-lockfile"),
    unlocked=("install", "--no-save"),
)
_MANAGERS = (PNPM, YARN, MODERN_YARN, BUN, NPM)


def manager_of(top: NodePackage, workspace: Workspace) -> PackageManager:
    folder = workspace.root / top.path

    def has(*names: str) -> bool:
        return any((folder / name).exists() for name in names)

    declared = str(top.manifest.get("packageManager"))
    # npm comes last: it must never touch another's tree. bun's may have no marker.
    found = (
        *(m for m in _MANAGERS if m is not NPM and (declared.startswith(f"{m.program}@"))),
        *(m for m in _MANAGERS if m is not NPM and has(*m.markers)),
        *([PNPM] if has("pnpm-workspace.yaml") else []),
        *([NPM] if declared.startswith("npm@") or (has(*NPM.markers) and has(*NPM.lockfiles)) else []),
        *(m for m in _MANAGERS if has(*m.lockfiles)),
        NPM,
    )
    modern = re.match(r"yarn@(?![01]\.)", declared) or has(".yarnrc.yml", *MODERN_YARN.markers)
    lock = folder / "yarn.lock"
    if found[0] is YARN and (modern or (lock.is_file() and b"\n__metadata:" in lock.read_bytes())):
        return MODERN_YARN
    return found[0]


def shell(workspace: Workspace) -> str:
    return _process.find_program("bash", workspace.env) or "/bin/sh"


def script_environment(workspace: Workspace) -> dict[str, str]:
    return {
        # A settings file could otherwise make every script succeed without running it.
        **dict.fromkeys(("npm_config_script_shell", "pnpm_config_script_shell"), shell(workspace)),
        "npm_config_update_notifier": "false",
        "pnpm_config_verify_deps_before_run": "false",
        "COREPACK_ENABLE_AUTO_PIN": "0",
        # A result replayed from a cache is no evidence.
        **dict.fromkeys(("TURBO_FORCE", "NX_SKIP_NX_CACHE"), "true"),
        **dict.fromkeys(("TURBO_DAEMON", "NX_DAEMON"), "false"),
    }
