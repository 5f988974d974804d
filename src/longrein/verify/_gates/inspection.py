"""One run of a checker in one tree, and what it complains of."""

import difflib
import functools
import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from longrein._core.text import decode, one_line, printable
from longrein.verify._gates.novelty import PlacedComplaint
from longrein.verify._gates.plans import files_for, has_new_settings
from longrein.verify._model.checkers import UNFORMATTED, Complaint, GatePlan, Printout, in_hunks
from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._model.results import Command
from longrein.verify._project import layout
from longrein.verify._toolchains.reports.report_files import new_report, read_log

_MOST_FILES_PRINTED = 20
_MOST_NAMED_TEXT = 100_000  # A command line has its limits.


@dataclass(frozen=True, kw_only=True)
class Inspection:
    complaints: Sequence[PlacedComplaint] = ()
    command: Command | None = None
    """None if it had no file to look at."""
    remark: str = ""
    broke: bool = False
    """It failed, and named no file."""


async def inspect(plan: GatePlan, workspace: Workspace) -> Inspection:
    """Raises `UnverifiableError` or `CannotStartError` if it cannot be had."""
    checker, step = plan.checker, plan.step
    folder, files = workspace.root / step.folder, list[str]()
    gets_files = bool(step.hook and step.hook.gets_files and checker.takes_files)
    if gets_files:
        wanted = workspace.files if has_new_settings(plan, workspace.changed) else workspace.changed
        present = [path for path in files_for(plan, wanted) if (workspace.root / path).is_file()]
        files = [_as_operand(os.path.relpath(path, step.folder)) for path in present]
        if sum(map(len, files)) > _MOST_NAMED_TEXT:
            raise UnverifiableError("The change has too many files to name.")
    if not folder.is_dir() or (gets_files and not files):
        return Inspection()
    program = await checker.find(plan, workspace)
    given = _following_the_change(plan, workspace)
    if not checker.expands_patterns:  # As its shell would have.
        given = [found for word in given for found in sorted(glob.glob(word, root_dir=folder)) or [word]]  # noqa: PTH207
    start = [*program.argv, *checker.subcommand, *program.flags]
    argv = [*start, *checker.adds(plan.arguments), *given, *checker.adds_last, *files]
    own = {name: value for name, value in step.env.items() if name in checker.variables and "$" not in value}
    env, log = {**workspace.env, "NO_COLOR": "1", **own, **program.env}, new_report(workspace, "output")
    async with workspace.executor.slot():
        with program.around():
            outcome = await workspace.executor.execute(argv, cwd=folder, env=env, log=log)
    if outcome.exit_code is None:
        raise UnverifiableError("It ran out of time.", "Raise --timeout or --check-timeout.", code="timeout")
    printout = Printout(text=read_log(log), arguments=plan.arguments, folder=step.folder, workspace=workspace)
    places = _Places(step.folder, workspace)
    said = list(checker.read(printout) if outcome.exit_code or checker.fails_quietly else ())
    found = list(places.of(said))
    broke = outcome.exit_code != 0 and not (found or any(map(places.is_ignored, said)))
    if checker.prints_formatted:
        vague = [each for each in found if each.line is None and each.path in workspace.changed]
        for each in vague[:_MOST_FILES_PRINTED]:
            asking = checker.prints_formatted(plan.arguments, str(workspace.root / each.path))
            wanted = await workspace.ask([*program.argv, *asking], step.folder, env)
            diff = difflib.unified_diff(places.lines(each.path), wanted.split("\n"), lineterm="", n=0)
            if exact := [*places.of(in_hunks(str(workspace.root / each.path), "\n".join(diff)))]:
                found = [*(other for other in found if other is not each), *exact]
    command = Command(
        kind="base-test" if workspace.is_base else "lint" if plan.is_listed else "build",
        argv=tuple(argv),
        toolchain="gate",
        root=step.folder,
        modules=(),
        exit_code=outcome.exit_code,
        seconds=round(outcome.seconds, 3),
        infrastructure=broke,
        output=printable(outcome.output),
    )
    return Inspection(complaints=found, command=command, remark=program.remark, broke=broke)


def _following_the_change(plan: GatePlan, workspace: Workspace) -> Sequence[str]:
    """An operand that the change has moved or removed gives way to the changed files."""
    folder = plan.step.folder
    gone = [
        word
        for word in plan.arguments
        if not (workspace.is_base or word.startswith("-") or (workspace.root / folder / word).exists())
        and any(layout.contains(layout.join(folder, word), path) for path in workspace.changed)
    ]
    present = [
        path for path in files_for(plan, workspace.changed) if gone and (workspace.root / path).is_file()
    ]
    kept = [word for word in plan.arguments if word not in gone]
    new = (os.path.relpath(path, folder) for path in present)
    return [
        *kept,
        *(_as_operand(p) for p in new if not any(layout.contains(layout.join(".", w), p) for w in kept)),
    ]


def _as_operand(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path


class _Places:
    def __init__(self, folder: str, workspace: Workspace) -> None:
        self._folder = folder
        self._workspace = workspace
        self._files = set(workspace.files)
        self.lines = functools.cache(self._lines)
        self._path = functools.cache(self._resolve)

    def of(self, complaints: Iterable[Complaint]) -> Iterator[PlacedComplaint]:
        top = f"{self._workspace.root}{os.sep}"
        for complaint in dict.fromkeys(complaints):
            if path := self._path(complaint.path):
                lines, line = self.lines(path), complaint.line
                line = line and max(min(line, len(lines)), 1)
                text = lines[line - 1] if line and lines else ""
                yield PlacedComplaint(
                    path=path,
                    line=line or None,
                    message=one_line(complaint.message.replace(top, ""), 600),
                    text=text if complaint.message == UNFORMATTED else text.strip(),
                )

    def is_ignored(self, complaint: Complaint) -> bool:
        """Such as a build's output, which CI would not have."""
        file = self._workspace.root / self._folder / complaint.path
        return file.is_relative_to(self._workspace.root) and os.path.isfile(file)  # noqa: PTH113 - it may be too long

    def _resolve(self, printed: str) -> str | None:
        root = self._workspace.root
        for start in layout.upwards(self._folder):
            if (path := self._workspace.from_top(root / start / printed)) in self._files:
                return path
        # Some name a file from a folder of their own choice.
        endings = [path for path in self._workspace.files if path.endswith(f"/{printed.removeprefix('./')}")]
        return next((path for path in endings if path in self._workspace.changed), next(iter(endings), None))

    def _lines(self, path: str) -> list[str]:
        file = self._workspace.root / path
        return decode(file.read_bytes()).split("\n") if file.is_file() else []
