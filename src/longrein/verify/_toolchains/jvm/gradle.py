"""The modules of Gradle builds."""

from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence

from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.jvm import settings, sources
from longrein.verify._toolchains.jvm.facts import SUFFIXES
from longrein.verify._toolchains.jvm.gradle_model import BUILD_FILES, GradleBuild, read_build
from longrein.verify._toolchains.jvm.gradle_run import GradleRun
from longrein.verify._toolchains.jvm.proof.direct import direct_checks
from longrein.verify._toolchains.jvm.rivals import gives_way

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_MANIFESTS = (*_SETTINGS, "build.gradle", "build.gradle.kts")


class Gradle:
    name = "gradle"
    settings_files = ("*.gradle", "*.gradle.kts", "gradle.properties", "gradlew")

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        builds: dict[str, GradleBuild] = {}
        unchecked: list[Module] = []
        with_settings = sources.manifest_folders(workspace, _SETTINGS)
        for folder in sources.manifest_folders(workspace, _MANIFESTS):
            known = {project.folder for build in builds.values() for project in build.projects}
            if folder in known or "buildSrc" in folder.split("/") or gives_way(self.name, folder, workspace):
                continue
            if any(layout.contains(module.path, folder) for module in unchecked):
                continue
            nested = any(layout.contains(root, folder) for root in builds)
            wanted = layout.may_be_module(folder) or any(
                folder in build.included for build in builds.values()
            )
            if wanted and (folder in with_settings or not nested):
                try:
                    builds[folder] = await read_build(folder, workspace)
                except UnverifiableError as error:
                    unchecked.append(sources.unchecked(self.name, folder, error, workspace))
            elif nested:
                stray = UnverifiableError(f"The Gradle project in {folder} is not in the default build.")
                unchecked.append(sources.unchecked(self.name, folder, stray, workspace, implied=True))
        return [*(module for root in builds for module in self._modules(root, builds, workspace)), *unchecked]

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        checks: Iterable[Check] | None = direct_checks(job, workspace)
        if checks is None:
            checks = GradleRun(job, (await read_build(job.root, workspace)).projects, workspace).checks()
        for check in checks:
            yield check

    def is_test(self, path: str) -> bool:
        return sources.is_test(path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        if old is None and new and layout.named(path, ["build.*"]) and not settings.may_silence_tests(new):
            return new  # A new project, which the others may not build without.
        if old and new and not layout.named(path, ["gradlew"]) and settings.script_tests_alike(old, new):
            return new
        return old

    def _modules(
        self, root: str, builds: Mapping[str, GradleBuild], workspace: Workspace
    ) -> Iterator[Module]:
        build = builds[root]
        included = [
            _name(other, project.path)
            for other in build.included
            if other in builds
            for project in builds[other].projects
        ]
        # A project without sources is there to configure those below it.
        containers = {
            project.path
            for project in build.projects
            if not sources.files_in([*project.source_folders, layout.join(project.folder, "src")], workspace)
        }
        for project in build.projects:
            needs = [*project.needs, *(path for path in containers if path == project.parent)]
            folders = [*project.source_folders, *project.test_folders]
            yield Module(
                toolchain=self.name,
                path=project.folder,
                name=_name(root, project.path),
                needs=frozenset([*(_name(root, path) for path in needs), *included]),
                root=root,
                shared_files=BUILD_FILES,
                inputs=sources.borrowed_files(project.folder, folders, workspace),
                exact=True,
                suffixes=SUFFIXES,
            )


def _name(root: str, path: str) -> str:
    """Two builds may both have a `:core`."""
    return path if root == "." else f"{root}{path}"
