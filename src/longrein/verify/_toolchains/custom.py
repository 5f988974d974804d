"""The checks of longrein.toml, as a toolchain."""

from collections.abc import AsyncGenerator, Sequence
from pathlib import Path

from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._project.named_scripts import CommandFiles
from longrein.verify._project.project_file import NAME, CustomCheck
from longrein.verify._toolchains.reports.coverage_files import read_lcov
from longrein.verify._toolchains.reports.junit import read_junit


class Custom:
    name = "custom"
    settings_files = (NAME,)

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        files = {*workspace.files, *workspace.changed}
        return [_module(check, files, workspace) for check in workspace.custom_checks]

    async def checks(
        self, job: BuildJob, workspace: Workspace
    ) -> AsyncGenerator[Check | Sequence[Check], None]:
        if not (workspace.root / job.root).is_dir():
            raise UnverifiableError(
                f"longrein.toml names the folder {job.root}, which is missing.", code="manifest"
            )
        by_name = {check.name: check for check in workspace.custom_checks}
        wanted = [module for module in job.test if module.role == "lint" or not workspace.build_only]
        yield [_check(by_name[module.name], module, workspace) for module in wanted]

    def is_test(self, path: str) -> bool:
        return False

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        return old if path == NAME else new


def _module(check: CustomCheck, files: set[str], workspace: Workspace) -> Module:
    named = CommandFiles([check.argv], check.path, files, workspace)
    return Module(
        toolchain=Custom.name,
        path=check.path,
        name=check.name,
        role="suite" if check.kind == "test" else "lint",
        test_inputs=named.possible_tests() if check.kind == "test" else frozenset(),
        command_words=named.words(),
        shell_scripts=frozenset(named.shell_scripts),
    )


def _check(custom: CustomCheck, module: Module, workspace: Workspace) -> Check:
    folder = workspace.root / custom.path

    def stamps(pattern: str | None) -> dict[Path, int]:
        return {
            file: file.stat().st_mtime_ns
            for file in (folder.glob(pattern) if pattern else ())
            if file.is_file()
        }

    before = stamps(custom.junit) | stamps(custom.lcov)

    def written(pattern: str | None) -> list[Path]:
        return sorted(file for file, stamp in stamps(pattern).items() if stamp != before.get(file))

    return Check(
        kind="test" if custom.kind == "test" else "lint",
        label=custom.name,
        argv=custom.argv,
        modules=[module],
        read=lambda output: read_junit(written(custom.junit), workspace),
        known_runner=custom.junit is not None,
        coverage=lambda: [
            found for file in written(custom.lcov) for found in read_lcov(file, folder, workspace)
        ],
    )


CUSTOM = Custom()
