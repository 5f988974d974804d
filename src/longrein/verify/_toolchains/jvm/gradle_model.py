"""The projects of a Gradle build, as Gradle itself configures them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._toolchains.jvm import sources
from longrein.verify._toolchains.jvm.launcher import ask_for_model, launcher
from longrein.verify._toolchains.reports.report_files import read_json

BUILD_FILES = ("*.gradle", "*.gradle.kts", "*gradle.properties", "*gradle/*", "*buildSrc/*", "*gradlew")


@dataclass(frozen=True, kw_only=True)
class GradleProject:
    path: str
    """Gradle's, such as `:services:api`. It need not match the folder."""
    folder: str
    parent: str | None
    needs: Sequence[str]
    test_tasks: Sequence[str]
    build_task: str | None
    java: bool
    source_folders: Sequence[str]
    test_folders: Sequence[str]

    @property
    def id(self) -> str:
        return f"gradle:{self.folder}"

    def task(self, name: str) -> str:
        return f"{self.path.rstrip(':')}:{name}"


@dataclass(frozen=True, kw_only=True)
class GradleBuild:
    projects: Sequence[GradleProject]
    included: Sequence[str]
    """The folders of the builds that it includes."""


def gradle(root: str, workspace: Workspace, script: str) -> list[str]:
    return [
        *launcher("gradle", "gradlew", root, workspace),
        *("--no-daemon", "--console=plain", "--no-configuration-cache", "--no-configure-on-demand"),
        # Isolation needs the configuration cache, and forbids what our scripts do.
        *("-Dorg.gradle.unsafe.isolated-projects=false", "-Dorg.gradle.isolated-projects=false"),
        "-Pkotlin.compiler.execution.strategy=in-process",  # Kotlin has a daemon of its own.
        *("--init-script", str(Path(__file__).with_name(script))),
    ]


async def read_build(root: str, workspace: Workspace) -> GradleBuild:
    answer = await ask_for_model(
        lambda file: [*gradle(root, workspace, "describe.gradle"), f"-Plongrein.answer={file}", "-q", "help"],
        root,
        workspace,
        build_files=BUILD_FILES,
        complaint=r"\* (?:Where|What went wrong):",
    )
    if not isinstance(model := read_json(answer), dict):
        raise UnverifiableError(f"Gradle's description of {root} is broken or over 64 MB.", code="manifest")

    def folders(paths: Sequence[str]) -> list[str]:
        return [workspace.from_top(path) for path in paths]

    projects = [
        GradleProject(
            path=entry["path"],
            folder=workspace.from_top(entry["folder"]),
            parent=entry["parent"],
            needs=entry["needs"],
            test_tasks=entry["tests"],
            build_task=entry["build"],
            java=entry["java"],
            source_folders=folders(entry["sources"]),
            test_folders=folders(entry["testSources"]),
        )
        for entry in model["projects"]
    ]
    places = {project.folder for project in projects}
    if len(places) < len(projects) or any(map(sources.is_outside, places)):
        raise UnverifiableError(f"Gradle projects of {root} share a folder, or lie outside this project.")
    return GradleBuild(projects=projects, included=folders(model["included"]))
