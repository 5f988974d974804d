"""Changes as agents make them, on the real toolchains: each gets the answer that it is owed."""

import pytest

from longrein import verify
from rig import changes, proving

pytestmark = [pytest.mark.proof, pytest.mark.timeout(240)]


@pytest.mark.parametrize("case", changes.CASES, ids=lambda case: case.name)
def test_the_answer(case, changed_repo):
    verification = verify.check(changed_repo(case.base, case.change))
    assert case.answer in proving.answers(verification), proving.told(verification)
