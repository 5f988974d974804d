"""`longrein ai`: what it writes runs and type-checks, and it loses nothing."""

import subprocess
import sys

import pytest

from rig.faces import cli

APPLICATION = """\
from typing import assert_type

import ai_manager
from assistants.faq_triage import FAQTriage
from assistants.support_agent import SupportAgent
from longrein import ai
from longrein.testing import FakeAI, FakeReply
from tools.look_up_order import look_up_order

events: list[ai.RunEvent] = []
ai_manager.manager.listen(events.append)
call = FakeReply(tool_calls=[("look_up_order", {"query": "A7"})])
with FakeAI(call, "Sorry.", FakeReply(data={"answer": "billing"})):
    reply = SupportAgent(tools=[look_up_order]).prompt_sync("Where is A7?")
    print(reply.steps[0].executions[0].output, reply.text)
    print(assert_type(FAQTriage().prompt_sync("Which team?").data.answer, str))
print([event.assistant for event in events if isinstance(event, ai.RunStarted)])
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "app").mkdir()
    return tmp_path / "app"


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_output_runs_and_passes_the_checkers(app):
    for command in (
        ["init"],
        ["make-assistant", "support-agent"],
        ["make-assistant", "FAQTriage", "--structured"],
        ["make-tool", "LookUpOrder"],
    ):
        assert cli("ai", *command, "-C", app).exit_code == 0
    assert not (app / ".env").exists()
    python("-m", "ruff", "check", "--isolated", "--select=A,B,E,F,I,N,RUF,UP,W", cwd=app)
    python("-m", "ruff", "format", "--isolated", "--check", cwd=app)

    (app / "main.py").write_text(APPLICATION)
    assert python("main.py", cwd=app).splitlines() == [
        "Nothing was found for A7. Sorry.",
        "billing",
        "['SupportAgent', 'FAQTriage']",
    ]
    # Reading the libraries behind longrein would take half a minute.
    unread = "anthropic.*,httpx2.*,mcp.*,openai.*,pydantic.*,pydantic_ai.*,pytest"
    (app / "mypy.ini").write_text(f"[mypy]\n[mypy-{unread}]\nfollow_imports = skip\n")
    python("-m", "mypy", "--strict", ".", cwd=app)


def test_init_adds_only_the_missing_variables(app):
    before = b"NAME=caf\xe9\r\nexport OPENAI_MODEL=mine\r\n# ANTHROPIC_MODEL=\r\nMY_OPENAI_API_KEY=1"
    (app / ".env.example").write_bytes(before)
    (app / ".env").write_text("SECRET=1\n")

    assert cli("ai", "init", cwd=app).exit_code == 0
    assert cli("ai", "init", "--force", cwd=app).exit_code == 0

    assert (app / ".env.example").read_bytes() == before + (
        b"\r\n\r\n# longrein.ai\r\nAI_DEFAULT_PROVIDER=openai\r\nOPENAI_API_KEY=\r\nANTHROPIC_API_KEY=\r\n"
        b"AI_GATEWAY_API_KEY=\r\nAI_GATEWAY_MODEL=\r\n"
    )
    assert (app / ".env").read_text() == "SECRET=1\n"


def test_init_does_not_follow_a_link_to_the_real_env(app):
    (app / ".env.example").symlink_to(".env")
    done = cli("ai", "init", "--force", cwd=app)
    assert (done.exit_code, [path.name for path in app.iterdir()]) == (2, [".env.example"])


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (["init"], "ai_manager.py"),
        (["make-assistant", "SupportAgent"], "assistants/support_agent.py"),
        (["make-tool", "look up"], "tools/look_up.py"),
    ],
)
def test_only_force_overwrites(app, command, file):
    (app / file).parent.mkdir(exist_ok=True)
    (app / file).write_text("mine")

    refused = cli("ai", *command, cwd=app)
    assert (refused.exit_code, (app / file).read_text()) == (2, "mine")
    assert "--force" in refused.stderr

    assert cli("ai", *command, "--force", cwd=app).exit_code == 0
    assert "from longrein import ai" in (app / file).read_text()
    assert f"Example:\n    longrein ai {command[0]}" in cli("ai", command[0], "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["make-assistant", "Class"], "class-assistant"),
        (["make-assistant", "none"], "none-assistant"),
        (["make-assistant", "../support"], "-C"),
        (["make-tool", "str"], "str-tool"),
        (["make-tool", "AI"], "ai-tool"),
        (["make-tool", "2fa"], "Start with a letter"),
        (["make-tool", "x" * 65], "64 characters"),
        (["make-tool", "search", "-C", "nowhere"], "Check the path"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(app, arguments, remedy):
    done = cli("ai", *arguments, cwd=app)
    assert (done.exit_code, list(app.iterdir())) == (2, [])
    assert remedy in done.stderr
