"""A folder with a composer.json or PHPUnit's settings is a module."""

import re
import shutil
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path

from longrein import _process
from longrein._core.tables import table
from longrein._core.values import Reason
from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._project import layout
from longrein.verify._toolchains import lockfiles
from longrein.verify._toolchains.reports.junit import read_junit
from longrein.verify._toolchains.reports.report_files import new_report, read_json

_SETTINGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
_LINT_EACH = 'for file; do php -n -l "$file" >/dev/null || php -n -l "$file" || exit; done'
_KNOW_THEIR_PLACE = ("autoload.php", "composer", "bin")


class Php:
    name = "php"
    settings_files = _SETTINGS

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        folders = layout.folders_with(workspace.files, ["composer.json", *_SETTINGS])
        sources = [path for path in workspace.files if path.endswith(".php") and not layout.is_vendored(path)]
        owned = layout.files_by_folder([*folders, "."], sources)
        modules = []
        for folder, own in owned.items():
            if any(self.is_test(path) and workspace.file_has(path, rb"TestCase\b") for path in own):
                modules.append(
                    Module(
                        toolchain=self.name, path=folder, name=workspace.name_of(folder), suffixes=(".php",)
                    )
                )
            elif folder in folders:
                problem = Reason(
                    code="unsupported", message=f"The PHP project in {folder} has no tests for PHPUnit."
                )
                modules.append(
                    workspace.unchecked(self.name, folder, problem, suffixes=(".php",), implied=True)
                )
        return modules

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        folder, report = workspace.root / job.root, new_report(workspace, "phpunit.xml")
        if not _process.find_program("php", workspace.env):
            raise UnverifiableError("php was not found on PATH.", "Install PHP.", code="missing-tool")
        if _needs_an_install(folder):
            if not workspace.install:
                raise UnverifiableError(
                    "The project has no vendor folder.", "Run `composer install`.", code="install"
                )
            try:
                with lockfiles.leaving_none(folder / "composer.lock"):
                    yield Check(
                        kind="install",
                        label="composer install",
                        argv=["composer", "install", "--no-interaction"],
                    )
            finally:  # Or it would count as part of the next change.
                if (folder / "vendor").is_dir() and not (folder / "vendor").is_symlink():
                    (folder / "vendor/.gitignore").write_text("*\n")
        wanted = workspace.files if workspace.build_only else workspace.changed
        sources = (
            p
            for p in wanted
            if p.endswith(".php") and layout.contains(job.root, p) and not layout.is_sample(p)
        )
        if changed := [
            f"./{layout.relative(path, job.root)}" for path in sources if (workspace.root / path).is_file()
        ]:
            yield Check(kind="build", label="syntax check", argv=["sh", "-c", _LINT_EACH, "sh", *changed])
        if workspace.build_only:
            return
        argv = ["php", "vendor/bin/phpunit"] if (folder / "vendor/bin/phpunit").exists() else ["phpunit"]
        argv += [
            "--log-junit",
            str(report),
            "--do-not-cache-result",
            "--no-coverage",
            *_filter(job, workspace),
        ]
        if not any((folder / name).is_file() for name in _SETTINGS):
            argv += ["--bootstrap", "vendor/autoload.php"] * (folder / "vendor/autoload.php").is_file()
            argv.append(next((name for name in ("tests", "test") if (folder / name).is_dir()), "."))
        yield Check(
            kind="test",
            label="phpunit",
            argv=argv,
            read=lambda output: read_junit([report] if report.exists() else [], workspace),
        )

    def is_test(self, path: str) -> bool:
        return path.endswith("Test.php")

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        return old


def mirror(original: Path, place: Path, project: Path, root: Path) -> None:
    """Composer's loader finds the project from its own real path, so a link would load the user's code."""
    if not (original / "composer").is_dir():
        place.symlink_to(original)
        return
    place.mkdir()
    for entry in original.iterdir():
        if entry.name not in _KNOW_THEIR_PLACE:
            (place / entry.name).symlink_to(entry)
        elif entry.is_dir():
            shutil.copytree(entry, place / entry.name, symlinks=True)
        else:
            shutil.copy2(entry, place / entry.name)


def _needs_an_install(folder: Path) -> bool:
    manifest = table(read_json(folder / "composer.json"))
    has_needs = manifest.keys() & {"require", "require-dev", "autoload", "autoload-dev"}
    return bool(has_needs) and not (folder / "vendor/autoload.php").is_file()


def _filter(job: BuildJob, workspace: Workspace) -> list[str]:
    """By method, whatever its data set."""
    methods = [
        re.match(r"[\w.]*\.(\w+)(?: with data set|$)", str(test.name))
        for test in workspace.chosen_in(*job.test)
    ]
    names = sorted({found[1] for found in methods if found})
    return ["--filter", f"/::(?:{'|'.join(names)})\\b/"] if names and all(methods) else []
