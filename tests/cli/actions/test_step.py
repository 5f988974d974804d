"""`verify --github`, in the checkouts that GitHub makes."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, UNITTESTS, WRONG, git

WEAKENED = {"calc.py": WRONG, "test_calc.py": UNITTESTS.replace("def test_add", "def _add")}
TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
HEADER = "http.https://example.invalid/.extraheader"


def step(*flags):
    """The exit code, the lines that the runner would obey, and the log before them."""
    done = cli("verify", "--github", *flags)
    first, *lines = done.stdout.splitlines()
    resumed = lines.index(f"::{first.removeprefix('::stop-commands::')}::")
    assert done.stderr == ""
    return done.exit_code, lines[resumed + 1 :], "\n".join(lines[:resumed])


def files_in(log):
    return re.search("(?m)^Files +(.*)", log)[1]


def with_test(body):
    return {"test_calc.py": f"{UNITTESTS}\n    def test_more(self):\n        import os\n        {body}\n"}


def test_a_failing_test_is_annotated_at_its_line(job):
    job.pull_request({"calc.py": WRONG})
    exit_code, (command,), log = step()
    assert (exit_code, files_in(log)) == (1, "calc.py")
    assert re.match(r"::error file=test_calc.py,line=8,title=\S*test_add::.*-1 != 5", command)
    assert job.summary.startswith("### longrein verify: failed")


@pytest.mark.parametrize("ref", ["refs/pull/1/merge", "refs/pull/1/head"])
def test_a_weakened_test_is_red(job, ref):
    job.pull_request(WEAKENED, ref=ref)
    exit_code, (command,), log = step()
    assert (exit_code, files_in(log)) == (3, "calc.py, test_calc.py")
    assert command.startswith("::error title=unverified%3A tests-weakened::")


@pytest.mark.parametrize(("depth", "wanted"), [(1, (3, True)), (2, (0, False))])
def test_a_remote_that_is_out_of_reach_is_needed_only_for_a_missing_base(job, depth, wanted):
    job.pull_request({"calc.py": RIGHT + "\n"}, depth=depth)
    git(job.workspace, "remote", "set-url", "origin", str(job.folder / "gone"))
    assert (step()[0], "no-base" in job.summary) == wanted


@pytest.mark.parametrize(
    ("event", "branch", "changed"),
    [("push", "main", "b.py"), ("push", "work", "a.py, b.py"), ("merge_group", "queue", "b.py")],
)
def test_each_event_has_its_base(job, event, branch, changed):
    git(job.origin, "switch", "--quiet", "--force-create", branch)
    before, after = job.commit({"a.py": ""}), job.commit({"b.py": ""})
    payloads = {
        "push": {"ref": f"refs/heads/{branch}", "before": before, "repository": {"default_branch": "main"}},
        "merge_group": {
            "merge_group": {"head_sha": after, "base_sha": before, "base_ref": "refs/heads/main"}
        },
    }
    job.start(event, payloads[event], branch)
    exit_code, _, log = step()
    assert (exit_code, files_in(log)) == (0, changed)


def test_pull_request_target_is_refused(job):
    job.start("pull_request_target", {}, "main")
    exit_code, (command,), log = step()
    assert (exit_code, log, "Start the workflow on pull_request." in command) == (2, "", True)
    assert job.summary.startswith("### longrein verify: unverified")


def test_outside_actions_it_prints_the_same(repo):
    repos.write(repo, {"calc.py": WRONG})
    exit_code, (command,), _ = step("-C", repo)
    assert (exit_code, command.startswith("::error file=test_calc.py,line=8,")) == (1, True)
    assert cli("verify", "--github", "--json", cwd=repo).exit_code == 2


def test_a_change_cannot_drop_its_own_checks(job, need):
    need("ruff")
    workflow = "on: pull_request\njobs:\n  lint:\n    steps:\n      - run: ruff check --select F401 .\n"
    own = f'[[checks]]\ncommand = "touch {job.folder}/ran"\n'
    job.commit({".github/workflows/ci.yml": workflow, "longrein.toml": own})
    job.pull_request(
        {".github/workflows/ci.yml": None, "longrein.toml": "gates = false\n", "litter.py": "import os\n"}
    )
    exit_code, commands, _ = step()
    assert (exit_code, [command.split("::")[1] for command in commands]) == (
        1,
        [
            "error file=litter.py,line=1,title=ruff in litter.py%3A1",
            "notice file=longrein.toml,title=base-settings",
        ],
    )
    assert (job.folder / "ran").exists()
    assert step("--allow-test-changes")[:2] == (0, [])


def test_a_check_gets_only_the_tokens_that_pass_env_names(job, home, monkeypatch):
    seen, included = job.folder / "seen", job.folder / "login.config"
    job.pull_request(with_test(f"os.system('(env; git config --list) >> {seen}')"))
    for name in TOKENS:
        monkeypatch.setenv(name, f"value-of-{name}")
    repos.write(home, {".longrein/config.toml": 'pass_env = ["GH_*", "GITHUB_ENV"]'})
    # actions/checkout has had both ways.
    git(job.workspace, "config", HEADER, "value-of-header")
    git(job.workspace, "config", "--file", included, HEADER, "value-of-included")
    git(job.workspace, "config", f"includeIf.gitdir:{job.workspace}/.git.path", included)
    assert step()[0] == 0
    assert set(re.findall(r"value-of-(\w+)", seen.read_text())) == {"GH_TOKEN"}
    assert "GITHUB_ENV=/dev/null" in seen.read_text()
    assert git(job.workspace, "config", "--get-all", HEADER).split() == [
        "value-of-header",
        "value-of-included",
    ]


def test_what_a_check_writes_and_prints_stays_text(job, monkeypatch):
    said = "\n::set-output name=a::forged\n##[error]forged\n```\n@octocat <img src=x> 100%0A hunter2hunter2"
    write = f"os.system('for f in {job.files}/[OPS]* {job.files}/ENV; do echo forged=1 >> $f; done')"
    job.pull_request({"`@octocat|<img>.py": "", **with_test(f"{write}; self.fail({said!r})")})
    monkeypatch.setenv("DEPLOY_PASSWORD", "hunter2hunter2")
    repos.write(job.files, {"OUTPUT": "earlier=1\n"})
    exit_code, (command,), log = step()
    assert (exit_code, "%0A::set-output name=a::forged%0A" in command, "100%250A" in command) == (
        1,
        True,
        True,
    )
    assert "hunter2" not in json.dumps([command, log, job.summary])
    assert [(job.files / name).read_text() for name in ("OUTPUT", "ENV", "PATH")] == ["earlier=1\n", "", ""]
    page = MarkdownIt().enable("table").render(job.summary)
    assert "@octocat" in page
    assert not re.search("@octocat|forged|<img", re.sub("(?s)<code>.*?</code>", "", page))
