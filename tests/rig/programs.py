"""The pinned programs that `make programs` installs, and the environment that they run in."""

import contextlib
import functools
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zlib
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
PINNED = TOOLS / "node_modules/.bin"
CACHE = TOOLS / "cache"

_SEARCH = os.pathsep.join([str(TOOLS / "node/bin"), str(TOOLS / "shells/bin"), os.environ["PATH"]])
_FROM_THE_MACHINE = ("git", "node", "npm", "bwrap", "cc", "zsh", "fish")
_IF_ASKED_FOR = ("make", "cmake", "ctest", "ruby", "rspec", "bundle", "php", "phpunit", "composer")
_WITHOUT_NODE = {
    **dict.fromkeys(("uv", "ruff", "black", "flake8", "mypy"), Path(sys.executable).parent),
    **dict.fromkeys(("just", "golangci-lint"), TOOLS / "checkers/bin"),
    **dict.fromkeys(("act", "actionlint"), TOOLS / "actions/bin"),
    **dict.fromkeys(_IF_ASKED_FOR, _SEARCH),
    "poetry": TOOLS / "poetry/bin",
}
_QUICK_START = {
    # Node checks each cached file against its source.
    **dict.fromkeys(("gemini", "pi", "qwen"), f"NODE_COMPILE_CACHE={shlex.quote(str(CACHE / 'node'))}"),
    # Bun's optimising compilers cost more than they win back.
    **dict.fromkeys(("claude", "cline", "opencode"), "BUN_JSC_useDFGJIT=0"),
}
# Nor do V8's, and a large young heap saves Gemini most of its collections.
_NODE_FLAGS = {"gemini": "--no-opt --no-maglev --liftoff-only --min-semi-space-size=64"}
# A fifth of a short pytest run goes on searching for garbage.
_NO_COLLECTIONS = "import gc; gc.callbacks.append(lambda *_, freeze=gc.freeze: freeze())\n"


def _has_node_24():
    node = shutil.which("node", path=_SEARCH)
    return bool(node) and int(subprocess.check_output([node, "--version"])[1:].split(b".")[0]) >= 24


_HAS_NODE = (
    _has_node_24()
)  # With an older one, the pinned programs fail in ways that say nothing of longrein.


@functools.cache
def find(name):
    """An agent or a test runner is only ever our pinned copy, never the machine's."""
    if name in _WITHOUT_NODE:
        return shutil.which(name, path=_WITHOUT_NODE[name])
    if not _HAS_NODE and (name in ("node", "npm") or name not in _FROM_THE_MACHINE):
        return None
    return shutil.which(name, path=_SEARCH if name in _FROM_THE_MACHINE else PINNED)


@functools.cache
def node_with_snapshot():
    """conda-forge's Node lacks the start-up snapshot of the official builds, and so takes twice as long."""
    node = Path(find("node")).resolve()
    folder = CACHE / f"node-{zlib.crc32(f'{node} {node.stat().st_mtime_ns}'.encode())}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (made := Path(scratch, "made")).mkdir()
            subprocess.run([node, "--build-snapshot", "node:generate_default_snapshot"], cwd=made, check=True)
            # Not as a flag, which programs pass on to worker threads, and these refuse.
            option = shlex.quote(f'--snapshot-blob="{folder}/snapshot.blob"')
            start = f'NODE_OPTIONS={option}" $NODE_OPTIONS" exec {shlex.quote(str(node))} "$@"'
            _write_script(made / "node", start)
            with contextlib.suppress(OSError):  # Another worker was first.
                made.rename(folder)
    return folder / "node"


def _write_script(file, script):
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def start_quickly(link):
    """Set Node, or the runtime under an agent, for a short life. What the program does stays the same."""
    if link.name == "node":
        link.unlink()
        link.symlink_to(node_with_snapshot())
    elif link.is_symlink() and (setting := _QUICK_START.get(link.name)):
        program = shlex.quote(str(link.readlink()))
        if flags := _NODE_FLAGS.get(link.name):
            program = f"node {flags} {program}"
        link.unlink()
        _write_script(link, f'{setting} exec {program} "$@"')


def put_first(folder, name, script):
    """A shell script, ahead of any program of that name. The `home` fixture restores PATH."""
    (program := folder / "first" / name).parent.mkdir(exist_ok=True)
    _write_script(program, script)
    os.environ["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"


def python_with_pytest(prefix):
    """The user's Python: it has pytest, and nothing else of longrein's environment."""
    venv.create(prefix, symlinks=True)
    packages = next(prefix.glob("lib/*/site-packages"))
    for pattern in (
        "pytest",
        "pytest-*-info",
        "_pytest",
        "py.py",
        "pluggy*",
        "iniconfig",
        "packaging",
        "pygments",
        "coverage",
        "coverage-*-info",
    ):
        for package in Path(sysconfig.get_path("purelib")).glob(pattern):
            (packages / package.name).symlink_to(package)
    (packages / "no_collections.pth").write_text(_NO_COLLECTIONS)
    return prefix


def clean_environment(folder, model_url, programs):
    """A home and a PATH of their own, under `folder`."""
    home, bin_folder = folder / "home", folder / "bin"
    home.mkdir()
    bin_folder.mkdir()
    for name in (*_FROM_THE_MACHINE, *programs):
        if path := find(name):
            (bin_folder / name).symlink_to(path)
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        "[maintenance]\nauto = false\n"
    )
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(bin_folder), "/usr/bin", "/bin"]),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "PI_OFFLINE": "1",
        "LANG": "C.UTF-8",
        # The scripted model refuses to be a proxy, so a stray request ends there.
        **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), model_url),
        "NO_PROXY": "127.0.0.1,localhost",
    }
