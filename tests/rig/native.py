"""The machine's own Go and Rust, found before a test empties the environment."""

import os
import shutil
import subprocess

import pytest

from rig.programs import CACHE

_IN_CI = os.environ.get("CI") == "true"
_ENV = dict(os.environ)
GO_FLAGS = "-trimpath"
"""So that the cache serves every folder. With other flags, go compiles its standard library again."""


def link(name, folder, *, path=None):
    """A missing program skips the test, or fails it in CI."""
    if not (found := shutil.which(name, path=path or _ENV["PATH"])):
        (pytest.fail if _IN_CI else pytest.skip)(f"{name} is not installed")
    (folder / name).symlink_to(found)


def rust_programs():
    """The folder of the real programs, which unlike rustup's stand-ins need no home."""
    if not (rustc := shutil.which("rustc", path=_ENV["PATH"])):
        return None
    return subprocess.check_output([rustc, "--print", "sysroot"], env=_ENV, text=True).strip() + "/bin"


def install_go(tmp_path, monkeypatch):
    link("go", tmp_path / "bin")
    (cache := CACHE / "go-build").mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("GOCACHE", str(cache))
    monkeypatch.setenv("GOFLAGS", GO_FLAGS)
    monkeypatch.setenv("GOPROXY", "off")
    monkeypatch.setenv("GOGC", "off")  # The compiler and the linker are done before memory runs short.
