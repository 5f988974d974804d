"""The real Maven and Gradle, and Java sources for them."""

import contextlib
import fcntl
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from rig.programs import CACHE, TOOLS

_QUICK_START = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -XX:MetaspaceSize=256m"
    " -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
_CALL_MAVEN = """\
#!/bin/sh
call=$(mktemp -d "$0.XXXXXX") && mkfifo "$call/status" || exit
printf '%s\\0' "$PWD" "$@" > "$call/request"
echo "$call" > {calls}
read -r status < "$call/status"
cat "$call/output"
exit "$status"
"""
_IN_CI = os.environ.get("CI") == "true"
_PROGRAMS = {
    "java": shutil.which("java"),
    "mvn": shutil.which("mvn"),
    "gradle": shutil.which("gradle", path=TOOLS / "gradle/bin"),
}


def install(name, tmp_path, monkeypatch, program=None):
    _require(name)
    (tmp_path / "bin" / name).unlink(missing_ok=True)
    (tmp_path / "bin" / name).symlink_to(program or _PROGRAMS[name])
    for variable, value in environment(name).items():
        monkeypatch.setenv(variable, value)


def environment(name):
    """Downloads and compiled scripts are kept from test to test."""
    CACHE.mkdir(parents=True, exist_ok=True)
    own = {
        "gradle": {"GRADLE_USER_HOME": str(CACHE / "gradle")},
        "mvn": {"MAVEN_OPTS": f"-Dmaven.repo.local={CACHE / 'maven'}"},
    }
    return {
        "JAVA_HOME": str(Path(_PROGRAMS["java"]).resolve().parents[1]),
        "JAVA_TOOL_OPTIONS": _QUICK_START,
        "XDG_CACHE_HOME": str(CACHE),  # Which keeps it writable under bubblewrap.
        **own[name],
    }


def _require(name):
    for program in ("java", name):
        if not _PROGRAMS[program]:
            (pytest.fail if _IN_CI else pytest.skip)(f"{program} is not installed")


@contextlib.contextmanager
def turn_at(daemon):
    """A build that finds the daemon busy would start another."""
    with daemon.with_name("turn").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield daemon


@contextlib.contextmanager
def gradle_daemon(folder):
    """A `gradle` that sends every build to one daemon. The first worker starts it, and the last stops it."""
    _require("gradle")
    folder.mkdir(exist_ok=True)
    script, registry = folder / "gradle", f"-Dorg.gradle.daemon.registry.base={folder}"
    start = shlex.join([_PROGRAMS["gradle"], registry, "-Dorg.gradle.daemon.idletimeout=1200000"])
    env = {"HOME": str(folder), "PATH": os.defpath, "LANG": "C.UTF-8", **environment("gradle")}
    with (folder / "users").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        with turn_at(script):
            if not script.exists():
                script.write_text(f'#!/bin/bash\nexec {start} "${{@/#--no-daemon/--daemon}}"\n')
                script.chmod(0o700)
                (folder / "settings.gradle").touch()
                # Started here, it is no descendant of a check, and so outlives each.
                subprocess.run([script, "--quiet", "help"], cwd=folder, env=env, check=True)
        try:
            yield script
        finally:
            fcntl.flock(users, fcntl.LOCK_UN)
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if script.exists():  # Two may leave at the same moment.
                    subprocess.run([script, "--quiet", "--stop"], cwd=folder, env=env, check=True)
                    script.unlink()


@contextlib.contextmanager
def maven_daemon(folder):
    """An `mvn` that sends every build to one JVM. It does not pass the environment on."""
    _require("mvn")
    script, calls = folder / "mvn", folder / "calls"
    script.write_text(_CALL_MAVEN.format(calls=shlex.quote(str(calls))))
    script.chmod(0o700)
    os.mkfifo(calls)
    env = {"HOME": str(folder), "PATH": os.defpath, "LANG": "C.UTF-8", **environment("mvn")}
    about = subprocess.check_output([_PROGRAMS["mvn"], "--batch-mode", "--version"], env=env, text=True)
    maven = re.search("Maven home: (.*)", about)[1]
    libraries = os.pathsep.join(f"{maven}/{part}" for part in ("conf/logging", "boot/*", "lib/*"))
    java = [_PROGRAMS["java"], "-cp", libraries, f"-Dmaven.home={maven}", env["MAVEN_OPTS"]]
    start = shlex.join([*java, str(Path(__file__).with_name("WarmMaven.java"))])
    # It ends when we close the pipe, or die. It is no child of ours, as tests count those.
    with calls.open("r+b", buffering=0):
        subprocess.run(
            f"exec 3< calls; {start} <&3 > log 2>&1 &", shell=True, cwd=folder, env=env, check=True
        )
        yield script


def source(folder, name, body):
    return {f"{folder}/src/main/java/p/{name}.java": f"package p;\npublic class {name} {{\n{body}\n}}\n"}


def junit(folder, name, source_set="test", **methods):
    body = "".join(
        f"@org.junit.Test public void {method}() {{ {code}; }}\n" for method, code in methods.items()
    )
    head = "package p;\nimport static org.junit.Assert.*;\n"
    return {f"{folder}/src/{source_set}/java/p/{name}.java": f"{head}public class {name} {{\n{body}}}\n"}


def calculator(expression):
    body = f"public static int add(int a, int b) {{\nreturn {expression};\n}}\n"
    return source("lib", "Calc", body)


BRANCHING = source(
    "lib", "Calc", "public static int add(int a, int b) {\nif (a > 99)\nreturn 0;\nreturn b + a;\n}"
)


def passed_counts(report):
    return {module["path"]: module["tests"]["passed"] for module in report["modules"]}
