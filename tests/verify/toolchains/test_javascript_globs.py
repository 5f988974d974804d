"""The patterns of a workspace, and the YAML that pnpm keeps them in."""

import pytest

from longrein.verify._toolchains.javascript.globs import matching, of_pnpm


@pytest.mark.parametrize(
    ("text", "patterns"),
    [
        ("", []),
        ("packages:\ncatalog:\n  a: ^1\n", []),
        ("packages:\r\n- a/*\t# Ours\r\n- '!a/b'\r\n", ["a/*", "!a/b"]),
        ("---\n'packages': [on, 1.10, \"b\"]\nother: !custom 2024-13-45\n", ["on", "1.10", "b"]),
        ("ours: &ours [a]\npackages: *ours\n", ["a"]),
        ("{packages: [a]}", ["a"]),
        ("packages: [a]\nrun: !!python/object/apply:sys.exit [1]\n", ["a"]),
    ],
)
def test_the_packages_of_pnpm_are_read_as_text(text, patterns):
    assert of_pnpm(text) == patterns


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("packages: a/*", "no plain list"),
        ("packages:\n- a: b", "no plain list"),
        ("packages:\n- !a/b\n", "no plain list"),
        ("packages:\n- 'a\n", "at line 2"),
        ("packages: " + "[" * 5000, "no plain list"),
    ],
    ids=["text", "table", "unquoted negation", "open quote", "deep"],
)
def test_a_bad_file_says_what_is_wrong(text, words):
    with pytest.raises(ValueError, match=f"pnpm-workspace.yaml.*{words}"):
        of_pnpm(text)


@pytest.mark.parametrize(
    ("patterns", "folders"),
    [
        (["a/*"], ["a/b", "a/.c"]),
        (["a/**"], ["a", "a/b", "a/.c", "a/b/d"]),
        (["**/d", "./e/"], ["a/b/d", "e"]),
        (["a/*", "!a/**", "a/b"], ["a/b"]),
        (["+(a|e)", "a/!(b)"], ["a", "a/.c", "e"]),
        (["."], []),
    ],
)
def test_the_last_pattern_that_matches_decides(patterns, folders):
    assert matching(patterns, ["a", "a/b", "a/.c", "a/b/d", "e"]) == folders


def test_a_pattern_with_endless_alternatives_is_refused():
    with pytest.raises(ValueError, match="cannot be read"):
        matching(["{a,b}" * 30], ["a"])
