"""The plan and the report of `qwen review build-test`, around our engine."""

import json
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from longrein._core.errors import LongreinError
from longrein._core.serialization import to_json
from longrein._core.tables import table, tables
from longrein._core.text import decode_json, shorten
from longrein._git.repository import borrow_repository, find_repository
from longrein._git.trees import Trees
from longrein.verify._engine import Trace, verify
from longrein.verify._model.contract import Subject
from longrein.verify._model.options import Options
from longrein.verify._model.results import Command, Finding, Verification
from longrein.verify._model.verdict import with_findings
from longrein.verify._project.project_file import read_project_file

QwenReport = dict[str, Any]

_STOPS = ("timeout", "disk", "install", "killed", "missing-tool")


async def build_test(
    plan_file: Path, worktree: Path, options: Options, *, earlier: Path | None
) -> QwenReport:
    """`earlier` is a report to resume: its suites that ran out of time run again, and nothing else."""
    plan = _read_object(plan_file, "plan")
    changed, identity = _changed_files(plan), _identity(plan, plan_file, worktree)
    before = _resumable(earlier, identity) if earlier else None
    if before is not None:
        if not (left := table(before, "testScope").get("notRun")):
            return before
        options = replace(options, resume_with=left)
    trace = Trace()
    with tempfile.TemporaryDirectory(prefix="longrein-build-test-") as scratch:
        repository = await find_repository(worktree)
        if repository is None or repository.root != worktree:
            repository = await borrow_repository(worktree, Path(scratch))
        subject = Subject(
            trees=Trees(repository, Path(scratch, "objects")),
            tree="",
            changes=(),
            changed=changed,
            base=None,
            project_file=read_project_file(worktree),
        )
        verification = await verify(
            subject, replace(options, investigate=False, proof=False, gates=False), trace
        )
    report = {**_report(verification, trace, options), "run": identity}
    return report if before is None else _merged(before, report, verification)


def _report(verification: Verification, trace: Trace, options: Options) -> QwenReport:
    def of_kind(*kinds: str) -> list[QwenReport]:
        return [_command(c, verification, options) for c in verification.commands if c.kind in kinds]

    runs = trace.run.modules.values()
    usable = sorted({run.module.toolchain for run in runs if not run.module.problem})
    timed_out = [
        run.module.path for run in runs if run.judgement.reason and run.judgement.reason.code == "timeout"
    ]
    tests = of_kind("test", "lint")
    unsupported = not usable and verification.verdict != "skipped"
    toolchain = "npm" if "javascript" in usable or not usable else usable[0]
    report = {
        "toolchain": "unsupported" if unsupported else toolchain,
        "affected": sorted({module.path for module in trace.owners}),
        "buildSet": list(dict.fromkeys(module.path for module in trace.run.built)),
        "widenedWith": [module.name for module in trace.run.widened_with],
        "install": next(iter(of_kind("install")), None),
        "build": of_kind("build"),
        "test": tests,
        "timedOut": [shlex.join(c.argv) for c in verification.commands if c.exit_code is None],
        "note": " ".join(
            [f"The verdict is {verification.verdict}.", *(r.message for r in verification.reasons)]
        ),
        **_conclusion(verification),
    }
    if options.build_only:
        return {**report, "buildOnly": True}
    if not tests:
        return {**report, "endedBeforeTests": True} if not report["ok"] else report
    ran = [run.module.path for run in runs if run.judgement.evidence != "none"]
    return {**report, "testScope": {"workspaces": ran, **({"notRun": timed_out} if timed_out else {})}}


def _conclusion(verification: Verification) -> QwenReport:
    verdict, reasons = verification.verdict, verification.reasons
    ok = verdict != "failed" and all(reason.code not in _STOPS for reason in reasons)
    return {"ok": ok, "verdict": verdict, "reasons": to_json(reasons)}


