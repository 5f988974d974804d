"""eslint, biome, prettier and tsc."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from longrein._core.tables import tables
from longrein.verify._gates.kept_tools import best_of, version_of
from longrein.verify._model.checkers import (
    UNFORMATTED,
    Checker,
    CheckerProgram,
    Complaint,
    GatePlan,
    Printout,
    always,
    called,
    having,
    lacking,
    matching,
)
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import RoutineStep, values_of, without_flags
from longrein.verify._project import layout
from longrein.verify._toolchains.javascript.facts import SUFFIXES
from longrein.verify._toolchains.reports.report_files import record_in

_STYLED = (*SUFFIXES, ".json", ".jsonc", ".css", ".scss", ".less", ".html", ".graphql")
_PACKAGE = r"(?:@[\w.-]+/)?\w[\w.-]*(?:@[\w.^~-]+)?"
_OF_PRETTIER = (
    "--config",
    "--ignore-path",
    "--plugin",
    "--parser",
    "--print-width",
    "--tab-width",
    "--trailing-comma",
)


def _finder(name: str, package: str) -> Callable[[GatePlan, Workspace], Awaitable[CheckerProgram]]:
    async def find(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
        around = [workspace.root / up for up in layout.upwards(plan.step.folder)]
        if own := next((file for up in around if (file := up / "node_modules/.bin" / name).exists()), None):
            return CheckerProgram(argv=[str(own)])
        if any((up / ".pnp.cjs").exists() for up in around):
            return CheckerProgram(argv=["yarn", "run", "--top-level", "--binaries-only", name])
        version, hook = version_of(name, plan, workspace), plan.step.hook
        more = [each for each in (hook.packages if hook else ()) if re.fullmatch(_PACKAGE, each)]

        def installs(folder: Path) -> list[list[str]]:
            """Without a version, it is a dependency that the project's own install would bring."""
            npm = ["npm", "install", f"--prefix={folder}", "--no-audit", "--no-fund", "--fetch-retries=0"]
            wanted = [] if any(each.startswith(f"{package}@") for each in more) else [f"{package}@{version}"]
            return [[*npm, *wanted, *more]] if version else []

        return await best_of(
            name,
            own=None,
            version=version,
            installs=installs,
            inside="node_modules/.bin",
            workspace=workspace,
        )

    return find


def _read_eslint(printout: Printout) -> Iterator[Complaint]:
    least = 1 if having("--max-warnings")(printout.arguments) else 2
    for line in (line for line in printout.text.split("\n") if line.startswith("[{")):
        for file in tables(record_in(f'{{"files": {line}}}').get("files")):
            for found in tables(file.get("messages")):
                if isinstance(at := found.get("line"), int) and found.get("severity") in (least, 2):
                    message = f"{found.get('message')} ({found.get('ruleId') or 'syntax'})"
                    yield Complaint(path=str(file.get("filePath")), line=at, message=message)


def _calls_biome(step: RoutineStep) -> Sequence[str] | None:
    return (
        step.words[1:]
        if step.program == "biome" and step.words[1:2] in [(w,) for w in ("ci", "check", "lint", "format")]
        else None
    )


def _read_biome(printout: Printout) -> Iterator[Complaint]:
    levels = "error|warning" if having("--error-on-warnings")(printout.arguments) else "error"
    pattern = rf"(?m)^::(?:{levels}) title=([^,]*),file=(.*?),line=(\d{{1,9}}),.*?::(.*)"
    for rule, path, line, message in re.findall(pattern, printout.text):
        if rule == "format":
            yield Complaint(path=path, line=None, message=UNFORMATTED)
        else:
            yield Complaint(path=path, line=int(line), message=f"{unquote(message)} ({rule})")


def _read_prettier(printout: Printout) -> Iterator[Complaint]:
    yield from matching(r"\[error\] (?P<path>[^:\n]+): (?P<message>.*) \((?P<line>\d{1,9}):\d+\)")(printout)
    for path in re.findall(r"(?m)^[^\[\n].*", printout.text):
        yield Complaint(path=path, line=None, message=UNFORMATTED)


def _prettier_prints(given: Sequence[str], file: str) -> list[str]:
    valued = [f"{flag}={value}" for flag in _OF_PRETTIER for value in values_of(given, flag)]
    return [
        *valued,
        *(word for word in without_flags(given, valued=_OF_PRETTIER) if word.startswith("--")),
        file,
    ]


def _for_tsc(given: Sequence[str]) -> list[str]:
    """A project's references need what a build of them writes."""
    return [] if having("-b", "--build", "--noEmit")(given) else ["--noEmit"]


CHECKERS = (
    Checker(
        name="eslint",
        calls=called("eslint"),
        endings=SUFFIXES,
        find=_finder("eslint", "eslint"),
        adds=always("--format=json"),
        drops=("--fix", "--cache", "--color"),
        drops_valued=(
            "--format",
            "-f",
            "--output-file",
            "-o",
            "--fix-type",
            "--cache-location",
            "--cache-strategy",
        ),
        rewrites=having("--fix"),
        never_fails_with=(
            "--print-config",
            "--suppress-all",
            "--suppress-rule",
            "--prune-suppressions",
            "--inspect-config",
        ),
        read=_read_eslint,
        settings=(
            "eslint.config.*",
            ".eslintrc*",
            ".eslintignore",
            "eslint-suppressions.json",
            "package.json",
        ),
        variables=("ESLINT_USE_FLAT_CONFIG",),
        expands_patterns=True,
    ),
    Checker(
        name="biome",
        calls=_calls_biome,
        endings=_STYLED,
        find=_finder("biome", "@biomejs/biome"),
        adds_last=("--reporter=github", "--max-diagnostics=none"),
        drops=("--write", "--fix", "--unsafe", "--apply", "--apply-unsafe", "--changed", "--staged"),
        drops_valued=("--reporter", "--reporter-file", "--max-diagnostics", "--since", "--colors"),
        rewrites=having("--write", "--fix", "--apply", "--apply-unsafe"),
        never_fails_with=("--suppress",),
        read=_read_biome,
        settings=("biome.json", "biome.jsonc"),
    ),
    Checker(
        name="prettier",
        calls=called("prettier"),
        endings=(*_STYLED, ".md", ".mdx", ".yml", ".yaml"),
        find=_finder("prettier", "prettier"),
        adds=always("--list-different"),
        drops=("--write", "-w", "--check", "-c", "--list-different", "-l", "--cache"),
        drops_valued=("--log-level", "--loglevel", "--cache-location", "--cache-strategy"),
        rewrites=lambda given: (
            having("--write", "-w")(given) or lacking("--check", "-c", "--list-different", "-l")(given)
        ),
        read=_read_prettier,
        style=(".prettierrc*", "prettier.config.*", ".prettierignore"),
        prints_formatted=_prettier_prints,
        expands_patterns=True,
    ),
    *(
        Checker(
            name=name,
            calls=called(name),
            endings=SUFFIXES,
            find=_finder(name, "typescript" if name == "tsc" else name),
            adds=_for_tsc,
            writes=having("-b", "--build"),
            drops=("--emitDeclarationOnly",),
            adds_last=("--pretty", "false"),
            never_fails_with=("--clean", "-w", "-v", "--showConfig"),
            read=matching(r"(?P<path>[^\s(][^\n]*?)\((?P<line>\d{1,9}),\d+\): error (?P<message>.*)"),
            settings=("tsconfig*.json",),
        )
        for name in ("tsc", "vue-tsc")
    ),
)
