"""Each Go package is a module, and one `go test` checks all that were chosen in a build."""

import glob
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import replace
from functools import partial

from longrein._core.text import decode, one_line
from longrein._core.values import Reason, reason_for
from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains.go import packages
from longrein.verify._toolchains.go.constraints import LEFT_OUT, target_in
from longrein.verify._toolchains.go.packages import DOWNLOAD_FAILED, GoBuild, GoPackage
from longrein.verify._toolchains.go.profiles import read_footprints, read_profile
from longrein.verify._toolchains.go.results import TEST_FUNCTION, failure_in, read_results
from longrein.verify._toolchains.registry import sources_of_others
from longrein.verify._toolchains.reports.report_files import new_report

_SHARED = ("go.mod", "go.sum", "go.work", "go.work.sum", "vendor/*")
_SHARED_IN_WORKSPACE = (*_SHARED, "*/go.mod", "*/go.sum")
_SOURCES = (".go", ".s", ".c", ".cc", ".cpp", ".h")
_MOST_FUNCTIONS = 1000  # A command line has its limits.
_TEST_MAIN = re.compile(r"(?ms)^func (?:TestMain|init)\((?:[^\n]*\}$|.*?^\})")


class Go:
    name = "go"
    settings_files = ("*_test.go",)

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        modules, done, compiled = list[Module](), set[str](), set[str]()
        folders, everyone = packages.module_folders(workspace), list[GoPackage]()
        for folder in folders:
            if folder in done:
                continue
            try:
                build = await packages.build_of(folder, workspace)
                own = [package for package in await packages.list_packages(build, workspace) if package.own]
            except UnverifiableError as error:
                modules.append(self._unchecked(folder, reason_for(error), workspace))
                compiled.update(path for path in workspace.changed if layout.contains(folder, path))
                continue
            done.update(build.modules)
            compiled.update(path for package in own for path in (*package.sources, *package.embeds))
            modules += self._modules(build, own, workspace)
            everyone += own
        programs = frozenset(package.name for package in everyone if package.is_program)
        starters = {package.name for package in everyone if package.tests_start_programs}
        modules = [replace(m, may_run=programs) if m.name in starters else m for m in modules]
        for path in workspace.changed:
            inside = any(layout.contains(folder, path) for folder in folders)
            left_out = inside and path.endswith(".go") and packages.is_source(path) and path not in compiled
            if left_out and (workspace.root / path).is_file():
                message = f"go does not compile {path} here. If it needs a build tag, add -tags to GOFLAGS."
                if not workspace.is_copy:
                    workspace.notes.setdefault(LEFT_OUT, []).append(path)
                # No test here could run what is for another system, or lies in a folder that go passes over.
                if workspace.has_base and (target := target_in(path, workspace)) and not target.tags:
                    continue
                modules.append(self._unchecked(path, Reason(code="unsupported", message=message), workspace))
        return modules

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        around = set(packages.module_folders(workspace))
        folder = next((top for top in layout.upwards(job.test[0].path) if top in around), job.root)
        build = await packages.build_of(folder, workspace)
        log, profile = new_report(workspace, "events"), new_report(workspace, "profile")
        # No result from go's cache, and no time limit but ours, which blames nobody.
        argv = ["go", "test", "-json", "-count=1", "-timeout=0"]
        if functions := _functions(job, workspace):
            argv.append(f"-run=^({'|'.join(map(re.escape, sorted(functions)))})$")
        argv += ["-vet=off"] * workspace.is_hurried
        if trial := workspace.trial:
            argv += ["-vet=off", *["-failfast"] * trial.stops_early]
        measured, listed = {}, list[GoPackage]()
        traced = [path for path in workspace.traced if path.endswith(".go")]
        if workspace.build_only:
            argv.append("-exec=true")  # Unlike `go build`, this compiles the tests.
        elif workspace.coverage or traced:
            listed = await packages.list_packages(build, workspace)
            wanted = workspace.changed if workspace.coverage else traced
            measured = {p.name: p.folder for p in listed if not p.sources.isdisjoint(wanted)}
        if measured:
            argv += [f"-coverprofile={profile}", f"-coverpkg={','.join(measured)}"]
        names = {module.name for module in job.test}
        # A program that a test starts writes no profile.
        is_whole = not any(package.tests_start_programs for package in listed if package.name in names)
        footprints = partial(read_footprints, profile, measured, workspace, is_whole=is_whole)
        yield Check(
            kind="build" if workspace.build_only else "test",
            label="go test",
            argv=[*argv, *(module.name for module in job.test)],
            env=packages.environment(workspace, build.root, work=build.work),
            log=log,
            read=lambda output: read_results(log, job.test, workspace),
            spots=partial(failure_in, modules=job.test, workspace=workspace),
            coverage=partial(read_profile, profile, measured, workspace),
            footprints=footprints if measured and traced else None,
            excuse=_excuse,
        )

    def is_test(self, path: str) -> bool:
        return path.endswith("_test.go")

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        """TestMain decides which tests run."""
        before, after = decode(old or b""), re.sub(r"(?ms)^\s*/\*.*?\*/", "", decode(new or b""))
        return old if _TEST_MAIN.findall(before) != _TEST_MAIN.findall(after) else new

    def _modules(self, build: GoBuild, own: Sequence[GoPackage], workspace: Workspace) -> Iterator[Module]:
        embedded = {path for package in own for path in package.embeds}
        # Nothing says which test opens a data file, so all of them run.
        data = (
            glob.escape(layout.relative(path, build.root))
            for path in workspace.changed
            if layout.contains(build.root, path) and path not in embedded and _may_be_data(path)
        )
        shared = (*(_SHARED_IN_WORKSPACE if build.work else _SHARED), *data)
        # An import that leads nowhere has no edge, and any of these may have taken its package away.
        suspects = {path for path in workspace.changed if _may_remove_a_package(path, workspace)}
        changed_sources = [path for path in workspace.changed if path.endswith(_SOURCES)]
        deleted = [path for path in workspace.changed if not (workspace.root / path).exists()]
        for package in own:
            inputs = {path for path in changed_sources if layout.folder_of(path) == package.folder}
            if package.has_embeds:  # go lists only the embedded files that are still there.
                inputs.update(path for path in deleted if layout.contains(package.folder, path))
            yield Module(
                toolchain=self.name,
                path=package.folder,
                name=package.name,
                needs=package.needs,
                root=build.root,
                shared_files=shared,
                inputs=package.embeds | inputs | (suspects if package.unresolved else set()),
                exact=True,
                runs_alone=("*",),
                suffixes=(".go",),
            )

    def _unchecked(self, path: str, problem: Reason, workspace: Workspace) -> Module:
        return workspace.unchecked(self.name, path, problem, exact=True, suffixes=(".go",))


