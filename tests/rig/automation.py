"""Workflows for sample projects, and short forms of what their gates found."""

import json

WORKFLOW = ".github/workflows/ci.yml"


class Files:
    def __init__(self, files):
        self._files = dict.fromkeys(("a.py", "a.js", "a.go", "a.rs", "A.java"), "") | files
        self.paths = self._files.keys()

    def text(self, path):
        found = self._files.get(path, "")
        return found if isinstance(found, str) else json.dumps(found)


def workflow(*steps, on="pull_request", **job):
    """A step may be given by its command alone. JSON is YAML too."""
    whole = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: json.dumps({"on": on, "jobs": {"check": {"steps": whole, **job}}})}


def hooks(*listed, repo="https://example.com/hooks", rev="main"):
    return {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": repo, "rev": rev, "hooks": listed}]})}


def gates(verification):
    return {gate.name: gate.verdict for gate in verification.gates}


def places(verification):
    return [
        (failure.module.partition(":")[2], failure.file, failure.line) for failure in verification.failures
    ]
