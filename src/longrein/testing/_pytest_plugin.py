"""Fixtures that pytest finds by their entry point. It loads this for every run, so it imports little."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from longrein.testing._fake_ai import FakeAI


@pytest.fixture
def fake_ai() -> Iterator["FakeAI"]:
    """Answers every `longrein.ai` assistant until the test ends."""
    from longrein.testing._fake_ai import FakeAI

    with FakeAI() as fake:
        yield fake
