"""How the build started its tests in the verdict's run, so that a trial can do without the build tool."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from longrein._core.tables import table
from longrein.verify._model.contract import Workspace
from longrein.verify._toolchains.reports.junit import read_junit, read_xml
from longrein.verify._toolchains.reports.report_files import read_json

# Surefire brings these along itself, and leaves them in the repository: each for the library before it.
_COMPANIONS = (
    ("junit-platform-commons", "junit-platform-launcher"),
    ("junit-platform-commons", "junit-platform-engine"),
    ("junit-jupiter-api", "junit-jupiter-engine"),
)


@dataclass(frozen=True, kw_only=True)
class JvmLaunch:
    java: str
    options: tuple[str, ...]
    class_path: tuple[str, ...]
    folder: str
    tests: tuple[str, ...]
    """Those that passed."""
    classes: tuple[str, ...]
    """The outermost ones that hold them."""


def note(module: str, launches: Sequence[JvmLaunch | None], workspace: Workspace) -> None:
    if None not in launches:
        workspace.notes[JvmLaunch, module] = launches


def noted(module: str, workspace: Workspace) -> Sequence[JvmLaunch] | None:
    return workspace.notes.get((JvmLaunch, module))


def of_gradle(reports: Path, workspace: Workspace) -> Iterator[JvmLaunch | None]:
    """From what report.gradle left for each test task."""
    for folder in sorted({file.parent for file in reports.glob("*/TEST-*.xml")}):
        about = table(read_json(folder.with_name(f"{folder.name}.json")))
        yield _launch(folder, workspace, **about) if about else None


def of_surefire(
    reports: Path, pom: Element, settings: Element | None, workspace: Workspace
) -> Iterator[JvmLaunch | None]:
    if not (report := next(reports.glob("TEST-*.xml"), None)):
        return
    top = read_xml(report)
    said = {
        entry.get("name"): entry.get("value", "")
        for entry in (top.iter("property") if top is not None else ())
    }
    if not {"java.home", "user.dir", "surefire.test.class.path"} <= said.keys():
        yield None
        return
    settings = Element("none") if settings is None else settings
    line = settings.findtext(".//argLine") or pom.findtext("properties/argLine") or ""
    variables = (entry.tag for entry in settings.findall(".//systemPropertyVariables/*"))
    options = [*(word.strip("\"'") for word in re.sub(r"[@$]\{.*?\}", "", line).split()), "-ea"]
    options += (f"-D{name}={said[name]}" for name in ("basedir", *variables) if name in said)
    paths = (said["surefire.test.class.path"], said.get("jdk.module.path", ""))
    class_path = [entry for path in paths for entry in path.split(os.pathsep) if entry]
    yield _launch(
        reports,
        workspace,
        java=f"{said['java.home']}/bin/java",
        options=options,
        class_path=[*class_path, *_companions(class_path)],
        folder=said["user.dir"],
    )


def _companions(class_path: Sequence[str]) -> Iterator[str]:
    for jar in map(Path, class_path):
        version, library = jar.parent.name, jar.parent.parent
        wanted = (
            library.with_name(name) / version / f"{name}-{version}.jar"
            for by, name in _COMPANIONS
            if by == library.name
        )
        yield from (str(file) for file in wanted if file.is_file())


def _launch(
    reports: Path,
    workspace: Workspace,
    *,
    java: str,
    options: Sequence[str],
    class_path: Sequence[str],
    folder: str,
) -> JvmLaunch:
    files = sorted(reports.glob("TEST-*.xml"))
    results = read_junit(files, workspace)
    return JvmLaunch(
        java=java,
        options=tuple(option for option in options if not re.match("-javaagent:.*jacoco", option)),
        class_path=tuple(class_path),
        folder=folder,
        tests=tuple(
            str(case.name) for case in (results.cases if results else ()) if case.outcome == "passed"
        ),
        classes=tuple(
            dict.fromkeys(re.split(r"\$|#24", file.stem.removeprefix("TEST-"))[0] for file in files)
        ),
    )
