import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from longrein.testing import ScriptedModel
from rig import forking, programs, repos, wiring

pytest_plugins = ["rig.rows", "rig.proving", "rig.serving", "rig.github.fixtures"]
pytest.register_assert_rewrite("rig.faces")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

IN_CI = os.environ.get("CI") == "true"


def pytest_addoption(parser):
    parser.addoption(
        "--pin", action="store_true", help="Add what has become public to tests/release/surface."
    )


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    return (yield) + 1  # Many tests wait for a process.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "need" in item.fixturenames:
            item.add_marker("programs")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would search all the libraries that the tests have imported.
    gc.set_threshold(50_000)  # As longrein's own `main` does.


@pytest.fixture(scope="session")
def python_with_pytest(tmp_path_factory):
    return programs.python_with_pytest(tmp_path_factory.mktemp("python"))


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(autouse=True)
def home(tmp_path, model, python_with_pytest, monkeypatch, request):
    """Every test starts from an empty home and an environment with none of the machine's settings."""
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    env = programs.clean_environment(tmp_path, model.url, programs=())
    env["PATH"] = env["PATH"].replace(os.pathsep, f"{os.pathsep}{python_with_pytest}/bin{os.pathsep}", 1)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    if not request.node.get_closest_marker("proof"):
        monkeypatch.setenv(forking.NO_PROOF, "1")
        monkeypatch.setattr(*forking.WITHOUT_PROOF)
    # Or a busy machine would decide whether a task's report has all its failures.
    monkeypatch.setattr("longrein.verify._triage.first_run._LEAST_RUN", 60)
    monkeypatch.chdir(tmp_path)
    return Path(env["HOME"])


@pytest.fixture
def need(tmp_path, home):
    """Put real programs on PATH. A missing one skips the test, or fails it in CI."""

    def put_on_path(*names):
        for name in names:
            if not (path := programs.find(name)):
                wanted = "Node 24" if name in ("node", "npm") else name
                (pytest.fail if IN_CI else pytest.skip)(f"{wanted} is not installed: run `make programs`")
            if not (tmp_path / "bin" / name).exists():
                (tmp_path / "bin" / name).symlink_to(path)
            programs.start_quickly(tmp_path / "bin" / name)

    return put_on_path


@pytest.fixture
def install_agent(need, tmp_path, home, model, monkeypatch):
    def install(name, **settings):
        need("node", name)
        variables = (wiring.WIRE | wiring.MORE)[name](home, model.url, **settings)
        for variable, value in (variables or {}).items():
            monkeypatch.setenv(variable, value)
        return name

    return install


@pytest.fixture(params=list(wiring.WIRE))
def each_agent(request, install_agent):
    """The name of each real agent in turn, installed and pointed at the scripted model."""
    return install_agent(request.param)


@pytest.fixture(params=["claude", "codex"])
def agent(request, install_agent):
    """The two that start quickly, for what does not depend on the adapter."""
    return install_agent(request.param)


@pytest.fixture
def make_repo(tmp_path, home):
    return lambda files, name="project": repos.create(tmp_path / name, files)


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.CALCULATOR)
