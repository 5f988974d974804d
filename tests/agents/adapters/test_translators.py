"""Whatever shape a record has, a translator neither raises nor emits an event that breaks its own types."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein.agents._adapters.codex import records as codex
from longrein.agents._model.failures import request_failed
from rig.records import SAMPLES, translate

pytestmark = pytest.mark.quick

ODD = st.sampled_from(
    [None, True, -1, 0.5, "", "\0", "~nobody/..", "x" * 5000, "\ud800", [], [None], {}, {"a": []}]
)


def damaged(value):
    if isinstance(value, dict):
        kept = st.fixed_dictionaries({key: damaged(item) for key, item in value.items()})
    else:
        kept = st.tuples(*map(damaged, value)).map(list) if isinstance(value, list) else st.just(value)
    return st.integers(0, 7).flatmap(lambda roll: ODD if roll == 7 else kept)


DAMAGED = {name: [*map(damaged, samples)] for name, samples in SAMPLES.items()}


@pytest.mark.parametrize(
    ("info", "code", "says"),
    [
        ("projectSpendLimitExceeded", "rate-limit", "another agent"),
        ("serverOverloaded", "model", "503"),
        ("contextWindowExceeded", "agent", "Start a new session"),
        ("somethingNew", "model", "its words"),
    ],
)
def test_codexs_kinds_of_error_are_told_apart(info, code, says):
    error = codex.failure({"codexErrorInfo": info, "message": "its words"})
    assert (error.code, says in str(error)) == (code, True)


@pytest.mark.parametrize(
    ("status", "detail", "advice"),
    [
        (400, "prompt is too long: 213462 tokens > 200000 maximum", "new session"),
        (None, "Prompt is too long", "new session"),
        (400, "context_length_exceeded", "new session"),
        (400, "This model's maximum context length is 8192 tokens.", "new session"),
        (400, "The input token count (1196265) exceeds the maximum (1048575).", "new session"),
        (413, "", "new session"),
        (404, "model: nope", "model's name"),
        (529, "Overloaded", "Try again later"),
        (None, "Connection refused", "network"),
    ],
)
def test_the_advice_fits_why_a_request_failed(status, detail, advice):
    error = request_failed("claude", status=status, detail=detail, login_remedy="")
    assert (error.code, advice in error.remedy) == ("model", True)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=150)
@given(data=st.data())
async def test_damaged_records_are_survived(name, tmp_path, data):
    drawn = [data.draw(records) for records in DAMAGED[name]]
    translate(name, [record for record in drawn if isinstance(record, dict)], tmp_path)
