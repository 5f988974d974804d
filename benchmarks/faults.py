"""Faults to try the whole suite on: those that a gap claims no test notices, and seeded ones."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

from longrein.verify._proof.scope import grammar_for
from longrein.verify._syntax import mutants
from longrein.verify._syntax.comparison import compare_code
from longrein.verify._syntax.outline import Outline, lines_of
from longrein.verify._syntax.rewriting import replacing, rewritten

# By the text, and so not by the proof's own choice of mutants.
SLIPS = [
    *(
        (rf" {re.escape(old)} ", f" {new} ")
        for old, new in (("<", "<="), ("<=", "<"), (">", ">="), (">=", ">"))
    ),
    *((r" ==(=?) ", r" !=\1 "), (r" !=(=?) ", r" ==\1 "), (r" \+ ", " - "), (" - ", " + ")),
    *((" and ", " or "), (" or ", " and "), (" && ", " || "), (r" \|\| ", " && "), (r"\bnot ", "")),
    *((r"\btrue\b", "false"), (r"\bfalse\b", "true"), (r"\bTrue\b", "False"), (r"\bFalse\b", "True")),
    *((r"(?<![\w.])0(?![\w.])", "1"), (r"(?<![\w.])1(?![\w.])", "2"), (r"(?<=[ (])!(?=\w)", "")),
]
NOT_CODE = r"""(["'`]).*?\1|(?:#|//).*"""


def seeded_faults(repo, lines, *, seed):
    """Each as a path, a line and the file's new content."""
    found = []
    for path, numbers in lines.items():
        rows = (repo / path).read_bytes().decode(errors="surrogateescape").split("\n")
        for number in numbers:
            row = rows[number - 1]
            code = re.sub(NOT_CODE, lambda text: "_" * len(text[0]), row)
            for pattern, new in SLIPS:
                if slip := re.search(pattern, code):
                    wrong = row[: slip.start()] + slip.expand(new) + row[slip.end() :]
                    found.append((path, number, [*rows[: number - 1], wrong, *rows[number:]]))
    random.Random(seed).shuffle(found)
    return [(path, line, "\n".join(rows).encode(errors="surrogateescape")) for path, line, rows in found[:10]]


def gap_as_a_fault(repo, base, gap):
    """The files with the lines deleted, or with the mutant that it names."""
    old = subprocess.run(["git", "show", f"{base}:{gap.path}"], cwd=repo, capture_output=True).stdout
    grammar = grammar_for(gap.path)
    before, file = (Outline(gap.path, source, grammar) for source in (old, (repo / gap.path).read_bytes()))
    for change in compare_code([before], [file]).functions:
        source = _deleted(change, gap) if gap.code == "not-run" else _mutated(change, gap)
        if source:
            return {gap.path: source, **grammar.support(gap.path, source)}
    return None


def _deleted(change, gap):
    span = range(gap.line, (gap.last_line or gap.line) + 1)
    inside = [each.statement for each in change.statements if each.lines and min(each.lines) in span]
    # A line may also hold the `if` that guards what did not run.
    chosen = [s for s in inside if not any(lines_of(inner.node)[0] == s.line for inner in s.inner)]
    outermost = [s for s in chosen if s.parent not in chosen and s.placing != "expression"]
    return outermost and rewritten(
        change.file.source, [replacing(s.node, change.file.grammar.drop) for s in outermost]
    )


def _mutated(change, gap):
    every = [
        *mutants.emptied(change),
        *(m for each in change.statements for m in mutants.sharp(change, each)),
    ]
    every += (mutant for site in change.sites for mutant in mutants.cut_short(change, site))
    every += (mutant for value in change.values for mutant in mutants.old_value(change, value))
    every += (mutant for guard in change.guards for mutant in mutants.old_guard(change, guard))
    named = (mutant for mutant in every if mutant.line == gap.line and gap.message.endswith(mutant.claim))
    return next((mutant.source(Path(tempfile.gettempdir(), "0")) for mutant in named), None)
