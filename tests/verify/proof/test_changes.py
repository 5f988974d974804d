"""Changes as agents make them, on the real toolchains: each gets the answer that it is owed."""

import pytest

from longrein import verify
from rig import changes, more_changes, proving

pytestmark = [pytest.mark.proof, pytest.mark.timeout(240)]


@pytest.mark.parametrize("case", [*changes.CASES, *more_changes.CASES], ids=lambda case: case.name)
def test_the_answer(case, changed_repo):
    verification = verify.check(changed_repo(case.base, case.change), proof_timeout=120)
    answers = proving.answers(verification)
    assert case.answer in answers, proving.told(verification)
    assert "unmeasured" not in answers, proving.told(verification)
