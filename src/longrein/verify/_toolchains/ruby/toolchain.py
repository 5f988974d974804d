"""A folder with a Gemfile, a gemspec or a Rakefile is a module, and so is a top with tests."""

import contextlib
import json
import re
from collections.abc import AsyncGenerator, Sequence
from functools import partial
from pathlib import Path

from longrein import _process
from longrein._core.disk.state import folder_key, prepare
from longrein._core.tables import table, tables
from longrein._core.values import Reason
from longrein.verify._model.contract import BuildJob, Check, Module, UnverifiableError, Workspace
from longrein.verify._model.readings import Case, Outcome, Results
from longrein.verify._project import layout
from longrein.verify._toolchains import lockfiles
from longrein.verify._toolchains.reports.report_files import (
    case,
    failure_in_record,
    new_report,
    read_json,
    read_json_lines,
)

_RUNNER = Path(__file__).with_name("run_minitest.rb")
_MANIFESTS = ("Gemfile", "*.gemspec", "Rakefile", ".rspec")
_TESTS = ("*_test.rb", "test_*.rb", "*_spec.rb", "spec_*.rb")
_HELPERS = ("test_helper.rb", "spec_helper.rb")
_COMPILE = "ARGV.each { |file| RubyVM::InstructionSequence.compile_file(file) }"
_OUTCOMES: dict[object, Outcome] = {"passed": "passed", "failed": "failed"}


