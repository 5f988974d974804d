"""Rust's syntax."""

import re
from pathlib import Path

import tree_sitter_rust
from tree_sitter import Node

from longrein.verify._syntax.grammar import Grammar, by_type, text_of

_CONSTANTS = {
    r"\(\)": "()",
    "bool": "false",
    r"[iu](?:\d+|size)": "0",
    r"f\d+": "0.0",
    r"&(?:'\w+ )?str": '""',
    "String": "String::new()",
    "Option<.*>": "None",
    r"(?:\w+::)*Ordering": "::core::cmp::Ordering::Equal",
    r"(?!impl |!|&(?!(?:'\w+ )?\[)).+": "Default::default()",
}
# It brings `std` along, for a crate that does without.
_PROBE = (
    "{ extern crate std as $id; static ONCE: $id::sync::Once = $id::sync::Once::new();"
    " ONCE.call_once(|| { $id::fs::create_dir($file).ok(); }); }"
)


def _results(function: Node) -> list[tuple[str, str]]:
    if not (declared := text_of(function.child_by_field_name("return_type"))):
        return [("", "")]
    if _serves_default(function):
        return []
    if found := re.fullmatch(r"(?s)(?:\w+::)*\w*Result(?:<\s*(\(\)|[^,<]*(?:<.*?>)?).*>)?", declared):
        return [(f"Ok({code})", f"Ok({words})") for code, words in by_type(_CONSTANTS, found[1] or "()")]
    return by_type(_CONSTANTS, declared)


def _serves_default(function: Node) -> bool:
    """Then `Default::default()` would call itself, and fail any test."""
    root, name = function, text_of(function.child_by_field_name("name"))
    while root.parent:
        root = root.parent
    return name == "default" or bool(re.search(rf"fn default\(\)[^}}]*::{re.escape(name)}\(", text_of(root)))


RUST = Grammar(
    language=tree_sitter_rust.language,
    queries=[Path(__file__).with_name("rust.scm")],
    probe=_PROBE,
    placings={"statement": "$code $it", "bare": "{ $code $it }"},
    results=_results,
    leave="if true { return $code; }",
    drop="if false { $it }",
    negate="!($it)",
    blanks=[("(if true { Default::default() } else { $it })", "its default")],
    missing_name=r"(?m)^error(?:\[E\d+\]|: (?:cannot find|unused|could not compile))",
    suppression=r"^#!?\[(?:allow|expect)\([^)]*\)\]",
)
