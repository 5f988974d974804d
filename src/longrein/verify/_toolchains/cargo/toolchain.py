"""Each crate is a module, and one `cargo test` checks all that were chosen in a workspace."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from longrein import _process
from longrein._core.text import listing
from longrein._core.values import Reason, reason_for
from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._model.readings import Results
from longrein.verify._project import layout
from longrein.verify._run.causes import cause_of
from longrein.verify._toolchains.cargo import build_folder, seeds, settings
from longrein.verify._toolchains.cargo.artifacts import read_artifacts, read_errors
from longrein.verify._toolchains.cargo.crates import SURVEYED, CargoProject, files_named_in, read_project
from longrein.verify._toolchains.cargo.results import read_results, spotter
from longrein.verify._toolchains.reports.coverage_files import read_lcov
from longrein.verify._toolchains.reports.report_files import new_report

_SHARED = ("Cargo.toml", "Cargo.lock", ".cargo/*", "rust-toolchain", "rust-toolchain.toml", "vendor/*")
_ABOVE = (".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml")
_NOT_OURS = frozenset({"vendor", "node_modules", "target", "templates"})
_PLAIN_NAME = r"[\w:#]+"
_EXCUSES = {
    "install": r"failed to (?:download|fetch|query replaced source)|download of \S+ failed|--offline"
    r"|--locked was passed|unable to update registry",
    "missing-tool": r"linker `[^`]+` not found|target may not be installed|requires rustc \d",
}


class Cargo:
    name = "cargo"
    settings_files = settings.SETTINGS_FILES

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        modules: dict[str, Module] = {}
        for folder in _manifest_folders(workspace):
            if folder in modules:
                continue
            try:
                project = await read_project(folder, workspace)
                if not workspace.is_copy and layout.may_be_module(project.root):
                    workspace.notes.setdefault(SURVEYED, {})[project.root] = project
                modules |= {module.path: module for module in self._modules(project, workspace)}
            except UnverifiableError as error:
                traits = {"suffixes": (".rs",), "implied": not layout.may_be_module(folder)}
                modules[folder] = workspace.unchecked(self.name, folder, reason_for(error), **traits)
        return list(modules.values())

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        kept = workspace.trial.kept if workspace.trial else {}
        project = kept[self.name, job.root] = kept.get((self.name, job.root)) or await read_project(
            job.root, workspace
        )
        ids = {folder: f"{self.name}:{folder}" for folder in project.crates}
        flags = build_folder.selection(project, job.test, workspace)
        env = build_folder.environment(project, workspace)
        messages, log, lcov = (new_report(workspace, name) for name in ("messages", "output", "lcov.info"))
        targets, has_doctests = _targets(job, project, workspace)
        if workspace.is_copy:
            await asyncio.to_thread(seeds.plant, project, Path(env["CARGO_TARGET_DIR"]), workspace)
        if not workspace.trial:
            build_folder.refresh_timestamps(workspace)
        with build_folder.leaving_no_change(project, workspace):
            yield Check(
                kind="build",
                label="cargo test --no-run",
                argv=["cargo", "test", "--no-run", "--message-format=json", *flags, *targets],
                env=env,
                log=messages,
                read=lambda output: read_errors(messages, job.root, ids, workspace),
                excuse=_excuse,
            )
            if not workspace.is_copy:
                seeds.note(project, Path(env["CARGO_TARGET_DIR"]), messages, workspace)
            if workspace.build_only:
                return
            artifacts = read_artifacts(messages, job.root, ids, workspace)
            gaps = Results.of([], _uncompiled(job, artifacts.compiled, workspace))
            if workspace.coverage:
                await _measure(lcov, flags, job.root, env, workspace)
            goes_on = [] if workspace.trial and workspace.trial.stops_early else ["--no-fail-fast"]
            check = Check(
                kind="test",
                label="cargo test",
                argv=["cargo", "test", *goes_on, *flags, *targets, *_filter(job, workspace)],
                env=env,
                log=log,
                read=lambda output: read_results(log, artifacts.suites, job.root, workspace) + gaps,
                spots=spotter(artifacts.suites),
                coverage=partial(read_lcov, lcov, workspace.root / job.root, workspace),
            )
            yield check
            if has_doctests:
                yield replace(check, argv=["cargo", "test", *goes_on, *flags, "--doc"])

    def is_test(self, path: str) -> bool:
        return layout.named(path, settings.ONLY_TESTS) or (
            path.endswith(".rs") and layout.in_test_folder(path)
        )

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        return settings.with_old_settings(path, old, new)

    def _modules(self, project: CargoProject, workspace: Workspace) -> Iterator[Module]:
        sources = layout.files_by_folder(project.crates, (p for p in workspace.files if p.endswith(".rs")))
        known = {*workspace.files, *workspace.changed}
        sample = not layout.may_be_module(project.root)
        # Cargo also looks for these in the folders above the workspace.
        above = {layout.join(top, name) for top in list(layout.upwards(project.root))[1:] for name in _ABOVE}
        for folder, crate in project.crates.items():
            named = {*files_named_in(sources[folder], folder, workspace), *crate.entry_points, *above}
            yield Module(
                toolchain=self.name,
                path=folder,
                name=crate.name,
                needs=frozenset() if crate.fuzzer else crate.needs,  # It has no tests, and builds on nightly.
                root=project.root,
                shared_files=_SHARED,
                inputs=frozenset(named & known),
                exact=True,
                suffixes=(".rs",),
                implied=sample or crate.fuzzer,
            )


def _manifest_folders(workspace: Workspace) -> list[str]:
    """Outermost first, so that one question covers a whole workspace."""
    folders = (
        layout.folder_of(path)
        for path in workspace.files
        if layout.named(path, ["Cargo.toml"])
        and _NOT_OURS.isdisjoint(path.split("/"))
        and not layout.is_fixture(path)
        and (workspace.root / path).is_file()
    )
    return sorted(folders, key=lambda folder: (folder != ".", folder.count("/"), folder))


def _targets(job: BuildJob, project: CargoProject, workspace: Workspace) -> tuple[list[str], bool]:
    """For a trial: the test programs to build, and whether doctests have to follow those."""
    ids = {module.id for module in job.test}
    chosen = [
        test for test in workspace.only if test.module in ids and (workspace.trial or workspace.is_hurried)
    ]
    flags = {file: flag for crate in project.crates.values() for file, flag in crate.entry_points.items()}
    compiled = [test for test in chosen if re.fullmatch(_PLAIN_NAME, test.name or "")]
    if not (compiled and all(test.name for test in chosen) and all(test.file in flags for test in compiled)):
        return [], False
    return sorted({flags[str(test.file)] for test in compiled}), len(compiled) < len(chosen)


def _filter(job: BuildJob, workspace: Workspace) -> list[str]:
    """No doctest can be chosen: its name has spaces, which rustdoc splits at, and a line that may move."""
    names = [str(test.name) for test in workspace.chosen_in(*job.test)]
    return ["--", "--exact", *names] if names and all(re.fullmatch(_PLAIN_NAME, n) for n in names) else []


def _uncompiled(job: BuildJob, compiled: set[str], workspace: Workspace) -> Reason | None:
    left_out = sorted(set(_changed_sources(job, workspace)) - compiled)
    if not left_out or workspace.is_copy:
        return None
    message = f"cargo does not compile {listing(left_out)}: it lacks a `mod`, a feature or another platform."
    return Reason(code="unsupported", message=message)


def _changed_sources(job: BuildJob, workspace: Workspace) -> Iterator[str]:
    """Deeper in tests/ lie files that tests compile themselves."""
    for module in job.test:
        for path in workspace.changed:
            inside = layout.relative(path, module.path) if layout.contains(module.path, path) else ""
            is_source = re.fullmatch(r"(?:src/.*|tests/[^/]*)\.rs", inside) and not layout.is_sample(path)
            if is_source and (workspace.root / path).is_file():
                yield path


async def _measure(
    lcov: Path, flags: Sequence[str], root: str, env: dict[str, str], workspace: Workspace
) -> None:
    """A run of its own, which decides nothing: it leaves out doctests. If it fails there is no data."""
    if _process.find_program("cargo-llvm-cov", workspace.env):
        argv = ["cargo", "llvm-cov", "--ignore-run-fail", "--lcov", f"--output-path={lcov}", *flags]
        with contextlib.suppress(UnverifiableError):
            await workspace.ask(argv, root, {**env, "CARGO_LLVM_COV_SETUP": "no"})


def _excuse(exit_code: int, output: str) -> Reason | None:
    text = "\n".join(line for line in output.splitlines() if not line.startswith("{"))
    for code, pattern in _EXCUSES.items():
        if re.search(pattern, text) and "failed to run custom build command" not in text:
            return Reason(code=code, message=f"cargo cannot build: {cause_of(text)}")
    return None
