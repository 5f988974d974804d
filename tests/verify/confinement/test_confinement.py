"""What confined checks can reach, and what is said when confinement is in the way."""

import contextlib
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

import longrein
from longrein import verify
from longrein.testing import FakeAgent
from rig import jvm, native, programs, repos
from rig.faces import cli
from rig.verification import check_once, outcome

CRATE = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn runs() {}\n",
}
RUST = native.rust_programs()
IN_CI = os.environ.get("CI") == "true"
MACHINE_PATH = os.environ["PATH"]


@pytest.fixture(autouse=True)
def bubblewrap(need):
    need("bwrap")


@pytest.fixture
def short(monkeypatch):
    """A folder whose paths fit into a socket's address. It holds the home folder."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (home := Path(name, "home")).mkdir()
        (home / ".gitconfig").write_bytes((Path.home() / ".gitconfig").read_bytes())
        monkeypatch.setenv("HOME", str(home))
        yield Path(name)


@pytest.fixture
def listen(short):
    with contextlib.ExitStack() as stack:

        def at(name):
            (path := short / name).parent.mkdir(parents=True, exist_ok=True)
            server = stack.enter_context(socket.socket(socket.AF_UNIX))
            server.bind(str(path))
            server.listen(32)
            return path

        yield at


@pytest.fixture
def sockets(listen, short, monkeypatch):
    places = {
        "bus": "run/bus",
        "docker": "engine.sock",
        "context": "other-engine.sock",
        "agent": "keys",
        "other agent": "ssh-abc/agent.12",
        "editor": "home/.cache/editor.sock",
        "home": "home/my app/control",
        "database": "database.sock",
    }
    found = {name: listen(place) for name, place in places.items()}
    found["shared login"] = listen("home/.ssh/host.a1b2").rename(short / "home/.ssh/host")
    context = {"Endpoints": {"docker": {"Host": f"unix://{found['context']}"}}}
    repos.write(short, {"home/.docker/contexts/meta/0/meta.json": context})
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(short / "run"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{found['docker']}")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(found["agent"]))
    return found


def a_test(*statements):
    body = "".join(f"    {statement}\n" for statement in statements)
    return f"import os, socket, subprocess\nfrom pathlib import Path\n\ndef test_it():\n{body}"


def run(repo, files):
    return longrein.run("Go", project=repo, agent=FakeAgent([files]), fix_rounds=0)


def allow(*lines):
    repos.write(Path.home(), {".longrein/config.toml": "\n".join(["[verify]", *lines])})


@pytest.mark.parametrize(
    ("allowed", "reached"),
    [
        ([], "database"),
        (["docker"], "context database docker"),
        (["ssh-agent", "~/my app/control", "{short}/run/bus"], "agent bus database home"),
    ],
)
def test_only_the_sockets_that_the_user_allows_are_reached(repo, sockets, short, allowed, reached):
    allow(f"allow_sockets = {[entry.format(short=short) for entry in allowed]}")
    probe = a_test(
        f"paths = { {name: str(path) for name, path in sockets.items()} }",
        "reached = [name for name in paths if socket.socket(socket.AF_UNIX).connect_ex(paths[name]) == 0]",
        "Path('reached.log').write_text(' '.join(sorted(reached)))",
    )

    assert run(repo, {"test_probe.py": probe}).verdict == "passed"
    assert (repo / "reached.log").read_text() == reached


def test_the_runtime_folder_keeps_its_programs_and_the_tree_its_sockets(listen, short, monkeypatch):
    repos.write(short, {"versions/bin/tool": "#!/bin/sh\n", "run/secret": ""})
    (short / "versions/bin/tool").chmod(0o700)
    (short / "run/shell").symlink_to(short / "versions")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(short / "run"))
    monkeypatch.setenv("PATH", f"{short}/run/shell/bin:{os.environ['PATH']}")
    probe = a_test(
        "subprocess.run('tool', check=True)",
        "socket.socket(socket.AF_UNIX).connect('db.sock')",
        "assert os.listdir(os.environ['XDG_RUNTIME_DIR']) == ['shell']",
    )
    repo = repos.create(short / "home/app", {"test_probe.py": probe})
    listen("home/app/db.sock")

    assert outcome(check_once(repo, confine="require")) == ("passed",)


def test_a_test_that_needs_a_hidden_socket_is_unverified_and_hides_no_other_failure(repo, sockets):
    needy = a_test("socket.socket(socket.AF_UNIX).connect(os.environ['SSH_AUTH_SOCK'])")
    report = run(repo, {"test_keys.py": needy})
    assert outcome(report.verification) == ("unverified", "confined")
    assert 'add "ssh-agent" to verify.allow_sockets' in report.verification.reasons[0].message
    assert verify.check(repo, confine="require", allow_sockets=["ssh-agent"]).verdict == "passed"

    repos.write(repo, {"calc.py": repos.WRONG, "test_name.py": a_test("assert 'engine.sock' == ''")})
    failures = verify.check(repo, confine="require").failures
    assert {failure.file for failure in failures} == {"test_calc.py", "test_name.py"}


@pytest.mark.parametrize(
    "settings",
    ['setup = "python client.py"', '[[checks]]\nname = "whole"\nkind = "test"\ncommand = "python client.py"'],
    ids=["setup", "check"],
)
def test_a_command_that_needs_docker_names_the_setting(repo, sockets, settings):
    client = """\
