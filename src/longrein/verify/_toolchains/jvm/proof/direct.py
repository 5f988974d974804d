"""A trial without the build tool, which takes several times as long to start as a few tests take to run.

The copy gets the classes that the verdict's run built, and javac compiles only what a trial alters.
"""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from longrein._core.values import Reason
from longrein.verify._model.contract import SKIPPED_BUILDS, BuildJob, Check, Module, Workspace
from longrein.verify._model.readings import Results
from longrein.verify._toolchains.jvm.proof.launches import JvmLaunch, noted
from longrein.verify._toolchains.reports.report_files import case, new_report

_RUNNER = Path(__file__).with_name("LongreinTrial.java")
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
_FIELD = re.compile(rb"(\w+)\s*=\s*([^;{]*);")
_CONSTANT_NAME = rb"[A-Z][A-Z\d_]*"


def direct_checks(job: BuildJob, workspace: Workspace) -> list[Check] | None:
    """None if the build tool has to run."""
    trial = workspace.trial
    if not trial or trial.needs_builds or not all(path.endswith(".java") for path in trial.altered):
        return None
    launches = [(module, noted(module.id, workspace)) for module in job.test]
    if any(own is None for _, own in launches):
        return None
    trial.kept[SKIPPED_BUILDS] = "some"
    checks = (_check(module, launch, workspace) for module, own in launches for launch in own or ())
    return [check for check in checks if check]


def _check(module: Module, launch: JvmLaunch, workspace: Workspace) -> Check | None:
    assert workspace.trial
    files = {name: _source_of(name, workspace) for name in launch.classes}
    chosen = dict.fromkeys(test.file for test in workspace.only if test.module == module.id)
    classes = [name for file in chosen for name in files if files[name] == file] if all(chosen) else []
    if not (classes := classes if chosen and all(chosen) else list(files)):
        return None
    order = new_report(workspace, "order").parent
    class_path = [_in_the_copy(entry, workspace) for entry in launch.class_path]
    sources = _sources(order / "classes", class_path, workspace)
    for name, lines in {"sources": sources, "tests": classes, "known": launch.tests}.items():
        (order / name).write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))
    if workspace.trial.stops_early:
        (order / "stops-early").touch()
    options = (option.replace(str(workspace.project), str(workspace.root)) for option in launch.options)
    # In a file, since a class path can outgrow a command line.
    joined = os.pathsep.join([str(order / "classes"), *class_path]).replace("\\", "\\\\").replace('"', '\\"')
    (order / "options").write_bytes(os.fsencode(f'-cp "{joined}"'))
    return Check(
        kind="test",
        label="java",
        argv=[launch.java, *_QUICK_START, *options, f"@{order / 'options'}", str(_RUNNER), str(order)],
        modules=[module],
        folder=os.path.relpath(launch.folder, workspace.project),
        read=lambda output: _read(order / "report", files, workspace),
    )


def _source_of(name: str, workspace: Workspace) -> str | None:
    ending = f"/{name.replace('.', '/')}."
    return next((path for path in workspace.files if ending in path), None)


def _in_the_copy(entry: str, workspace: Workspace) -> str:
    """Tests may write beside their resources."""
    original, project = Path(entry).resolve(), workspace.project.resolve()
    if not (original.is_relative_to(project) and original.is_dir()):
        return entry
    place = workspace.root / original.relative_to(project)
    if not os.path.lexists(place) and place.resolve().is_relative_to(workspace.root):
        shutil.copytree(original, place, symlinks=True)
    return str(place)


def _sources(classes: Path, class_path: Sequence[str], workspace: Workspace) -> list[str]:
    """With the users of an altered constant, into whose classes it is copied."""
    assert workspace.trial
    classes.mkdir()
    present = [path for path in workspace.trial.altered if (workspace.root / path).is_file()]
    for path in set(workspace.trial.altered).difference(present):
        hidden = classes / Path(path.rpartition("/java/")[2]).with_suffix(".class")
        hidden.parent.mkdir(parents=True, exist_ok=True)
        hidden.touch()  # It cannot be loaded, as if it were not there.
    if names := {name for path in present for name in _altered_constants(path, workspace)}:
        pattern = rb"\b(?:" + b"|".join(names) + rb")\b"
        built = (path for path in workspace.files if path.endswith(".java") and _is_built(path, class_path))
        present += (path for path in built if workspace.file_has(path, pattern))
    return [str(workspace.root / path) for path in dict.fromkeys(present)]


def _is_built(path: str, class_path: Sequence[str]) -> bool:
    name = Path(path.rpartition("/java/")[2]).with_suffix(".class")
    return any(Path(entry, name).is_file() for entry in class_path if not entry.endswith(".jar"))


def _altered_constants(path: str, workspace: Workspace) -> Iterator[bytes]:
    files = (top / path for top in (workspace.project, workspace.root))
    built, altered = (set(_FIELD.findall(file.read_bytes())) if file.is_file() else set() for file in files)
    is_constant = re.compile(_CONSTANT_NAME).fullmatch
    for name, _ in altered - built:
        if is_constant(name) or workspace.file_has(path, rb"\bstatic\b[^=;(]*\b" + name + rb"\s*="):
            yield name


def _read(report: Path, files: dict[str, str | None], workspace: Workspace) -> Results | None:
    if not report.is_file():
        return None
    lines = report.read_text(errors="replace").split("\n")
    cases = [
        case(
            workspace,
            name=name,
            file=files.get(owner.partition("$")[0]),
            outcome="passed" if outcome == "passed" else "failed",
            message=error,
        )
        for outcome, owner, name, error in (line.split("\0", 3) for line in lines if line.count("\0") >= 3)
    ]
    doubt = Reason(code="no-tests", message="The JVM ended before its tests had.")
    return Results.of(cases, None if "finished" in lines else doubt)