def _command(command: Command, verification: Verification, options: Options) -> QwenReport:
    deadline = min(options.check_timeout, options.timeout)
    entry = {
        "command": shlex.join(command.argv),
        "exitCode": command.exit_code,
        "seconds": round(command.seconds),
        "timedOut": command.exit_code is None,
        "output": shorten(command.output, 8000),
        "deadlineMs": round(deadline * 1000),
    }
    if command.exit_code is None and command.seconds < options.check_timeout:
        entry["clamped"] = True
    files = {f.file for f in verification.failures if f.file and f.module in command.modules}
    return {**entry, "failingFiles": sorted(files)} if files and command.kind == "test" else entry


def _merged(before: QwenReport, now: QwenReport, resumed: Verification) -> QwenReport:
    """The earlier report's timeouts are what has been run again; the rest of its judgements stand."""
    standing = [
        Finding(code=str(reason.get("code")), severity="doubt", message=str(reason.get("message")))
        for reason in tables(before["reasons"])
        if reason.get("code") != "timeout"
    ]
    if before["verdict"] == "failed":
        standing.append(Finding(code="check-failed", severity="failure", message="The earlier run failed."))
    whole = with_findings(Verification(verdict=resumed.verdict), [*standing, *resumed.findings])
    scope = table(now, "testScope")
    return {
        **before,
        **_conclusion(whole),
        "test": [*(entry for entry in tables(before["test"]) if not entry.get("timedOut")), *now["test"]],
        "timedOut": now["timedOut"],
        "note": f"Resumed. The verdict is {whole.verdict}.",
        "testScope": {
            **scope,
            "workspaces": [*before["testScope"]["workspaces"], *scope.get("workspaces", ())],
        },
    }


def _changed_files(plan: Mapping[str, Any]) -> Sequence[str]:
    """qwen takes a plan of the wrong shape for one with no changes, and passes it."""
    entries = plan.get("files")
    paths = [table(entry).get("path") for entry in entries] if isinstance(entries, list) else [None]
    if not all(isinstance(path, str) and path for path in paths):
        raise LongreinError(
            "The plan does not list its files.", 'Write {"files": [{"path": "…"}]}.', code="plan"
        )
    normal = [PurePosixPath(str(path)) for path in paths]
    if any(path.is_absolute() or ".." in path.parts for path in normal):
        raise LongreinError(
            "The plan has a path outside the worktree.", "Make each relative to it.", code="plan"
        )
    return sorted({*map(str, normal)})


def _identity(plan: Mapping[str, Any], plan_file: Path, worktree: Path) -> QwenReport:
    status = worktree.stat()
    return {
        "root": str(worktree),
        **({"sha": plan["fetchedSha"]} if isinstance(plan.get("fetchedSha"), str) else {}),
        "plan": plan_file.stat().st_mtime_ns // 1_000_000,
        "tree": {"ino": status.st_ino, "birth": round(getattr(status, "st_birthtime", 0) * 1000)},
    }


def _resumable(file: Path, identity: QwenReport) -> QwenReport:
    report = _read_object(file, "report")
    scope = table(report, "testScope")
    lists = (report.get("test"), report.get("reasons"), scope.get("notRun", []), scope.get("workspaces", []))
    whole = (
        "verdict" in report
        and all(isinstance(value, list) for value in lists)
        and (not scope or "workspaces" in scope)
    )
    if not whole or report.get("run") != identity:
        raise LongreinError(
            f"{file} is not a report of this plan and worktree.", "Run without --resume.", code="plan"
        )
    return report


def _read_object(file: Path, what: str) -> dict[str, Any]:
    try:
        document = json.loads(decode_json(file.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise LongreinError(
            f"Cannot read the {what} {file}: {error}.", "Check the file.", code="plan"
        ) from None
    if not isinstance(document, dict):
        raise LongreinError(f"The {what} {file} is not a JSON object.", "Check the file.", code="plan")
    return document
