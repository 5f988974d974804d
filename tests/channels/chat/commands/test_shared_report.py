"""The chat's Report file."""

import socket

from rig import repos

NAMED_AFTER_A_SECRET = """\
import os, pytest

@pytest.mark.parametrize("value", [os.environ["SHOP_SECRET"]])
def test_x(value):
    assert not value
"""


def test_it_has_no_secret_of_the_config_or_the_environment(
    daemon, make_repo, model, install_agent, monkeypatch
):
    monkeypatch.setenv("SHOP_SECRET", "q7Zr9xT4vB8n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        more = f'[webhooks]\nport = {free.getsockname()[1]}\nsecret = "Lm<3&pD6sF1g"\n'
    repo = make_repo({**repos.CALCULATOR, "test_x.py": NAMED_AFTER_A_SECRET})
    daemon.configure(repo, agent=install_agent("claude"), access="read-write", more=more).start()
    model.script({"write": f"{repo}/more.py", "text": "# Lm<3&pD6sF1g\n"})

    answer = daemon.ask("Sign with Lm<3&pD6sF1g", "failed")
    daemon.press(answer, "Report")

    (sent,) = daemon.wait_for(lambda: [r["document"] for r in daemon.telegram.replies if "document" in r])
    page = daemon.telegram.files[sent["file_id"]].decode()
    assert ("test_x[[redacted]]" in answer["text"], "Sign with [redacted]" in page) == (True, True)
    assert ("9xT4vB8n" in page, "pD6sF1g" in page) == (False, False)
