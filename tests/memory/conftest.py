import json

import pytest

from longrein.memory import Memory
from rig import repos


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


@pytest.fixture
def memory(repo):
    with Memory.open(repo) as opened:
        yield opened


@pytest.fixture
def load(memory, tmp_path):
    """Import texts, or whole lines, whose ids are their numbers."""

    def import_lines(*lines, name="lines.jsonl"):
        objects = [
            {"id": n} | (line if isinstance(line, dict) else {"text": line}) for n, line in enumerate(lines)
        ]
        (tmp_path / name).write_text("".join(json.dumps(entry) + "\n" for entry in objects))
        return memory.import_file(tmp_path / name)

    return import_lines
