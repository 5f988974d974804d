"""The features that changed code needs, and that a plain build leaves off."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep, values_of
from longrein.verify._project import layout
from longrein.verify._toolchains.cargo.crates import CargoProject, Crate

TESTED = "tested features"
"""With a crate's folder, the key in a workspace's notes for those that its tests ran with."""

_FEATURE = r'(not\(\s*)?feature\s*=\s*"([^"]+)"'
_EVERY = ("--all-features", "--each-feature", "--feature-powerset")


def subcommand_of(step: RoutineStep) -> tuple[str, ...]:
    return tuple(word for word in step.words[1:] if step.program == "cargo" and not word.startswith("+"))


def runs_tests(step: RoutineStep) -> bool:
    return not {"test", "nextest", "llvm-cov"}.isdisjoint(subcommand_of(step)[:2])


def wanted_by_changes(crate: Crate, project: CargoProject, workspace: Workspace) -> tuple[set[str], set[str]]:
    """Those to turn on, and the default ones that some of the code is for the lack of."""
    sources = layout.files_by_folder(project.crates, (p for p in workspace.files if p.endswith(".rs")))[
        crate.folder
    ]
    changed = [path for path in sources if path in workspace.changed] if crate.features else []
    named = {
        (bool(lack), name)
        for text in _conditions(changed, sources, workspace)
        for lack, name in re.findall(_FEATURE, text)
    }
    named |= {(False, name) for path in changed for name in crate.required_features.get(path, ())}
    on = {
        name
        for lack, name in named
        if not lack and name in crate.features and not re.search("nightly|unstable", name)
    }
    default = crate.implied_by(["default"])
    return on - default, {name for lack, name in named if lack and name in default}


def flags_to_test(crates: Iterable[Crate], project: CargoProject, workspace: Workspace) -> list[str]:
    """Of those, the ones that the project's own tests run with. A copy runs with the same, if it has them."""
    steps = [step for step in workspace.routine.calling(runs_tests) if not step.words[1].startswith("+")]
    has_all = any(flag in step.words for step in steps for flag in _EVERY)
    given = {
        n.rpartition("/")[2]
        for s in steps
        for v in values_of(s.words, "--features", "-F")
        for n in re.split("[ ,]", v)
    }
    names: list[str] = []
    for crate in crates if has_all or given else ():
        key = (__name__, crate.folder)
        if key not in workspace.notes:
            workspace.notes[key] = wanted_by_changes(crate, project, workspace)[0]
        offered = crate.features.keys() if has_all else crate.implied_by(given)
        tested = workspace.notes[key].intersection(offered)
        workspace.notes.setdefault((TESTED, crate.folder), tested)
        # Under the old resolver, the top crate cannot be named.
        names += (name if crate.folder == project.root else f"{crate.name}/{name}" for name in sorted(tested))
    return [f"--features={','.join(names)}"] if names else []


def _conditions(changed: Iterable[str], sources: Iterable[str], workspace: Workspace) -> Iterator[str]:
    """The changed files, and the attributes on the `mod` lines that lead to them."""
    names: set[str] = set()
    for path in changed:
        yield (workspace.root / path).read_text(errors="replace") if (workspace.root / path).is_file() else ""
        names.update(map(re.escape, PurePosixPath(path).with_suffix("").parts))
    declaration = rf"(?m)((?:^[ \t]*#\[.*\n)+)[ \t]*(?:pub\S* +)?mod +(?:{'|'.join(names)}) *;"
    for file in (workspace.root / path for path in sources if names):
        yield from re.findall(declaration, file.read_text(errors="replace")) if file.is_file() else ()
