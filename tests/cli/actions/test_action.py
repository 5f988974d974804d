"""action.yml, under the real act and actionlint."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from rig import repos
from rig.faces import LONGREIN

ROOT = Path(__file__).parents[3]


@pytest.mark.proof
def test_the_manuals_workflow_fails_on_a_line_that_no_test_runs(job, need):
    need("act", "actionlint")
    workflow = re.search("(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())[1]
    workflow = workflow.replace("OWNER/longrein@COMMIT", "./action")
    workflow += f"          executable: {LONGREIN}\n"  # Installing it would need the network.
    workflow += f"          working-directory: {job.workspace}\n"  # act's own copy has no .git.
    job.commit(
        {".github/workflows/verify.yml": workflow, "action/action.yml": (ROOT / "action.yml").read_text()}
    )
    job.pull_request({"calc.py": f"{repos.RIGHT}\n\ndef double(a):\n    return 2 * a\n"})
    linted = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")

    offline = ("--platform=ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server")
    done = subprocess.run(
        ["act", "pull_request", "--eventpath", job.files / "EVENT_PATH", "--json", *offline],
        env={name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
        | {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{job.folder}/no-docker"},
        capture_output=True,
        text=True,
    )
    entries = [json.loads(line) for line in done.stdout.splitlines()]
    said = {e["command"]: e for e in entries if e.get("command") in ("error", "warning", "summary")}
    assert (done.returncode, sorted(said)) == (1, ["error", "summary", "warning"]), done.stdout + done.stderr
    assert said["warning"]["kvPairs"] == {"file": "calc.py", "line": "6", "title": "not-run"}
    assert said["error"]["kvPairs"] == {"title": "unverified: unproven"}
    assert said["summary"]["content"].startswith("### longrein verify: unverified")
