"""The syntax of JavaScript and TypeScript."""

from dataclasses import replace
from pathlib import Path

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from longrein.verify._syntax.grammar import Grammar, by_type, last_result, text_of

_HERE = Path(__file__).parent
_CONSTANTS = {"boolean": "false", "number": "0", "string": '""', r"[\w. ]+\[\]|(?:Readonly)?Array<.*>": "[]"}
_BY_LOOKS = {
    r"""["'`].*["'`]|.*\.join\([^()]*\)""": '""',
    r"\[.*\]|.*\.(?:map|filter|split|sort|flatMap)\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)": "[]",
    r"\(?\{.*\}\)?": "{}",
    r"\d+": "0",
}
# In a string, where it needs no import and no types. A link, since tests spy on the usual ways to write.
_CREATE = (
    "Object.$id = 1; try { const p = process, fs = p.getBuiltinModule?.('fs') ?? p.mainModule.require('fs');"
    " fs.symlinkSync('.', file) } catch {}"
)


def _results(function: Node) -> list[tuple[str, str]]:
    if "super(" in text_of(function):  # Without that call it would fail any test.
        return []
    declared = text_of(function.child_by_field_name("return_type")).lstrip(": ")
    is_async = function.children[0].type == "async"
    awaited = declared.removeprefix("Promise<").removesuffix(">") if is_async else declared
    constant = by_type(_CONSTANTS, awaited) or by_type(_BY_LOOKS, last_result(function))
    return constant or [("undefined", "" if awaited == "void" else "undefined")]


def _typed_results(function: Node) -> list[tuple[str, str]]:
    return [(f"{code} as never", words) for code, words in _results(function)]


JAVASCRIPT = Grammar(
    language=tree_sitter_javascript.language,
    queries=[_HERE / "javascript.scm", _HERE / "untyped.scm"],
    probe=f'"$id" in Object || Function("file", "{_CREATE}")($file)',
    placings={"statement": "$code; $it", "bare": "{ $code; $it }", "expression": "($code, $it)"},
    results=_results,
    # A compiler would see through `true`, and refuse the code that cannot be reached.
    leave="if (Boolean(1)) return $code",
    drop="if (Boolean(0)) { $it }",
    nothing=";",
    blanks=[("undefined", "undefined")],
    operators={"===": "!==", "!==": "==="},
    missing_name=r"\b(?:ReferenceError|SyntaxError)\b|is not a (?:function|constructor)"
    r"|Cannot find (?:module|package)|does not (?:provide an export|exist)|\bTS\d{4}\b"
    r"|Failed to (?:load url|resolve import)|Could not locate module|is not defined on the object",
    hoisted=r"\b(?:vi|jest)\.(?:mock|unmock|hoisted)\b",
    suppression=r"eslint-disable[\w-]*(?: [\w@/-]+)?|@ts-(?:ignore|nocheck|expect-error)"
    r"|(?:biome|oxlint)-(?:ignore|disable)\S*|(?:istanbul|[cv]8) ignore|node:coverage (?:ignore|disable)",
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    language=tree_sitter_typescript.language_typescript,
    queries=[_HERE / "javascript.scm", _HERE / "typed.scm"],
    results=_typed_results,
    blanks=[("(Boolean(1) ? undefined as never : $it)", "undefined")],
)
TSX = replace(TYPESCRIPT, language=tree_sitter_typescript.language_tsx)
