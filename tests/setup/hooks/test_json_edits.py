import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein._setup.hooks.json_edits import appended, parse, removed

pytestmark = pytest.mark.quick

TEXTS = st.text('a/*"\\,:{}[]\n é', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)
GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' /* ", } */ ', ' // ", ]\n'])


@st.composite
def documents(draw):
    """A table, with white space and comments anywhere between its parts."""
    value = draw(st.dictionaries(TEXTS, VALUES, max_size=3))
    parts = json.dumps(value, separators=("\0,\0", "\0:\0"))[1:-1].split("\0")
    return value, "".join(draw(GAPS) + part for part in ["{", *parts, "}", ""])


def comments_in(text):
    return text.count('/* ", } */'), text.count('// ", ]')


@given(documents(), VALUES)
def test_what_is_added_can_be_removed_and_all_else_stays(document, new):
    value, text = document

    longer = appended(text, [], "new", new)
    shorter = removed(longer, ["new"])

    assert (parse(longer), parse(shorter)) == ({**value, "new": new}, value)
    assert comments_in(longer) == comments_in(shorter) == comments_in(text)
    assert "".join(shorter.split()) == "".join(text.split())


@given(documents())
def test_any_member_can_be_removed(document):
    value, text = document
    for key in value:
        assert parse(removed(text, [key])) == {other: value[other] for other in value if other != key}
