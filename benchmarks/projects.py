"""What the benchmarks on real repositories share."""

import os
import shlex
import subprocess
import time

OWN_COMMANDS = {
    "go.mod": "go test -count=1 ./...",
    "Cargo.toml": "cargo test --workspace --offline",
    "pom.xml": "mvn --offline --quiet test",
    "build.gradle*": "gradle --offline --no-daemon cleanTest test",
    "package.json": "npm test",
    "*": ".venv/bin/python -m pytest -q",
}
LONG_SUITE = 10  # Seconds.


def timed(action):
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def own_command(repo, command="", *, timeout=None):
    """Whether it passes."""
    argv = shlex.split(command or next(usual for name, usual in OWN_COMMANDS.items() if any(repo.glob(name))))
    env = {**os.environ, "PYTHONPATH": str(repo / "src")}  # Its editable install leads to the clone.
    env["PATH"] = f"{repo}/.venv/bin{os.pathsep}{env['PATH']}"
    limit = ["timeout", "--signal=KILL", str(timeout)] if timeout else []  # It ends the children too.
    done = subprocess.run([*limit, *argv], cwd=repo, env=env, capture_output=True, input=b"")
    if timeout and done.returncode in (-9, 137):
        raise subprocess.TimeoutExpired(argv, timeout)
    return not done.returncode


def share(label, outcomes, limit):
    outcomes = list(outcomes)
    if outcomes:
        part, whole = sum(outcomes), len(outcomes)
        print(f"{label}: {part} of {whole}, {part / whole:.1%} (limit {limit}%)")