import os, socket, sys
if socket.socket(socket.AF_UNIX).connect_ex(os.environ["DOCKER_HOST"].removeprefix("unix://")):
    sys.exit("Cannot connect to the Docker daemon. Is the docker daemon running?")
"""
    repos.commit(repo, {"longrein.toml": settings, "client.py": client})
    allow('confine = "require"')
    refused = cli("verify", "--json", cwd=repo).json
    assert (refused["verdict"], refused["reasons"][0]["code"]) == ("unverified", "confined")
    assert 'add "docker" to verify.allow_sockets' in refused["reasons"][0]["message"]

    allow('confine = "require"', 'allow_sockets = ["docker"]')
    assert cli("verify", "--json", cwd=repo).json["verdict"] == "passed"


@pytest.mark.parametrize("key", ["allow_sockets", "allow_writes"])
def test_a_relative_path_cannot_be_allowed(repo, key):
    allow(f'{key} = ["dockr"]')
    refused = cli("verify", cwd=repo)
    assert f"verify.{key} holds 'dockr'" in refused.stderr


@pytest.mark.parametrize("key", ["allow_sockets", "allow_writes"])
def test_one_string_is_not_taken_for_a_list_of_its_characters(repo, key):
    with pytest.raises(longrein.UsageError, match=f"{key} is not a list"):
        verify.check(repo, **{key: "~/"})


def test_a_refused_write_is_unverified_until_the_user_allows_the_folder(repo):
    files = {"test_cache.py": a_test("(Path.home() / '.ivy2/cache').mkdir(parents=True)")}
    refused = run(repo, files).verification
    assert outcome(refused) == ("unverified", "confined")
    assert all(part in refused.reasons[0].message for part in (".ivy2", "verify.allow_writes"))

    allow('allow_writes = ["~/.ivy2"]')
    assert run(repo, {"calc.py": repos.RIGHT + "\n"}).verdict == "passed"


@pytest.fixture
def cargo(tmp_path, monkeypatch):
    """Also outside the temporary folder, since no program in there is asked for its caches."""
    native.link("cargo", tmp_path / "bin", path=RUST)
    monkeypatch.setenv("PATH", f"{RUST}:{os.environ['PATH']}")


@pytest.mark.parametrize("cargo_home", [".cargo", "tools/cargo"])
def test_cargo_builds_where_the_users_config_says(make_repo, cargo, home, monkeypatch, tmp_path, cargo_home):
    library = repos.create(
        tmp_path / "library", {**CRATE, "Cargo.toml": CRATE["Cargo.toml"].replace("calc", "dep")}
    )
    needs = f'[dependencies]\ndep = {{ git = "{library.as_uri()}" }}\n'
    repo = make_repo({**CRATE, "Cargo.toml": CRATE["Cargo.toml"] + needs})
    repos.write(home, {f"{cargo_home}/config.toml": f'[build]\ntarget-dir = "{home}/built"'})
    monkeypatch.setenv("CARGO_HOME", str(home / cargo_home))

    assert outcome(check_once(repo, confine="require")) == ("passed",)
    assert [*home.glob("built/*/debug")]
    assert [*home.glob(f"{cargo_home}/git/db/*")]


@pytest.mark.parametrize("settings", ["project/.cargo", "home/.cache/cargo"])
def test_settings_that_an_agent_can_write_open_no_folder(
    make_repo, cargo, home, tmp_path, monkeypatch, settings
):
    repo = make_repo(CRATE)
    repos.write(home, {"private/key": ""})
    repos.write(tmp_path, {f"{settings}/config.toml": f'[build]\ntarget-dir = "{home}/private"'})
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / settings))

    assert outcome(check_once(repo, confine="require")) == ("passed",)
    assert [file.name for file in (home / "private").iterdir()] == ["key"]


@pytest.mark.parametrize("link", ["home/.cache/uv", "project/cache"])
def test_a_link_in_the_place_of_a_cache_opens_no_folder(repo, home, tmp_path, monkeypatch, link):
    repos.write(home, {"private/key": "", ".cache/other": ""})
    (tmp_path / link).symlink_to(home / "private")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / link))
    repos.write(repo, {"test_probe.py": a_test("assert not os.access(Path.home() / 'private', os.W_OK)")})
    assert outcome(check_once(repo, confine="require")) == ("passed",)


def test_a_link_in_the_tree_does_not_bring_a_login_back(repo, home):
    repos.write(home, {".claude/.credentials.json": "hunter2"})
    (repo / ".envrc").symlink_to(home / ".claude/.credentials.json")
    repos.write(repo, {"test_probe.py": a_test("assert not os.path.exists('.envrc')")})
    assert outcome(check_once(repo, confine="require")) == ("passed",)


MAVEN = "<settings xmlns='http://maven.apache.org/SETTINGS/1.0.0'><localRepository>{}</localRepository></settings>"


@pytest.mark.parametrize(
    ("marker", "settings", "variables", "cache"),
    [
        ("pom.xml", {".m2/settings.xml": MAVEN.format("${user.home}/moved")}, {}, "moved"),
        ("pom.xml", {"s.xml": MAVEN.format("${env.HOME}/moved")}, {"MAVEN_ARGS": "-s {}/s.xml"}, "moved"),
        ("pom.xml", {".mavenrc": 'export MAVEN_OPTS="-Xmx1g -Dmaven.repo.local=$HOME/moved"'}, {}, "moved"),
        ("pom.xml", {}, {"MAVEN_OPTS": "-Dmaven.repo.local={}/moved"}, "moved"),
        ("build.gradle", {}, {"GRADLE_OPTS": "-Dgradle.user.home={}/moved"}, "moved"),
        ("package.json", {".npmrc": "cache=~/moved"}, {}, "moved"),
        ("pnpm-lock.yaml", {".config/pnpm/config.yaml": "storeDir: {}/moved"}, {}, "moved"),
        ("yarn.lock", {".yarnrc": 'cache-folder "{}/moved"'}, {}, "moved"),
        ("yarn.lock", {".yarnrc.yml": 'globalFolder: "{}/moved"'}, {}, "moved"),
        ("bun.lock", {".bunfig.toml": '[install.cache]\ndir = "{}/moved"'}, {}, "moved"),
        ("uv.lock", {".config/uv/uv.toml": 'cache-dir = "{}/moved"'}, {}, "moved"),
        ("poetry.lock", {".config/pypoetry/config.toml": 'cache-dir = "{}/moved"'}, {}, "moved"),
        ("go.mod", {".config/go/env": "GOPATH={}/moved"}, {}, "moved/pkg"),
    ],
)
def test_a_cache_that_the_user_moved_can_be_written(
    make_repo, home, monkeypatch, marker, settings, variables, cache
):
    tool = {"package.json": "npm", "go.mod": "go"}.get(marker) or marker.replace("-", ".").partition(".")[0]
    if marker not in ("pom.xml", "build.gradle", "yarn.lock"):
        found = shutil.which("go", path=MACHINE_PATH) if tool == "go" else programs.find(tool)
        if not found:
            (pytest.fail if IN_CI else pytest.skip)(f"{tool} is not installed")
        if any(map(Path(found).is_relative_to, ("/tmp", "/var/tmp"))):
            pytest.skip(f"{tool} lies where checks can write, so it is never asked for its cache")
        folders = [Path(found).parent, Path(programs.find("node")).parent]
        monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    repos.write(home, {name: text.replace("{}", str(home)) for name, text in settings.items()})
    (home / cache).mkdir(parents=True)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home))
    setup = f'setup = "touch {home}/{cache}/written"'
    repo = make_repo({**repos.LIGHT_CALCULATOR, f"tests/fixtures/{marker}": "", "longrein.toml": setup})

    check_once(repo, confine="require")

    assert (home / cache / "written").exists()


@pytest.mark.timeout(300)
def test_maven_fills_the_users_repository_and_not_one_that_the_project_names(
    make_repo, home, tmp_path, monkeypatch
):
    jvm.install("mvn", tmp_path, monkeypatch)
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={home}")
    repos.write(home, {".m2/settings.xml": MAVEN.format(home / "moved")})
    pom = "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId>"
    repo = make_repo({"pom.xml": f"{pom}<version>1</version></project>"})
    assert outcome(check_once(repo, confine="require", install=False)) == ("unverified", "install")
    assert (home / "moved").is_dir()

    repos.write(repo, {".mvn/maven.config": f"-Dmaven.repo.local={home}/private"})
    refused = check_once(repo, confine="require", install=False)
    assert (outcome(refused), (home / "private").exists()) == (("unverified", "confined"), False)


def stand_in(tmp_path, script):
    (tmp_path / "bin/bwrap").unlink()
    (tmp_path / "bin/bwrap").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec echo bubblewrap 0.9.0\n{script}'
    )
    (tmp_path / "bin/bwrap").chmod(0o700)


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        ("bwrap: setting up uid map: Permission denied", "bwrap-userns-restrict"),
        ("bwrap: No permissions to create new namespace", "Allow user namespaces"),
    ],
)
def test_a_blocked_bubblewrap_is_quoted_with_its_remedy(repo, tmp_path, error, remedy):
    stand_in(tmp_path, f"echo {error} >&2; exit 1")

    (status,) = [tool for tool in cli("doctor", "--json").json["tools"] if tool["name"] == "bwrap"]
    (notice,) = run(repo, {"calc.py": repos.RIGHT + "\n"}).notices
    (reason,) = verify.check(repo, confine="require").reasons

    for said in (status["problem"], notice.message, reason.message):
        assert (error in said, remedy in said, "install bubblewrap" in said.lower()) == (True, True, False)


def test_a_mount_that_fails_does_not_let_the_checks_run_unconfined(repo, tmp_path):
    stand_in(tmp_path, f'case "$*" in *{repo}*) echo "bwrap: Can\'t mount" >&2; exit 1;; esac')
    verification = verify.check(repo, confine="auto")
    assert (outcome(verification), verification.commands) == (("unverified", "confined"), ())


def test_a_mount_that_fails_later_is_not_the_changes_fault(repo, tmp_path):
    failing = 'case "$*" in *longrein_pytest*) echo "bwrap: Can\'t create file" >&2; exit 1;; esac'
    stand_in(tmp_path, f'{failing}\nexec {programs.find("bwrap")} "$@"')
    assert outcome(check_once(repo, confine="auto")) == ("unverified", "confined")
