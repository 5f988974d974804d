"""Starting a build tool, and telling its own troubles from the project's."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from longrein import _process
from longrein._core.text import one_line, printable
from longrein._core.values import Reason
from longrein.verify._model.contract import UnverifiableError, Workspace
from longrein.verify._model.results import CheckCompleted, CheckStarted
from longrein.verify._project import layout
from longrein.verify._toolchains.reports.report_files import new_report

_TROUBLES = (
    (
        "missing-tool",
        r"JAVA_HOME (?:is not|is set to an invalid|environment variable is not)|No compiler is provided"
        r"|Cannot find a Java installation|No matching toolchains found|Cannot find matching toolchain"
        r"|Detected (?:Maven|JDK) [vV]ersion.* is not in the allowed range",
        "",
    ),
    (
        "missing-tool",
        r"(?:Could not find or load main class|Unable to access jarfile) .*[wW]rapper",
        ". The wrapper lacks its jar: run it once while online.",
    ),
    (
        "install",
        r"Could not (?:transfer|find) artifact|Could not resolve (?:all |dependencies)"
        r"|or one of its dependencies could not be resolved|Cannot access .* in offline mode"
        r"|Plugin \[id: .* was not found|Could not install Gradle|(?:wget|curl): Failed to fetch"
        r"|at org\.(?:gradle|apache\.maven)\.wrapper\.\w*Download",
        "",
    ),
)
_TREE = "\0"


def launcher(program: str, wrapper: str, root: str, workspace: Workspace) -> list[str]:
    for folder in layout.upwards(root):
        if (script := workspace.root / folder / wrapper).is_file():
            command = [str(script)] if os.access(script, os.X_OK) else ["sh", str(script)]
            break
    else:
        command = [program]
    # A copy is never installed into, but the base may well need other versions than the change.
    offline = not workspace.install and not workspace.is_copy
    return [*command, "--offline"] if offline else command


def trouble(output: str) -> Reason | None:
    """A missing JDK or a failed download."""
    for code, pattern, remedy in _TROUBLES:
        if found := re.search(pattern, output):
            line = output[output.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
            return Reason(code=code, message=one_line(line, 600) + remedy)
    return None


async def ask_for_model(
    question: Callable[[Path], Sequence[str]],
    root: str,
    workspace: Workspace,
    *,
    build_files: Sequence[str],
    complaint: str,
) -> Path:
    """The file that a command writes. A JVM starts slowly, so trees with the same build files share it.

    `complaint` is a pattern for the start of the tool's error message.
    """
    digest = hashlib.sha256(repr((root, build_files)).encode())
    for path in workspace.files:
        if layout.matches(path, build_files) and (workspace.root / path).is_file():
            digest.update(repr((path, (workspace.root / path).read_bytes())).encode())
    answer, top = new_report(workspace, "answer"), os.fsencode(workspace.root)
    if kept := workspace.notes.get(digest.digest()):
        answer.write_bytes(kept.replace(_TREE.encode(), top))
    else:
        await _ask(question(answer), root, workspace, complaint)
        if not answer.is_file():
            raise UnverifiableError(f"The build in {root} did not describe its modules.", code="manifest")
        workspace.notes[digest.digest()] = answer.read_bytes().replace(top, _TREE.encode())
    return answer


async def _ask(argv: Sequence[str], root: str, workspace: Workspace, complaint: str) -> None:
    """Not `Workspace.ask`, which quotes the end of the output: these tools end with general advice."""
    label, build = f"{Path(argv[argv[0] == 'sh']).name} to read the build", workspace.name_of(root)
    try:
        async with workspace.executor.slot():
            workspace.on_event(CheckStarted(kind="build", label=label, modules=(build,)))
            outcome = await workspace.executor.execute(argv, cwd=workspace.root / root, env=workspace.env)
    except _process.CannotStartError as error:
        raise UnverifiableError(error.cause, error.remedy, code="missing-tool") from None
    workspace.on_event(
        CheckCompleted(
            kind="build",
            label=label,
            modules=(build,),
            verdict="passed" if outcome.exit_code == 0 else "unverified",
            seconds=round(outcome.seconds, 3),
            tests=None,
        )
    )
    if outcome.exit_code is None:
        cause = f"Reading the build in {root} ran out of time."
        raise UnverifiableError(cause, "Raise the timeout.", code="timeout")
    if outcome.exit_code != 0:
        output = printable(outcome.output)
        if obstacle := workspace.executor.obstacle(output):
            raise UnverifiableError(f"The build in {root} cannot be read.", obstacle, code="confined")
        if reason := trouble(output):
            raise UnverifiableError(reason.message, code=reason.code)
        start = re.search(complaint, output)
        said = output[start.start() :] if start else output[-600:]
        raise UnverifiableError(f"The build in {root} cannot be read: {one_line(said, 600)}", code="manifest")
