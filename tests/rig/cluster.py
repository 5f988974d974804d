"""A PostgreSQL server on loopback, and workers that share it."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from rig import forking, repos
from rig.faces import PATIENCE, wait_until

_SEARCH = os.pathsep.join([*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]])
INITDB = shutil.which("initdb", path=_SEARCH)


@contextlib.contextmanager
def postgres():
    """Yields its address, without a database's name."""
    as_someone = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        if as_someone:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            argv = [Path(INITDB).with_name(program), "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL, **as_someone)

        run("initdb", "--auth=trust", "--username=test", "--no-sync", "--encoding=UTF8", "--locale=C")
        run("pg_ctl", "start", "--log=log", f"--options=-p {port} -h 127.0.0.1 -k '' -c fsync=off")
        try:
            yield f"postgresql://test@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def with_origin(repo):
    origin = repo.with_name("origin.git")
    repos.git(repo.parent, "init", "--quiet", "--bare", origin)
    repos.git(repo, "remote", "add", "origin", origin)
    repos.git(repo, "push", "--quiet", "--set-upstream", "origin", "main")
    return origin


class Workers(contextlib.AbstractContextManager):
    """Each with a state folder of its own, as on another machine."""

    def __init__(self, folder):
        self._folder = folder
        self._processes = []

    def __exit__(self, *exception):
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            process.wait(PATIENCE)

    def start(self, name, *arguments, config="", **variables):
        state = self._folder / name
        repos.write(state, {"config.toml": config, "out": ""})
        with (state / "out").open("w") as out:
            env = os.environ | {"LONGREIN_HOME": str(state), **variables}
            process = forking.shared().start(["worker", *arguments], env=env, output=out)
        self._processes.append(process)
        return process

    def log(self, name):
        return (self._folder / name / "out").read_text()

    def wait_until_ready(self, *names):
        wait_until(
            lambda: all("takes tasks" in self.log(name) or "Error" in self.log(name) for name in names)
        )