class Ruby:
    name = "ruby"
    settings_files = (".rspec",)

    async def survey(self, workspace: Workspace) -> Sequence[Module]:
        folders = layout.folders_with(workspace.files, _MANIFESTS)
        owned = layout.files_by_folder([*folders, "."], (p for p in workspace.files if p.endswith(".rb")))
        modules = []
        for folder, sources in owned.items():
            has_tests = any(map(self.is_test, sources))
            # Tests alone may be those of a tool that the project carries along.
            if folder in folders or (has_tests and not all(map(layout.in_test_folder, sources))):
                name = workspace.name_of(folder)
                modules.append(
                    Module(
                        toolchain=self.name, path=folder, name=name, suffixes=(".rb",), implied=not has_tests
                    )
                )
        return modules

    async def checks(self, job: BuildJob, workspace: Workspace) -> AsyncGenerator[Check, None]:
        folders = [*layout.folders_with(workspace.files, _MANIFESTS), "."]
        own = layout.files_by_folder(folders, (p for p in workspace.files if p.endswith(".rb")))[job.root]
        present = [path for path in own if (workspace.root / path).is_file() and not layout.is_sample(path)]
        if changed := [
            f"./{layout.relative(p, job.root)}"
            for p in present
            if p in workspace.changed or workspace.build_only
        ]:
            yield Check(
                kind="build", label="syntax check", argv=["ruby", "--disable-gems", "-e", _COMPILE, *changed]
            )
        tests = [path for path in present if self.is_test(path) and not layout.named(path, _HELPERS)]
        if workspace.build_only or not tests:
            return
        with lockfiles.leaving_none(workspace.root / job.root / "Gemfile.lock"):
            start, env = list[str](), dict[str, str]()
            if (workspace.root / job.root / "Gemfile").is_file() and _process.find_program(
                "bundle", workspace.env
            ):
                start, (env, is_installed) = ["bundle", "exec"], await _bundle(job.root, workspace)
                if not is_installed:
                    yield Check(
                        kind="install",
                        label="bundle install",
                        argv=["bundle", "install", "--retry=1"],
                        env=env,
                    )
            specs = [path for path in tests if path.endswith("_spec.rb") and _uses_rspec(job.root, workspace)]
            if specs:
                yield _rspec(start, env, job, workspace)
            if others := [
                layout.relative(path, job.root) for path in tests if not (specs and "/spec/" in f"/{path}")
            ]:
                yield _minitest(start, env, others, workspace)

    def is_test(self, path: str) -> bool:
        return layout.named(path, _TESTS) and (layout.in_test_folder(path) or "/" not in path)

    def with_old_settings(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        return old


async def _bundle(root: str, workspace: Workspace) -> tuple[dict[str, str], bool]:
    """The user's own gems, or else those that we keep; and whether all are there."""
    kept = {
        "BUNDLE_PATH": str(workspace.state / "environments" / f"gems-{folder_key(workspace.project / root)}")
    }
    frozen = {"BUNDLE_FROZEN": "true"} if layout.join(root, "Gemfile.lock") in workspace.files else {}
    for env in (frozen, frozen | kept):
        with contextlib.suppress(UnverifiableError):
            await workspace.ask(["bundle", "check"], root, env)
            return env, True
    if not workspace.install:
        raise UnverifiableError(
            "The gems of the Gemfile are not installed.", "Run `bundle install`.", code="install"
        )
    prepare(workspace.state)
    return frozen | kept, False


def _uses_rspec(root: str, workspace: Workspace) -> bool:
    """minitest has specs too."""
    specs = (path for path in workspace.files if layout.contains(layout.join(root, "spec"), path))
    return not any(workspace.file_has(path, rb"require\W+minitest/") for path in specs)


def _rspec(start: Sequence[str], env: dict[str, str], job: BuildJob, workspace: Workspace) -> Check:
    report = new_report(workspace, "rspec.json")
    chosen = [word for test in workspace.chosen_in(*job.test) for word in ("--example", str(test.name))]
    return Check(
        kind="test",
        label="rspec",
        argv=[
            *start,
            "rspec",
            "--no-fail-fast",
            "--format=progress",
            "--format=json",
            f"--out={report}",
            *chosen,
        ],
        env={**env, "SPEC_OPTS": ""},
        read=lambda output: _read_rspec(report, job.root, workspace),
        excuse=_excuse,
    )


def _read_rspec(report: Path, root: str, workspace: Workspace) -> Results | None:
    document, cases = table(read_json(report)), list[Case]()
    for example in tables(document.get("examples")):
        error, file = table(example, "exception"), layout.join(root, str(example.get("file_path")))
        frames = [frame for frame in error.get("backtrace") or () if str(workspace.root) in frame]
        said = (
            "\n".join([f"{error.get('class')}: {str(error.get('message')).strip()}", *frames])
            if error
            else ""
        )
        outcome = _OUTCOMES.get(example.get("status"), "skipped")
        cases.append(
            case(workspace, name=example.get("full_description"), file=file, outcome=outcome, message=said)
        )
    for said in map(str, document.get("messages", ())):
        if unloaded := re.search(r"An error occurred while loading (\S+)\.\n", said):
            file = layout.join(root, unloaded[1])
            cases.append(case(workspace, name=file, file=file, outcome="failed", message=said))
    is_focused = any(
        re.search(r"(?m)^Run options:\s+include.*focus", str(said)) for said in document.get("messages", ())
    )
    is_narrowed = is_focused and not any(
        "All examples were filtered out" in str(said) for said in document["messages"]
    )
    doubt = (
        Reason(code="no-tests", message="A spec has the focus, so RSpec runs no other.")
        if is_narrowed
        else None
    )
    return Results.of(cases, doubt) if "summary" in document else None


def _minitest(start: Sequence[str], env: dict[str, str], files: Sequence[str], workspace: Workspace) -> Check:
    report = new_report(workspace, "report.jsonl")
    names = (
        [str(test.name) for test in workspace.only if test.is_single]
        if all(t.is_single for t in workspace.only)
        else []
    )
    report.with_name("order.json").write_text(json.dumps({"files": files, "names": names}))
    return Check(
        kind="test",
        label="minitest",
        argv=[*start, "ruby", "-Ilib", "-Itest", "-Ispec", str(_RUNNER), str(report.parent)],
        env={**env, "TESTOPTS": ""},
        read=lambda output: _read_minitest(report, workspace),
        live=report,
        spots=partial(failure_in_record, workspace=workspace),
        excuse=_excuse,
    )


def _read_minitest(report: Path, workspace: Workspace) -> Results | None:
    records = list(read_json_lines(report))
    cases = [
        case(
            workspace,
            name=r["test"],
            file=r.get("file"),
            outcome=_OUTCOMES.get(r.get("outcome"), "skipped"),
            message=r.get("message"),
        )
        for r in records
        if "test" in r
    ]
    is_whole = {"finished": True} in records and {"broken": True} not in records
    doubt = Reason(code="no-tests", message="The test run ended before all of its tests had run.")
    return Results.of(cases, None if is_whole else doubt) if records else None


def _excuse(exit_code: int, output: str) -> Reason | None:
    if missing := re.search(r"bundler: command not found: \S+|cannot load such file -- minitest\S*", output):
        return Reason(code="missing-tool", message=f"The test runner is not installed: {missing[0]}")
    return None
