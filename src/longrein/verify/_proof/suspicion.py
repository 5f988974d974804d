"""Suspect code in a change. Nothing runs."""

from longrein._core.text import decode
from longrein.verify._lab.lab import Lab
from longrein.verify._model.results import Finding
from longrein.verify._project.survey import is_test
from longrein.verify._proof.scope import ProofScope
from longrein.verify._syntax.grammar import text_of
from longrein.verify._syntax.suspects import new_shapes, pasted_answers, special_cases, stubs

_MOST_TEST_FILES = 20


async def suspects(lab: Lab, scope: ProofScope) -> list[Finding]:
    findings = list(new_shapes(scope.old, scope.new))
    for change in scope.functions:
        findings += stubs(change)
        if literals := [min(found, key=len) for _, found in special_cases(change)]:
            findings += pasted_answers(change, await _old_tests_with(literals, lab, scope))
    return findings


async def _old_tests_with(literals: list[str], lab: Lab, scope: ProofScope) -> dict[str, str]:
    trees, base = lab.subject.trees, lab.subject.base
    texts = {file.path: "\n".join(map(text_of, file.captured["test"])) for file in scope.old}
    patterns = (word for literal in literals for word in ("-e", literal.strip('"').partition("\n")[0]))
    listed = base and await trees.repository.ask("grep", "-I", "-l", "-z", "-F", *patterns, base)
    paths = [path for name in (listed or "").split("\0") if is_test(path := name.partition(":")[2])]
    for path in paths[:_MOST_TEST_FILES]:
        texts[path] = decode(await trees.repository.git("cat-file", "blob", f"{base}:{path}"))
    return texts
