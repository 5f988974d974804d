import pytest

from longrein.verify._gates.novelty import PlacedComplaint, new_among

pytestmark = pytest.mark.quick


def at(path, line, text="import os", message="F401 os"):
    return PlacedComplaint(path=path, line=line, message=message, text=text)


LONG = "total = first + second + third + fourth"


@pytest.mark.parametrize(
    ("before", "now", "new"),
    [
        ([at("a", 1)], [at("a", 9)], []),
        ([at("a", 1)], [at("b", 3)], []),
        ([at("untouched", 1)], [at("untouched", 1), at("a", 1)], [1]),
        ([at("untouched", 1)], [at("a", 1)], [0]),
        ([at("a", 1)], [at("a", 1), at("a", 5)], [1]),
        ([at("a", 1)], [at("a", 1, "import re", "F401 re")], [0]),
        ([at("a", 1, LONG, "E501 (90 > 79)")], [at("a", 2, f"{LONG} + 1", "E501 (94 > 79)")], []),
        ([at("a", 1, LONG, "E501 (90 > 79)")], [at("a", 2, "print('a long text')", "E501 (94 > 79)")], [0]),
    ],
)
def test_each_old_finding_excuses_one_wherever_it_has_moved(before, now, new):
    assert new_among(now, before, changed={"a", "b"}) == [now[index] for index in new]
