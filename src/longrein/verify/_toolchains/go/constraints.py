"""The build tags, and the system, that a file asks for."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import PurePosixPath

from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep, values_of

LEFT_OUT = (__name__, "left out")
"""The key in a workspace's notes for the changed files that go does not compile here."""

_UNIX = (
    "linux",
    "darwin",
    "freebsd",
    "openbsd",
    "netbsd",
    "dragonfly",
    "solaris",
    "illumos",
    "aix",
    "android",
)
_SYSTEMS = (*_UNIX, "windows", "plan9", "js", "wasip1")
_MACHINES = (
    "amd64",
    "arm64",
    "386",
    "arm",
    "riscv64",
    "ppc64",
    "ppc64le",
    "s390x",
    "loong64",
    "mips64",
    "wasm",
)
_USUAL_MACHINE = {"js": "wasm", "wasip1": "wasm", "aix": "ppc64", "android": "arm64"}
_MOST_TAGS = 6


@dataclass(frozen=True, kw_only=True)
class BuildTarget:
    tags: tuple[str, ...]
    env: Mapping[str, str]


def runs_tests(step: RoutineStep) -> bool:
    return (step.program, *step.words[1:2]) == ("go", "test") or step.program == "gotestsum"


def tags_to_test(workspace: Workspace) -> list[str]:
    """Those that changed files ask for, and that the project's own tests run with."""
    given = (
        value
        for step in workspace.routine.calling(runs_tests)
        for value in values_of(step.words, "-tags", "--tags")
    )
    offered = {tag for value in given for tag in re.split("[ ,]", value)}
    targets = (target_in(path, workspace) for path in workspace.changed if offered and path.endswith(".go"))
    return sorted({tag for target in targets if target and offered >= {*target.tags} for tag in target.tags})


def left_out(workspace: Workspace) -> dict[str, BuildTarget]:
    targets = {path: target_in(path, workspace) for path in workspace.notes.get(LEFT_OUT, ())}
    return {path: target for path, target in targets.items() if target}


def target_in(path: str, workspace: Workspace) -> BuildTarget | None:
    file = workspace.root / path
    if not file.is_file() or file.name.startswith(("_", ".")):
        return None
    return target_of(path, file.read_text(errors="replace").partition("\npackage ")[0])


def target_of(path: str, head: str) -> BuildTarget | None:
    """The least that has go compile the file. None if nothing does, or if it is meant to stand alone."""
    line = re.search(r"(?m)^//go:build (.{1,300})$", head)
    words = list(dict.fromkeys(re.findall(r"[\w.]+", line[1]))) if line else []
    named = PurePosixPath(path).stem.removesuffix("_test").split("_")[1:][-2:]
    systems: list[str | None] = [each for each in named if each in _SYSTEMS] or [None, *_SYSTEMS]
    machines: list[str | None] = [each for each in named if each in _MACHINES] or [
        None,
        *(w for w in words if w in _MACHINES),
    ]
    own = [
        w for w in words if w not in (*_SYSTEMS, *_MACHINES, "unix", "gc", "cgo") and not w.startswith("go1")
    ]
    if "ignore" in own or len(own) > _MOST_TAGS:
        return None
    choices = (tags for size in range(len(own) + 1) for tags in combinations(own, size))
    names_one = not {*_SYSTEMS, "unix"}.isdisjoint(words)
    for tags, system, machine in product(choices, systems, machines):
        machine = machine or _USUAL_MACHINE.get(system or "")
        true = {*tags, system, machine or "amd64", "gc", "unix" if system in _UNIX else None}
        true.update(word for word in words if word.startswith("go1"))
        if (system or not names_one) and (not line or _holds(line[1], true)):
            env = {"GOOS": system, "GOARCH": machine}
            return BuildTarget(tags=tags, env={name: value for name, value in env.items() if value})
    return None


def _holds(constraint: str, true: Collection[str | None]) -> bool:
    def value(node: ast.expr) -> bool:
        match node:
            case ast.BoolOp(op=op, values=parts):
                return (all if isinstance(op, ast.And) else any)(map(value, parts))
            case ast.UnaryOp(operand=inner):
                return not value(inner)
        return isinstance(node, ast.Constant) and node.value is True

    text = re.sub(r"[\w.]+", lambda word: str(word[0] in true), constraint)
    try:
        return value(
            ast.parse(
                text.replace("&&", " and ").replace("||", " or ").replace("!", " not ").strip(), mode="eval"
            ).body
        )
    except (SyntaxError, ValueError, MemoryError):
        return False
