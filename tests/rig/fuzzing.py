"""Our parsers as functions of any text, with seeds. `make fuzz` gives each ten minutes."""

import asyncio
import json
import re
import subprocess
import tempfile
from pathlib import Path

from longrein.agents._access import prefixes, shell
from longrein.agents._access.policy import Action, decide
from longrein.agents._model.options import LaunchOptions
from longrein.agents._transport.wire import objects_in
from longrein.verify._gates.plans import plans_of
from longrein.verify._model.contract import Module, Workspace
from longrein.verify._project.project_file import ProjectFile
from longrein.verify._routine.reader import habits_for, read_routine
from longrein.verify._toolchains.cargo import results as cargo
from longrein.verify._toolchains.cargo.artifacts import CargoTarget
from longrein.verify._toolchains.go import results as go
from longrein.verify._toolchains.javascript.runners import results as javascript
from longrein.verify._toolchains.python import results as python
from longrein.verify._toolchains.reports import coverage_files, junit, tap
from rig import fuzz_seeds, records
from rig.automation import WORKFLOW, Files, workflow

# Whatever a wrong split lets through finds no program, no builtin and no file to write.
_PRINTS_ITS_WORDS = (
    "enable -n $(compgen -b | { while read b; do [ $b = printf ] || echo $b; done; }); printf '%s\\0' "
)


def shell_lines(kind, text, folder):
    """Bash has to find the same words."""
    action = Action(kind="command", tool="bash", command=shell.unwrap(text), cwd=folder)
    decide(action, LaunchOptions(project=folder, access="read-write", allow_commands=("npm test",)), rules=())
    prefixes.worth_offering(text)
    if links := shell.split(text):
        script = _PRINTS_ITS_WORDS + " ".join(word for link in links for word in link.quoted)
        bash = ["/bin/bash", "--restricted", "-f", "-c", script]
        printed = subprocess.run(
            bash, env={"PATH": "/none"}, cwd=folder, input=b"", capture_output=True
        ).stdout
        assert printed.decode().split("\0")[:-1] == [word for link in links for word in link.words]


def reports(kind, text, folder):
    (report := folder / "report.json").write_text(text)
    places = dict.fromkeys(("root", "project", "scratch", "state"), folder)
    unused = dict.fromkeys(("install", "build_only", "executor", "on_event"))
    space = Workspace(**places, **unused, files=[], changed=[], env={})
    package, crate = (
        Module(toolchain="go", path=".", name="p"),
        CargoTarget(module="cargo:.", file="src/lib.rs"),
    )
    readers = {
        "junit": lambda: junit.read_junit([report], space),
        "tap": lambda: tap.read_tap(text, space),
        "lcov": lambda: [*coverage_files.read_lcov(report, folder, space)],
        "istanbul": lambda: [*coverage_files.read_istanbul(report, folder, space)],
        "pytest": lambda: (python.read_records(report, text, space), python.doubt_of_imports(report, space)),
        "django": lambda: python.read_django(folder / "none", text, space),
        "node": lambda: javascript.read_node(report, space),
        "jest": lambda: javascript.read_jest(report, space),
        "mocha": lambda: javascript.read_mocha(report, space),
        "totals": lambda: javascript.read_summary(text),
        "go": lambda: go.read_results(report, [package], space),
        "cargo": lambda: cargo.read_results(report, {"calc": crate, "calc-0a": crate}, ".", space),
    }
    return readers[kind]()


def workflows(kind, text, folder):
    """A file may be unreadable, but for a reason that the reader meant: not for an exception of Python's."""
    files = Files(workflow("make lint; just lint; tox; nox; sh a.sh; npm run lint") | {kind: text})
    routine = read_routine(files)
    plans_of(routine, habits_for(files.paths), ProjectFile())
    assert [why for why in routine.unread.values() if re.match(r"\w+\(", why)] == []
    assert kind == WORKFLOW or WORKFLOW not in routine.unread


def agents_records(kind, text, folder):
    async def translate():
        records.translate(kind, [found for line in text.split("\n") for found in objects_in(line)], folder)

    asyncio.run(translate())


TARGETS = {
    "shell": (shell_lines, fuzz_seeds.SHELL_LINES),
    "reports": (reports, fuzz_seeds.REPORTS),
    "workflows": (workflows, fuzz_seeds.AUTOMATION),
    "records": (agents_records, {name: "\n".join(map(json.dumps, r)) for name, r in records.SAMPLES.items()}),
}


def main(name, *flags):
    """An input's first byte says which kind it is."""
    import atheris

    (read, seeds), corpus = TARGETS[name], Path(".tools/fuzz", name)
    kinds = list(seeds)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, kind in enumerate(kinds):
        (corpus / f"seed-{number}").write_bytes(bytes([number]) + seeds[kind].encode())
    (words := corpus.with_suffix(".words")).write_text("".join(f"{json.dumps(w)}\n" for w in fuzz_seeds.ODD))
    with tempfile.TemporaryDirectory() as folder:

        @atheris.instrument_func
        def one_input(data):
            if data:
                read(kinds[data[0] % len(kinds)], data[1:].decode(errors="replace"), Path(folder))

        limits = ["-max_total_time=600", "-timeout=5", "-max_len=4096", "-seed=1"]
        atheris.Setup(
            [name, str(corpus), f"-dict={words}", f"-artifact_prefix={corpus}-", *limits, *flags], one_input
        )
        atheris.Fuzz()
