"""Changed files have to parse, even those that no test loads."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from longrein import _process
from longrein.verify._model.checkers import Checker, CheckerProgram, Complaint, GatePlan, Printout
from longrein.verify._model.contract import Workspace
from longrein.verify._model.routine import CommitHook, RoutineStep
from longrein.verify._project import layout
from longrein.verify._toolchains.reports.report_files import record_in

if TYPE_CHECKING:
    from tree_sitter import Node

_SCRIPT = Path(__file__).with_name("parse_files.cjs")
_MAY_BE_NEWER = r"Unexpected (?:token|identifier)|Invalid regular expression"


def parsing(workspace: Workspace) -> Iterator[GatePlan]:
    def takes(path: str) -> bool:
        return not (layout.is_sample(path) or layout.is_vendored(path) or layout.in_test_folder(path))

    if _process.find_program("node", workspace.env):
        step = RoutineStep(source="", hook=CommitHook(takes=takes, gets_files=True))
        yield GatePlan(checker=_PARSER, step=step, is_listed=False)


async def _find(plan: GatePlan, workspace: Workspace) -> CheckerProgram:
    return CheckerProgram(argv=["node", "--experimental-vm-modules", "--no-warnings", str(_SCRIPT)])


def _read(printout: Printout) -> Iterator[Complaint]:
    for record in filter(None, map(record_in, printout.text.split("\n"))):
        path, message = str(record.get("file")), str(record.get("message"))
        source = (printout.workspace.root / path).read_bytes()
        trees = _parsed(source)
        if record.get("isSure") or _is_wrong_in_any_dialect(path, message, source, trees):
            node = tree = trees[path.endswith(("ts", "tsx"))]
            while inner := next((child for child in node.children if child.has_error), None):
                node = inner
            line = record.get("line") or (node.start_point.row + 1 if tree.has_error else 1)
            yield Complaint(path=path, line=int(line), message=f"SyntaxError: {message}")


def _parsed(source: bytes) -> "list[Node]":
    from longrein.verify._toolchains.javascript.proof.grammar import JAVASCRIPT, TSX

    return [grammar.parse(source).root_node for grammar in (JAVASCRIPT, TSX)]


def _is_wrong_in_any_dialect(path: str, message: str, source: bytes, trees: "Sequence[Node]") -> bool:
    """A compiler or a newer Node may accept what this one does not. So a second parser has a say."""
    plain, typed = trees
    if re.search(rb"@flow\b", source):
        return False
    if path.endswith("x") or re.search(r"\((?:jsx_|decorator)", str(plain)):
        return plain.has_error and typed.has_error
    return plain.has_error or not re.match(_MAY_BE_NEWER, message)


_PARSER = Checker(
    name="syntax check",
    calls=lambda step: None,
    endings=(".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    find=_find,
    read=_read,
    fails_quietly=True,
)
