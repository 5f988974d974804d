"""The syntax of Java and Kotlin."""

from pathlib import Path

import tree_sitter_java
import tree_sitter_kotlin
from tree_sitter import Node

from longrein.verify._syntax.grammar import Grammar, by_type, text_of

_HERE = Path(__file__).parent
_OF_JAVA = {
    "void": "",
    "[bB]oolean": "false",
    "byte|short|int|long|char|float|double|Integer": "0",
    "Long": "0L",
    "Double": "0.0",
    "String": '""',
    "(?:List|Collection|Iterable)<.*>": "java.util.Collections.emptyList()",
    "Set<.*>": "java.util.Collections.emptySet()",
    "Map<.*>": "java.util.Collections.emptyMap()",
    "Optional<.*>": "java.util.Optional.empty()",
    ".+": "null",
}
_OF_KOTLIN = {
    r".*\?": "null",
    "|Unit": "",
    "Boolean": "false",
    "Int|Long|Short|Byte": "0",
    "Double": "0.0",
    "String": '""',
    "(?:List|Collection|Iterable)<.*>": "emptyList()",
    "Set<.*>": "emptySet()",
    "Map<.*>": "emptyMap()",
}
_IS_FIRST = 'System.getProperty("$id") == null && System.setProperty("$id", "") == null'


def _java_results(function: Node) -> list[tuple[str, str]]:
    """None for a constructor, which has to set its final fields."""
    return by_type(_OF_JAVA, text_of(function.child_by_field_name("type")))


def _kotlin_results(function: Node) -> list[tuple[str, str]]:
    marks = [child.type for child in function.children]
    declared = text_of(function.children[marks.index(":") + 1]) if ":" in marks else ""
    return by_type(_OF_KOTLIN, declared) if function.type != "getter" else []


JAVA = Grammar(
    language=tree_sitter_java.language,
    queries=[_HERE / "java.scm"],
    probe=f"if ({_IS_FIRST}) new java.io.File($file).mkdir()",
    placings={
        "statement": "$code; $it",
        "bare": "{ $code; $it }",
        "first": "$it $code;",
        "expression": "{ $code; yield $it }",  # An arm of a switch that gives a value.
    },
    results=_java_results,
    blanks=[("(true ? null : $it)", "null")],
    missing_name=r"\.java:(?:\[\d+,\d+\]|\d+: error:)|\bsymbol: "
    r"|\b(?:NoSuch(?:Method|Field)|NoClassDefFound|ClassFormat|AbstractMethod|IllegalAccess)Error\b",
    suppression=r"^@Suppress\w*\(.*\)|NOSONAR|NOPMD|CHECKSTYLE:OFF",
)
KOTLIN = Grammar(
    language=tree_sitter_kotlin.language,
    queries=[_HERE / "kotlin.scm"],
    probe=f"if ({_IS_FIRST}) java.io.File($file).mkdir()",
    placings={"statement": "$code; $it", "bare": "{ $code; $it }", "expression": "run { $code; $it }"},
    results=_kotlin_results,
    missing_name=r"(?m)^(?:e:|\[ERROR\]) .*\.kt:",
    suppression=r"^@(?:file:)?Suppress\w*\(.*\)|ktlint-disable",
)
