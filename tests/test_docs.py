"""The Python examples in the manual run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), 1)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, repo):
    done = subprocess.run([sys.executable, "-c", code], cwd=repo, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
