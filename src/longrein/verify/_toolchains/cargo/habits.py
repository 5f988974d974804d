"""How Rust projects automate their checks: rustfmt and clippy, and features."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from longrein._core.tables import table, tables
from longrein.verify._model.checkers import (
    Checker,
    CheckerProgram,
    Complaint,
    GatePlan,
    Printout,
    always,
    having,
    in_hunks,
    lacking,
)
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import Habits, RoutineStep
from longrein.verify._toolchains.cargo import build_folder, features
from longrein.verify._toolchains.cargo.crates import SURVEYED, read_project
from longrein.verify._toolchains.reports.report_files import record_in


def _calls(name: str) -> Callable[[RoutineStep], Sequence[str] | None]:
    def arguments(step: RoutineStep) -> Sequence[str] | None:
        words = features.subcommand_of(step)
        return words[1:] if words[:1] == (name,) else None

    return arguments


async def _find(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    project = await read_project(plan.step.folder, workspace)
    toolchain = [word for word in plan.step.words[1:2] if word.startswith("+") and word != "+stable"]
    env = {**build_folder.environment(project, workspace), "RUSTUP_AUTO_INSTALL": "0"}
    offline = [] if workspace.install or workspace.is_copy else ["--offline"]
    return CheckerProgram(
        argv=["cargo", *toolchain, *offline],
        env=env,
        around=lambda: build_folder.leaving_no_change(project, workspace),
    )


def _read_messages(printout: Printout) -> Iterator[Complaint]:
    for record in map(record_in, printout.text.split("\n")):
        message = table(record, "message")
        spans = [span for span in tables(message.get("spans")) if span.get("is_primary")]
        if message.get("level") == "error" and spans:
            span = spans[0]
            while outer := table(span, "expansion", "span"):  # A macro's call is what the project wrote.
                span = outer
            said = ": ".join(filter(None, (message.get("message"), spans[0].get("label"))))
            code = table(message, "code").get("code")
            yield Complaint(
                path=str(span.get("file_name")),
                line=span.get("line_start"),
                message=f"{said} ({code})" if code else said,
            )


def _calls_clippy(step: RoutineStep) -> Sequence[str] | None:
    """In RUSTFLAGS, `-D warnings` would have all dependencies built again."""
    given = _calls("clippy")(step)
    denies = (
        re.search(r"(?:-D|--deny)[ =]?warnings", step.env.get("RUSTFLAGS", ""))
        or step.env.get("CARGO_BUILD_WARNINGS") == "deny"
    )
    return [*given, *["--"] * ("--" not in given), "-Dwarnings"] if denies and given is not None else given


def _read_rustfmt(printout: Printout) -> Iterator[Complaint]:
    for found in re.finditer(r"(?m)^Diff in (.*?)(?::| at line )(\d{1,9}):\n((?:[-+ ].*\n)*)", printout.text):
        yield from in_hunks(found[1], f"@@ -{found[2]}\n{found[3]}")


def _compiling(workspace: Workspace) -> Iterator[GatePlan]:
    for project in workspace.notes.get(SURVEYED, {}).values():
        for crate in project.crates.values():
            on, off = features.wanted_by_changes(crate, project, workspace)
            tested = workspace.notes.get((features.TESTED, crate.folder), set())
            ways = [[f"--features={','.join(sorted(on))}", "--all-targets"]] * bool(on - tested)
            for flags in (*ways, *[["--no-default-features"]] * bool(off)):
                step = RoutineStep(source="", folder=project.root)
                yield GatePlan(
                    checker=_COMPILER,
                    step=step,
                    arguments=[f"--package={crate.name}", *flags],
                    is_listed=False,
                )


_COMPILER = Checker(
    name="cargo check",
    calls=_calls("check"),
    subcommand=("check",),
    endings=(".rs",),
    find=_find,
    adds=always("--message-format=json"),
    drops=("--fix", "--allow-dirty", "--allow-staged", "-v", "--verbose"),
    drops_valued=("--message-format", "--color", "--target-dir"),
    read=_read_messages,
    takes_files=False,
)
HABITS = Habits(
    hooks={
        **dict.fromkeys(("fmt", "cargo-fmt", "rustfmt"), "cargo fmt"),
        **dict.fromkeys(("clippy", "cargo-clippy"), "cargo clippy | -- -D warnings"),
    },
    actions={
        "actions-rs/cargo": "cargo {command} {args}",
        **dict.fromkeys(("actions-rs/clippy-check", "clechasseur/rs-clippy-check"), "cargo clippy {args}"),
        "actions-rust-lang/rustfmt": "cargo fmt --all --check",
    },
    is_test=features.runs_tests,
    checkers=(
        replace(
            _COMPILER,
            name="clippy",
            calls=_calls_clippy,
            subcommand=("clippy",),
            rewrites=having("--fix"),
            settings=("clippy.toml", ".clippy.toml"),
        ),
        Checker(
            name="rustfmt",
            calls=_calls("fmt"),
            subcommand=("fmt",),
            endings=(".rs",),
            find=_find,
            adds=always("--check"),
            drops=("--check", "-l", "--files-with-diff", "-q", "--quiet"),
            drops_valued=("--emit", "--color", "--message-format"),
            rewrites=lacking("--check"),
            read=_read_rustfmt,
            style=("rustfmt.toml", ".rustfmt.toml"),
            takes_files=False,
        ),
    ),
    compiling=_compiling,
)
