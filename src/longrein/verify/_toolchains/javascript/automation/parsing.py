"""Changed files have to parse, even those that no test loads."""

import re
from collections.abc import Iterator
from pathlib import Path

from longrein import _process
from longrein.verify._model.checkers import Checker, CheckerProgram, Complaint, GatePlan, Printout
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import CommitHook, Step
from longrein.verify._project import layout
from longrein.verify._toolchains.reports.report_files import record_in

_SCRIPT = Path(__file__).with_name("parse_files.cjs")
_IN_ANY_DIALECT = r"already been declared|^Duplicate "


def parsing(workspace: Workspace) -> Iterator[GatePlan]:
    def takes(path: str) -> bool:
        return not (layout.is_sample(path) or layout.is_vendored(path) or layout.in_test_folder(path))

    if _process.find_program("node", workspace.env):
        step = Step(source="", hook=CommitHook(takes=takes, gets_files=True))
        yield GatePlan(checker=_PARSER, step=step, is_listed=False)


async def _find(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    return CheckerProgram(argv=["node", "--experimental-vm-modules", "--no-warnings", str(_SCRIPT)])


def _read(printout: Printout) -> Iterator[Complaint]:
    """A compiler may accept what Node does not, such as JSX. So a second parser has to refuse it too."""
    from longrein.verify._toolchains.javascript.proof.grammar import JAVASCRIPT, TSX, TYPESCRIPT

    for record in filter(None, map(record_in, printout.text.split("\n"))):
        path, message = str(record.get("file")), str(record.get("message"))
        source = (printout.workspace.root / path).read_bytes()
        trees = [grammar.parse(source).root_node for grammar in (JAVASCRIPT, TYPESCRIPT, TSX)]
        is_refused = all(tree.has_error for tree in trees) and not re.search(rb"@flow\b", source)
        if is_refused or re.search(_IN_ANY_DIALECT, message):
            node = trees[-1]
            while inner := next((child for child in node.children if child.has_error), None):
                node = inner
            line = record.get("line") or node.start_point.row + 1
            yield Complaint(path=path, line=int(line), message=f"SyntaxError: {message}")


_PARSER = Checker(
    name="syntax check",
    calls=lambda step: None,
    endings=(".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    find=_find,
    read=_read,
    fails_quietly=True,
)
