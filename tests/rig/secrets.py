"""Secrets of every shape that is redacted, made at run time so that none stands in the repository."""

import random
import string

_PLAIN = string.ascii_letters + string.digits


def samples(seed=0):
    """Pairs of a text and the part of it that must not survive."""
    choose = random.Random(seed).choices

    def some(count, alphabet=_PLAIN):
        return "".join(choose(alphabet, k=count))

    capitals, url_safe = string.ascii_uppercase + string.digits, _PLAIN + "-_"
    tokens = {
        **dict.fromkeys(
            ("sk-", "sk-ant-api03-", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xoxs-"), (24, url_safe)
        ),
        **dict.fromkeys(("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "npm_"), (36,)),
        **dict.fromkeys(("AKIA", "ASIA"), (16, capitals)),
        "github_pat_": (60,),
        "AIza": (35, url_safe),
        "hf_": (34,),
        "pypi-": (60, url_safe),
        "sk_live_": (24,),
        "rk_live_": (24,),
        "123456789:": (35, url_safe),
        f"eyJ{some(20)}.{some(30)}.": (20, url_safe),
        "https://api.telegram.org/bot12345678:": (35, url_safe),
    }
    for prefix, shape in tokens.items():
        yield f"use {prefix}{(secret := some(*shape))} there", secret
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    for form in (
        *("**Password:** {}", "API key: {}", 'api_key: str = "{}"', "ENV API_TOKEN {}", 'API_KEY = b"{}"'),
        *(
            "docker login -u bob -p {}",
            "git clone https://{}@host/x.git",
            'password = """{}"""',
            'dbPass = "{}"',
        ),
        *('API_KEY = (\n  "{}")', 'os.getenv("DB_PASSWORD", "{}")', "- name: DB_PASSWORD\n  value: {}"),
        *(
            "password: |\n  {}",
            "${{DB_PW:-{}}}",
            "<password>{}</password>",
            "API_KEY ?= {}",
            "PASSWORD=ab({}",
        ),
        *("WITH PASSWORD '{}'", "set -x API_TOKEN {}", "set aws_secret_access_key a1B2c3D4e5F6g7H8i9{}"),
        f"\n {some(50)}{{}}\n {some(64)}\n",
        *("DB_PASS={}", "export MY_API_KEY='{}'", "AUTH: {}", 'PRIVATE_THING = "two {}"', "password={}"),
        *(
            '{{"api_key": "{}"}}',
            '{{\\"token\\": \\"{}\\"}}',
            "  client_secret: {}",
            'apiKey: "{}",',
            "x?token={}",
        ),
        *("run --token={}", "run --db-password {} now", "postgres://app:{}@db/x", "redis://:p@{}@db:1/0"),
        *("Authorization: Bearer {}", "authorization: basic {}==", "curl -u me:{} x", "mysql -u root -p{}"),
        *(
            f"{begin}\n{{}}\n{end}",
            f"{begin}\n{some(64)}\n{{}}",
            f"+{begin}\n+{some(64)}\n+{{}}{some(50)}\n x",
        ),
    ):
        yield form.format(secret := some(12) + "7a"), secret
