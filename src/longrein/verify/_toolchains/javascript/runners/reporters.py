"""Getting a report of each test from a runner, beside any that its script asks for itself."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from longrein.verify._model.contract import Workspace
from longrein.verify._model.readings import Results
from longrein.verify._model.routine import values_of
from longrein.verify._toolchains.javascript.runners import results
from longrein.verify._toolchains.javascript.scripts import Runner
from longrein.verify._toolchains.reports.junit import read_junit

_NODE_REPORTER = Path(__file__).with_name("node_reporter.mjs")
_MOCHA_REPORTER = Path(__file__).with_name("mocha_reporter.cjs")

_Reader = Callable[[Path, Workspace], Results | None]


@dataclass(frozen=True, kw_only=True)
class Reporting:
    flags: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    read: Callable[[], Results | None] | None = None
    own_file: bool = False
    """The script names the report, which we miss if a shell computes its path."""


def by_options(commands: Sequence[Sequence[str]], report: Path, workspace: Workspace) -> Reporting:
    """For node:test. It pairs reporters with destinations in their order, and ours come first."""
    inherited = workspace.env.get("NODE_OPTIONS", "")
    needs = set()
    for words in ([*inherited.split(), *words] for words in commands):
        reporters, places = (len(values_of(words, f"--test-reporter{end}")) for end in ("", "-destination"))
        needs.add((reporters == 0, reporters - places))
    ours = f"--test-reporter={_NODE_REPORTER.as_uri()} --test-reporter-destination=stderr"
    match [*needs]:
        case [(True, 0)]:
            options = f"{ours} {inherited} --test-reporter=spec --test-reporter-destination=stdout"
        case [(False, 0)]:
            options = f"{ours} {inherited}"
        case [(False, 1)]:  # A lone reporter needs no destination, until there is a second.
            options = f"{ours} {inherited} --test-reporter-destination=stdout"
        case _:
            return Reporting()
    return Reporting(
        env={"NODE_OPTIONS": options.strip(), "LONGREIN_NODE_REPORT": str(report)},
        read=partial(results.read_node, report, workspace),
    )


def by_flags(
    runner: Runner, words: Sequence[str], package: Path, report: Path, workspace: Workspace
) -> Reporting:
    """A flag that the script has is never given again: runners take the two values as a list, and fail."""

    def ours(reader: _Reader, *flags: str) -> Reporting:
        return Reporting(flags=flags, read=partial(reader, report, workspace))

    def theirs(reader: _Reader, name: str, *flags: str) -> Reporting:
        return Reporting(flags=flags, read=_once_written(reader, package / name, workspace), own_file=True)

    reporters = values_of(words, "--reporter")
    files = values_of(words, "--outputFile", "--output-file")
    if runner == "jest":
        json = [] if "--json" in words else ["--json"]
        if files:
            return theirs(results.read_jest, files[-1], *json)
        return ours(results.read_jest, *json, f"--outputFile={report}")
    if runner == "vitest":
        totals, json = ([] if name in reporters else [f"--reporter={name}"] for name in ("default", "json"))
        if named := values_of(words, "--outputFile.json"):
            return theirs(results.read_jest, named[-1], *totals, *json)
        if not files:
            return ours(results.read_jest, *totals, *json, f"--outputFile.json={report}")
        # Every reporter would write to that one file.
        if "json" in reporters or "junit" in reporters:
            return theirs(_read_vitest, files[-1], *totals)
        return Reporting(flags=totals if reporters else ())
    if runner == "bun":
        if files := values_of(words, "--reporter-outfile"):
            return theirs(results.read_bun, files[-1])
        if reporters:
            return Reporting()
        return ours(results.read_bun, "--reporter=junit", f"--reporter-outfile={report}")
    own = values_of(words, "--reporter", "-R")
    env = {"LONGREIN_NODE_REPORT": str(report), "LONGREIN_MOCHA_REPORTER": own[-1] if own else ""}
    return replace(ours(results.read_mocha, f"--reporter={_MOCHA_REPORTER}"), env=env)


def _once_written(reader: _Reader, file: Path, workspace: Workspace) -> Callable[[], Results | None]:
    """What an earlier run left there is no evidence."""

    def version() -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            status = file.stat()
            return status.st_ino, status.st_mtime_ns
        return None

    before = version()
    return lambda: None if version() in (before, None) else reader(file, workspace)


def _read_vitest(report: Path, workspace: Workspace) -> Results | None:
    """As JSON, or else as JUnit, where a test's name starts with its file."""
    if found := results.read_jest(report, workspace):
        return found
    if (found := read_junit([report], workspace)) is None:
        return None
    named = ((case, re.match(r"(.+?\.[cm]?[jt]sx?)\.(.*)", case.name or "")) for case in found.cases)
    cases = [replace(case, file=parts[1], name=parts[2]) if parts else case for case, parts in named]
    return replace(found, cases=cases)
