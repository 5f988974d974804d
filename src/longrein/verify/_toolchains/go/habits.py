"""How Go projects automate their checks: gofmt, go vet and golangci-lint, and build tags."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from longrein.verify._gates.kept_tools import best_of, version_of
from longrein.verify._model.checkers import (
    PLACE,
    Checker,
    CheckerProgram,
    Complaint,
    GatePlan,
    Printout,
    always,
    called,
    having,
    matching,
    read_diff,
)
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import Habits, ProjectFiles, RoutineStep, after_flags, without_flags
from longrein.verify._project import layout
from longrein.verify._toolchains.go import constraints, packages

_ALL_PACKAGES = "./..."
_PLACES = matching(rf"(?:vet: )?{PLACE}: (?P<message>.*)")


def _follow_go(step: RoutineStep, files: ProjectFiles) -> Iterator[RoutineStep]:
    if step.words[1:2] in (("run",), ("tool",)):
        yield step.running(*after_flags(step.words[2:], ["-modfile"]))
    elif step.words[1:2] == ("fmt",):
        yield step.running("gofmt", "-l", "-w", ".")


async def _environment(plan: GatePlan, workspace: Workspace) -> dict[str, str]:
    around = set(packages.module_folders(workspace))
    build = await packages.build_of(
        next((up for up in layout.upwards(plan.step.folder) if up in around), "."), workspace
    )
    return packages.environment(workspace, build.root, work=build.work)


async def _find_go(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    return CheckerProgram(argv=["go"], env=await _environment(plan, workspace))


async def _find_gofmt(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    """The one of the Go that is in use."""
    top = await workspace.ask(["go", "env", "GOROOT"], plan.step.folder, await _environment(plan, workspace))
    return CheckerProgram(argv=[f"{top.strip()}/bin/gofmt"])


async def _find_golangci(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    name = "golangci-lint"
    version = version_of(name, plan, workspace)

    def installs(folder: Path) -> list[list[str]]:
        major = "" if not version or version.startswith("1.") else f"/v{version.partition('.')[0]}"
        return [["go", "install", f"github.com/golangci/{name}{major}/cmd/{name}@v{version}"]] * bool(version)

    program = await best_of(
        name,
        own=None,
        version=version,
        installs=installs,
        env=lambda folder: {"GOBIN": str(folder / "bin")},
        workspace=workspace,
    )
    # Its cache would answer with the paths of another copy.
    env = {
        **await _environment(plan, workspace),
        "GOLANGCI_LINT_CACHE": f"{workspace.scratch}/lint-{workspace.root.parent.name}",
    }
    return CheckerProgram(argv=program.argv, env=env, remark=program.remark)


def _with_operand(start: Sequence[str], everything: str) -> Callable[[RoutineStep], Sequence[str] | None]:
    """Scripts often compute the list of all files or packages."""

    def arguments(step: RoutineStep) -> Sequence[str] | None:
        if (given := called(*start)(step)) is None:
            return None
        words = [everything if word.startswith("$") else word for word in given]
        has_operand = any(not word.startswith("-") for word in without_flags(words, valued=["-tags", "-r"]))
        return words if has_operand else [*words, "."]

    return arguments


def _read_gofmt(printout: Printout) -> Iterator[Complaint]:
    found = (*read_diff(printout), *matching(rf"(?![-+ ]){PLACE}: (?P<message>.*)")(printout))
    return (each for each in found if packages.is_source(each.path))


def _compiling(workspace: Workspace) -> Iterator[GatePlan]:
    """Under the tags, or for the system, that a changed file asks for."""
    for path, target in constraints.left_out(workspace).items():
        step = RoutineStep(source="", folder=layout.folder_of(path), env=target.env)
        yield GatePlan(
            checker=_COMPILER, step=step, arguments=[f"-tags={','.join(target.tags)}", "."], is_listed=False
        )


_COMPILER = Checker(
    name="go build",
    calls=lambda step: None,
    subcommand=("test", "-c", "-vet=off", "-o=/dev/null"),
    endings=(".go",),
    find=_find_go,
    read=_PLACES,
    variables=("GOOS", "GOARCH"),
)
HABITS = Habits(
    followers={"go": _follow_go},
    hooks={
        **dict.fromkeys(("go-fmt", "go-fmt-repo"), "gofmt -l -w"),
        **dict.fromkeys(("go-vet", "go-vet-mod", "go-vet-repo-mod"), "go vet ./..."),
        **dict.fromkeys(("golangci-lint", "golangci-lint-full", "golangci-lint-mod"), "golangci-lint run"),
    },
    actions={"golangci/golangci-lint-action": "golangci-lint@{version} run {args}"},
    is_test=constraints.runs_tests,
    checkers=(
        Checker(
            name="gofmt",
            calls=_with_operand(["gofmt"], "."),
            endings=(".go",),
            find=_find_gofmt,
            adds=always("-d"),
            drops=("-l", "-w", "-d"),
            rewrites=having("-w"),
            read=_read_gofmt,
            fails_quietly=True,
            takes_files=False,
        ),
        Checker(
            name="go vet",
            calls=_with_operand(["go", "vet"], _ALL_PACKAGES),
            subcommand=("vet",),
            endings=(".go",),
            find=_find_go,
            adds=always("-trimpath=false"),  # Or its cache would answer with the paths of another copy.
            never_fails_with=("-json", "-fix"),
            read=_PLACES,
            variables=("GOOS", "GOARCH"),
            takes_files=False,
        ),
        Checker(
            name="golangci-lint",
            calls=called("golangci-lint", "run"),
            subcommand=("run",),
            endings=(".go",),
            find=_find_golangci,
            adds=always(
                "--fix=false",
                "--new=false",
                "--max-issues-per-linter=0",
                "--max-same-issues=0",
                "--allow-parallel-runners",
            ),
            drops=("--fix", "--new", "-n", "--whole-files", "-v", "--verbose"),
            drops_valued=(
                "--out-format",
                "--new-from-rev",
                "--new-from-merge-base",
                "--output.checkstyle.path",
                "--output.sarif.path",
            ),
            rewrites=having("--fix"),
            read=_PLACES,
            settings=(".golangci.*",),
            takes_files=False,
        ),
    ),
    compiling=_compiling,
)
