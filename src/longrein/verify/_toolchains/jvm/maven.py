"""The modules of Maven builds."""

from collections.abc import AsyncGenerator, Iterable, Sequence

from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.jvm import settings, sources
from longrein.verify._toolchains.jvm.facts import SUFFIXES
from longrein.verify._toolchains.jvm.maven_model import MavenProject, read_reactor
from longrein.verify._toolchains.jvm.maven_run import MavenRun
from longrein.verify._toolchains.jvm.proof.direct import direct_checks
from longrein.verify._toolchains.jvm.rivals import gives_way

_SHARED_FILES = ("pom.xml", ".mvn/*", "mvnw")


class Maven:
    name = "maven"
    settings_files = ("pom.xml", "maven.config", "jvm.config", "mvnw")

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        modules: dict[str, Module] = {}
        optional: list[str] = []
        unreadable: list[str] = []
        for folder in sources.manifest_folders(workspace, ["pom.xml"]):
            if folder in modules or any(layout.contains(top, folder) for top in unreadable):
                continue
            if gives_way(self.name, folder, workspace):
                continue
            if any(layout.contains(top, folder) for top in optional) or not layout.may_be_module(folder):
                if any(layout.contains(top, folder) for top in modules):
                    error = UnverifiableError(f"The Maven project in {folder} is not in the default build.")
                    modules[folder] = sources.unchecked(self.name, folder, error, workspace, implied=True)
                continue
            try:
                for project in await read_reactor(folder, workspace):
                    modules[project.folder] = self._module(project, folder, workspace)
                    optional += project.optional_modules
            except UnverifiableError as error:
                modules[folder] = sources.unchecked(self.name, folder, error, workspace)
                unreadable.append(folder)
        return list(modules.values())

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        checks: Iterable[Check] | None = direct_checks(job, workspace)
        if checks is None:
            reactor = await read_reactor(job.root, workspace)
            checks = MavenRun(job, reactor, await _tracked(workspace), workspace).checks()
        for check in checks:
            yield check

    def is_test(self, path: str) -> bool:
        return sources.is_test(path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        if layout.named(path, ["pom.xml"]) and (old is None or (new and settings.pom_tests_alike(old, new))):
            return new
        return old

    def _module(self, project: MavenProject, root: str, workspace: Workspace) -> Module:
        folders = [*project.source_folders, *project.test_folders, *project.resource_folders]
        return Module(
            toolchain=self.name,
            path=project.folder,
            name=project.name,
            needs=project.needs,
            root=root,
            shared_files=_SHARED_FILES,
            inputs=sources.borrowed_files(project.folder, folders, workspace),
            exact=True,
            suffixes=SUFFIXES,
        )


async def _tracked(workspace: Workspace) -> Sequence[str]:
    """`Workspace.files` also has the output of earlier builds, where git does not ignore it."""
    if workspace.is_copy:
        return ()  # A copy is ours to clear.
    return (await workspace.ask(["git", "ls-files", "-z"], ".")).split("\0")