def _functions(job: BuildJob, workspace: Workspace) -> set[str]:
    """Those to keep to. A subtest runs only as a part of its function."""
    if not workspace.is_hurried:
        return {str(test.name).partition("/")[0] for test in workspace.chosen_in(*job.test)}
    names = {str(test.name).partition("/")[0] for test in workspace.only if test.is_single}
    for file in (workspace.root / str(test.file) for test in workspace.only if not test.is_single):
        names.update(TEST_FUNCTION.findall(file.read_text(errors="replace")) if file.is_file() else ())
    return names if len(names) <= _MOST_FUNCTIONS else set()


def _may_remove_a_package(path: str, workspace: Workspace) -> bool:
    deleted = path.endswith(".go") and not (workspace.root / path).exists()
    return deleted or layout.named(path, ["go.mod", "go.work"])


def _may_be_data(path: str) -> bool:
    if layout.is_fixture(path):
        return True
    return not (path.endswith((".go", *sources_of_others("go"))) or layout.named(path, _SHARED))


def _excuse(exit_code: int, output: str) -> Reason | None:
    if found := DOWNLOAD_FAILED.search(output.replace('\\"', '"')):
        said = one_line(found.string[found.start() :].partition("\\n")[0], 300)
        return Reason(code="install", message=f"go cannot download a dependency: {said}")
    return None
