"""`verify.check` from Python."""

import asyncio

import pytest

import longrein
from longrein import verify

pytestmark = pytest.mark.quick


async def test_it_works_inside_a_running_loop_and_beside_one(repo):
    events = []
    assert verify.check(repo, on_event=events.append).verdict == "passed"
    assert [event.type for event in events] == ["check.started", "check.completed"]
    assert (await asyncio.to_thread(verify.check, repo)).verdict == "passed"


@pytest.mark.parametrize("options", [{"confine": "required"}, {"on_event": asyncio.Queue().put}, {"jobs": 0}])
def test_a_wrong_option_is_refused(repo, options):
    with pytest.raises(longrein.UsageError, match=next(iter(options))):
        verify.check(repo, **options)
