import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from rig import fake_toolchain, jvm, repos


@pytest.fixture(scope="session")
def shared_by_workers(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(autouse=True)
def node_compile_cache(home, shared_by_workers, monkeypatch):
    """Managers and runners are megabytes of JavaScript. Node checks each cached file against its source."""
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(shared_by_workers / "node-compile-cache"))


@pytest.fixture
def fake_repo(make_repo, monkeypatch):
    """Makes a repository for the fake toolchain, with uncommitted edits."""
    fake_toolchain.install(monkeypatch)

    def create(files, edits=None):
        repos.write(repo := make_repo(files), edits or {})
        return repo

    return create


@pytest.fixture(scope="session")
def maven_daemon(tmp_path_factory):
    with jvm.maven_daemon(tmp_path_factory.mktemp("maven")) as script:
        yield script


@pytest.fixture(scope="session")
def gradle_daemon(shared_by_workers):
    with jvm.gradle_daemon(shared_by_workers / "gradle") as script:
        yield script


@pytest.fixture
def warm_mvn(maven_daemon, tmp_path, home, monkeypatch):
    """For the tests that are not about which processes a build starts, or how they are confined."""
    jvm.install("mvn", tmp_path, monkeypatch, maven_daemon)


@pytest.fixture
def warm_gradle(gradle_daemon, tmp_path, home, monkeypatch):
    """Likewise."""
    jvm.install("gradle", tmp_path, monkeypatch, gradle_daemon)
    with jvm.turn_at(gradle_daemon):
        yield


@pytest.fixture
def make_venv():
    """Creates an environment, lends it some of our packages, and returns its site-packages."""

    def create(folder, *borrowed):
        venv.create(folder, symlinks=True)
        packages = next(folder.glob("lib/*/site-packages"))
        for name in borrowed:
            for found in Path(sysconfig.get_path("purelib")).glob(name):
                (packages / found.name).symlink_to(found)
        return packages

    return create


@pytest.fixture
def publish(home, tmp_path, monkeypatch):
    """Adds a wheel, by default of `helper`, to a package index in a folder."""
    (index := tmp_path / "wheels").mkdir()
    for tool, offline in (("PIP", "NO_INDEX"), ("UV", "OFFLINE")):
        monkeypatch.setenv(f"{tool}_{offline}", "1")
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(index))

    def add(version, source, name="helper", metadata=""):
        with zipfile.ZipFile(file := index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            wheel.writestr(f"{name}.py", source)
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        return file

    return add


@pytest.fixture(scope="session")
def installed_pip(tmp_path_factory):
    """Installing pip takes seconds, so environments share one: ours, if we have it."""
    if (ours := Path(sysconfig.get_path("purelib"))).joinpath("pip").is_dir():
        return ours
    folder = tmp_path_factory.mktemp("pip")
    venv.create(folder, with_pip=True, symlinks=True)
    return next(folder.glob("lib/*/site-packages"))


@pytest.fixture
def venv_with_pip(make_venv, installed_pip):
    def create(folder):
        packages = make_venv(folder)
        for found in installed_pip.glob("pip*"):
            (packages / found.name).symlink_to(found)
        return packages

    return create
