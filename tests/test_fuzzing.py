"""A short, seeded round of what `make fuzz` does at length."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rig.fuzz_seeds import ODD
from rig.fuzzing import TARGETS, reports

pytestmark = pytest.mark.quick

SPLICES = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 8), st.sampled_from(["", *ODD, *"\0\n'\"\\:"])), max_size=3
)


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=60)
@given(data=st.data(), splices=SPLICES)
def test_a_damaged_seed_breaks_no_parser(name, tmp_path, data, splices):
    read, seeds = TARGETS[name]
    kind, text = data.draw(st.sampled_from([*seeds.items()]))
    for share, cut, put in splices:
        at = int(share * len(text))
        text = text[:at] + put + text[at + cut :]
    read(kind, text, tmp_path)


@pytest.mark.parametrize("path", ["", "\\u0000"])
def test_a_report_may_name_what_is_no_path(path, tmp_path):
    assert reports("node", f'{{"exited": "{path}", "by": "", "loading": false}}', tmp_path).cases == ()
