"""What is made for sharing carries no secret."""

import base64
import html
import json
import re
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

import longrein
from longrein._core.secrets.mask import Mask, masked
from longrein.testing import FakeAgent
from longrein.verify import Verification
from rig import repos, secrets
from rig.faces import cli

SHAPELESS = "q7<Zr&'w\\2\"Lm9xT4vB8nK3pD6sF1gH5jC0"
SHAPED = "ghp_" + "Xy3kQ9" * 6
TYPED = "Vh4tmZ8wq2"
LEAKING = """\
import os

import pytest

VALUE = os.environ["SHOP_SECRET"]

def test_cut_by_pytest():
    assert VALUE == "another text, long enough for both to be cut short"

@pytest.mark.parametrize("value", [VALUE])
def test_in_its_name(value):
    print("ghp_\\x1b[1m" + "Xy3kQ9" * 6, repr(os.environ["SHOP_DATABASE"]))
    raise ValueError("x" * 170 + " ghp_" + "Xy3kQ9" * 6)
"""


@pytest.fixture
def leaking(repo, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", SHAPELESS)
    monkeypatch.setenv("SHOP_DATABASE", "postgres://shop:Tr0ub4dor@db/shop")
    return repo


def pieces_in(text):
    text = html.unescape(re.sub("</?span[^>]*>", "", text))  # Colours could split one.
    hidden = (SHAPELESS, SHAPED, TYPED, "Tr0ub4dor")
    return {piece for s in hidden for at in range(len(s) - 7) if (piece := s[at : at + 8]) in text}


def test_markdown_and_junit(leaking, tmp_path):
    repos.write(leaking, {"test_leaks.py": LEAKING})

    done = cli("verify", "--markdown", "--junit", tmp_path / "junit.xml", cwd=leaking)

    junit = (tmp_path / "junit.xml").read_text()
    assert (pieces_in(done.stdout), pieces_in(junit)) == (set(), set())
    assert ("test_cut_by_pytest" in done.stdout, "ValueError" in done.stdout) == (True, True)
    assert ElementTree.fromstring(junit).attrib["failures"] == "2"


def test_the_page(leaking):
    key = ["".join(f"{line}{n}Qz" for n in range(16)) for line in "ab"]
    edits = {
        "test_leaks.py": LEAKING,
        "long.txt": f"{'.' * 480} {SHAPED}\n{SHAPELESS}\nplain\n",
        "key.txt": "\n".join(["-----BEGIN PRIVATE KEY-----", *key, "-----END PRIVATE KEY-----", "after"]),
        f"{SHAPED}.txt": "",
    }
    agent = FakeAgent([edits], replies=[f"I logged in with {TYPED}."])
    prompt = f"{'word ' * 11}{SHAPED} with password={TYPED} and {SHAPELESS}"
    report = longrein.run(prompt, project=leaking, agent=agent, fix_rounds=0, memory=False)

    page = cli("tasks", "show", report.id, "--html", "-").stdout

    assert (pieces_in(page), [line for line in key if line[:12] in page]) == (set(), [])
    assert "I logged in with [redacted]." in page
    assert '<span class="number">5</span><span></span><span>+</span><code>after</code>' in page
    assert SHAPED in cli("tasks", "diff", report.id).stdout


@pytest.mark.quick
def test_every_shape_is_masked():
    for text, secret in secrets.samples():
        assert secret[-8:] not in masked(text), text


@pytest.mark.quick
@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        ascii,
        html.escape,
        quote,
        lambda secret: f"{secret[:3]}\x1b[31m{secret[3:]}",
        *(
            lambda s, name=name: base64.b64encode(f"{name}:{s}".encode()).decode()
            for name in ("a", "ab", "abc")
        ),
    ],
)
def test_a_known_secret_is_masked_however_it_is_spelled(spell, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", secret := "é<a\\b 'c&d>e\"f")
    left = masked(spell(secret)).split("[redacted]")
    assert (len(left), [part for part in left if len(part) > 8]) == (2, [])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "value", "text", "shown"),
    [
        ("DB_PASS", "hunter2", "as hunter2.", "as [redacted]."),
        ("npm_config__authToken", "swordfish", "a swordfish", "a [redacted]"),
        ("SIGNING_KEY", "Zm9vYmFy01\nYmF6cXV4Z2", "E Zm9vYmFy01\nE YmF6cXV4Z2", "E [redacted]\nE [redacted]"),
        ("HTTPS_PROXY", "http://me:p%40ssw0rd@proxy", "p@ssw0rd at proxy", "[redacted] at proxy"),
        ("A_KEY", f"sk-ant-api03-{'a1' * 12}", f"sk-ant-api03-{'b2' * 12}", "[redacted]"),
        ("SECRET_KEY", "django-insecure-8f!k2", "an insecure default", None),
        ("USE_TOKEN", "false", "false", None),
        ("MAX_TOKENS", "100000000", "100000000", None),
        ("GIT_AUTHOR_EMAIL", "dev@example.com", "dev@example.com", None),
        ("TOKEN_FILE", "config/token.txt", "config/token.txt", None),
        ("APP_CREDENTIALS", "/dev/null", "/dev/null", None),
    ],
)
def test_what_the_environment_tells_of(name, value, text, shown, monkeypatch):
    monkeypatch.setenv(name, value)
    assert masked(text) == (shown or text)


@pytest.mark.quick
def test_no_secret_hides_a_verdict():
    assert Mask(secrets=["unverified"]).over(Verification(verdict="unverified")).verdict == "unverified"


def test_a_pull_request(leaking, site):
    agent = FakeAgent([{"test_leaks.py": LEAKING}], replies=[f"I logged in with {TYPED}."])
    prompt = f"Use {SHAPELESS}\nand password={TYPED}"
    report = longrein.run(prompt, project=leaking, agent=agent, fix_rounds=0, memory=False, worktree=True)

    assert cli("tasks", "pr", report.id).exit_code == 0

    given = site.pulls[0].title + site.pulls[0].body + site.git("log", report.branch)
    assert (pieces_in(given), site.pulls[0].title) == (set(), "Logged in with [redacted]")
