"""The daemon's config, as TOML and as DevBridge's file."""

import contextlib
import copy
import dataclasses
import json
import re
from pathlib import Path
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longrein._config import Voice, Webhooks, all_keys, load_settings, load_worker_settings
from longrein._config.schema import ByName, ConfigReader, Table, whole
from longrein._config.settings import Limits
from longrein._core.errors import UsageError
from rig import repos
from rig.faces import cli

ROOT = Path(__file__).parents[2]
TOKEN = "123456:scripted-token-of-the-bot"
BOT = {"bot_token": TOKEN, "allowed_users": [7]}
THEIRS = {
    "telegram": {"bot_token": TOKEN, "allowed_users": ["7", 8]},
    "projects": {
        "web": {
            "path": "./bin",
            "adapter": "gemini",
            "model": "flash",
            "description": "Café",
            "permission_level": "full",
            "allowed_tools": "read_file, run_shell_command",
            "skip_permissions": True,
        },
        "api": {"path": "~"},
    },
    "commands": {"test": "npm  test -- 'a b'"},
    "plugins": {"@devbridge/plugin-git": True, "off": False, "mine": {"depth": 2}},
    "defaults": {
        "adapter": "gemini",
        "model": "sonnet",
        "timeout": 1,
        "stream_timeout": 900,
        "inactivity_timeout": 90,
        "command_timeout": 9,
        "max_message_length": 2000,
        "session_ttl_hours": 0.5,
    },
    "notifications": {
        "enabled": True,
        "port": 9000,
        "bind": "localhost",
        "secret": "hush-hush",
        "github_events": ["issues.opened"],
        "watched_branches": ["trunk"],
        "rate_limit": {"max_per_minute": 3, "cooldown_seconds": 5},
    },
}
RUN = {
    "agent": "pi",
    "model": "m",
    "allow_commands": ["make"],
    "worktree": True,
    "strict": True,
    "review": "codex",
}
OURS = {
    "pass_env": ["MINE_*"],
    "agents": {"goose": {"command": "goose", "args": ["acp"], "env": {"A": "b"}, "auth_method": "key"}},
    "memory": {"sources": ["shell"]},
    "verify": {
        "confine": "off",
        "allow_sockets": ["docker"],
        "allow_writes": ["~/.ivy2"],
        "agent_runs_checks": False,
    },
    "run": {**RUN, "projects": {"~/app": RUN}},
    "hooks": {"timeout": 90},
    "delegation": {"access": "read-write", "agents": ["codex"], "max_running": 1},
    "telegram": {**BOT, "allowed_groups": ["-100"], "max_message_length": 2000},
    "projects": {
        "app": {
            "path": "~",
            "agent": "goose",
            "model": "m",
            "access": "read-write",
            "description": "Café",
            "allowed_tools": ["read"],
            "allow_commands": ["npm test"],
            "verify": False,
            "allow_test_changes": True,
            "memory": False,
            "fix_rounds": 0,
            "gates": True,
            "proof": True,
            "proof_timeout": 45,
            "strict": True,
            "close_gaps": False,
            "worktree": True,
            "sandbox": True,
            "review": "codex",
            "wait_for_limit": False,
            "steer": False,
        }
    },
    "github": {
        "projects": ["app"],
        "token": "scripted-token-for-github",
        "label": "agent",
        "poll_seconds": 5,
        "allow_bots": ["helper[bot]"],
        "allow_forks": ["outsider/app"],
    },
    "schedules": {
        "tidy": {
            "cron": "@daily",
            "time_zone": "Europe/Berlin",
            "project": "app",
            "prompt": "Tidy",
            "pull_request": False,
            "chat": 7,
        }
    },
    "commands": {"test": "npm test -- 'a b'", "words": ["echo", "a b"]},
    "plugins": {"git": True},
    "webhooks": {
        "enabled": True,
        "bind": "::1",
        "port": "9000",
        "secret": "hush-hush",
        "github_events": ["push"],
        "watched_branches": [],
        "max_per_minute": 3,
    },
    "web": {"bind": "::1", "port": 8000, "hosts": ["box.example"], "access": "read-write"},
    "voice": {"model": "tiny", "language": "pt"},
    "limits": {field.name: 5 for field in dataclasses.fields(Limits)},
}
SAMPLES = {"json": THEIRS, "toml": OURS}


def as_toml(value, separator="\n"):
    if isinstance(value, dict):
        pairs = separator.join(f"{json.dumps(key)} = {as_toml(item, ', ')}" for key, item in value.items())
        return pairs if separator == "\n" else f"{{{pairs}}}"
    if isinstance(value, list):
        return f"[{', '.join(as_toml(item, ', ') for item in value)}]"
    if isinstance(value, float):
        return repr(value)
    return "1979-05-27" if value is None else json.dumps(value, ensure_ascii=False)


def text_of(kind, document):
    return as_toml(document) if kind == "toml" else json.dumps(document, indent=2, ensure_ascii=False)


def load(kind, document):
    file = Path("elsewhere", f"config.{kind}").absolute()
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(document if isinstance(document, bytes) else text_of(kind, document).encode())
    return load_settings(file)


def changed(document, keys, value):
    *parents, last = keys
    place = document = copy.deepcopy(document)
    for key in parents:
        place = place[key]
    place[last] = value
    return document


def places(document):
    for key, value in document.items():
        yield (key,)
        yield from ((key, *inner) for inner in (places(value) if isinstance(value, dict) else ()))


def test_every_key_of_devbridge_is_read(tmp_path, home):
    read = load("json", THEIRS)
    web, api = read.projects.values()
    assert (read.channels["telegram"].bot_token, read.channels["telegram"].allowed_users) == (TOKEN, (7, 8))
    assert (web.path, web.agent, web.model, web.access) == (tmp_path / "bin", "gemini", "flash", "full")
    assert (web.description, web.allowed_tools) == ("Café", ("read_file", "run_shell_command"))
    assert (api.path, api.agent, api.model, api.access) == (home, "claude", "sonnet", "readonly")
    assert read.commands == {"test": ("npm", "test", "--", "'a", "b'")}
    assert read.plugins == {"@devbridge/plugin-git": {}, "mine": {"depth": 2}}
    assert read.limits == Limits(timeout=900, idle_timeout=90, command_timeout=9, session_ttl_hours=0.5)
    assert (read.channels["telegram"].max_message_length, read.warnings) == (2000, ())
    assert read.webhooks == Webhooks(
        port=9000,
        bind="localhost",
        secret="hush-hush",
        github_events=("issues.opened",),
        watched_branches=("trunk",),
        max_per_minute=3,
    )


def test_the_one_project_form_and_the_defaults():
    old = {"telegram": BOT, "project": {"name": "app", "path": "."}, "defaults": {"timeout": 120}}
    read = load("json", old)
    assert (list(read.projects), read.webhooks) == (["app"], None)
    assert dataclasses.astuple(read.limits)[:5] == (3600, 300, 60, 600, 24)
    assert list(load("json", old | {"projects": {"new": {"path": "."}}}).projects) == ["new"]
    assert load("json", old | {"notifications": {"enabled": False}}).webhooks is None
    on = load("json", old | {"notifications": {}}).webhooks
    assert (on.port, on.bind, on.secret, on.max_per_minute) == (9876, "127.0.0.1", None, 30)
    for wrong, said in (
        ({"project": {"name": "app", "path": "gone"}}, r": project\.path is 'gone'"),
        ({"project": {"path": ".", "adapter": "x"}}, r": project\.adapter is wrong"),
        ({"project": None}, "projects is missing"),
    ):
        with pytest.raises(UsageError, match=said):
            load("json", old | wrong)


def test_what_would_weaken_a_level_keeps_it_and_warns():
    projects = {
        "a": {"path": ".", "skip_permissions": True, "allowed_tools": "Read,Bash", "permision_level": "full"},
        "b": {"path": ".", "permission_level": "full", "allowed_tools": "Read,Bash(git log:*, git diff)"},
    }
    read = load("json", {"telegram": {**BOT, "allowed_users": [7, "-100"]}, "projects": projects})
    assert (read.projects["a"].access, read.projects["b"].allowed_tools) == ("readonly", ("Read",))
    assert (read.channels["telegram"].allowed_users, read.channels["telegram"].allowed_groups) == ((7,), ())
    expected = (
        "projects.a.permision_level is not a setting, and is ignored. Did you mean permission_level?",
        "projects.a.skip_permissions is ignored",
        "projects.a.allowed_tools cannot grant Bash: readonly still holds",
        "projects.b.allowed_tools cannot grant a part of a tool",
        "telegram.allowed_users has the group -100",
        "it lies in the project a, whose agent can read any secret in it",
    )
    for warning, words in zip(read.warnings, expected, strict=True):
        assert warning.startswith(f"{read.file}: {words}")


def test_every_key_of_the_toml_is_read(tmp_path, home, monkeypatch):
    read = load("toml", OURS)
    written = OURS["projects"]["app"]
    assert {key: getattr(read.projects["app"], key) for key in written} == written | {
        "path": home,
        "allowed_tools": ("read",),
        "allow_commands": ("npm test",),
    }
    assert (read.channels["telegram"].allowed_groups, read.channels["telegram"].notified_chats) == (
        (-100,),
        (7, -100),
    )
    assert read.commands == {"test": ("npm", "test", "--", "a b"), "words": ("echo", "a b")}
    assert read.voice == Voice(model="tiny", language="pt")
    assert read.webhooks == Webhooks(
        bind="::1",
        port=9000,
        secret="hush-hush",
        github_events=("push",),
        watched_branches=(),
        max_per_minute=3,
    )
    assert set(dataclasses.astuple(read.limits)) == {5}
    monkeypatch.setenv("LONGREIN_TELEGRAM_TOKEN", " 9:other\n")
    (tmp_path / "elsewhere/app").mkdir()
    read = load("toml", changed(OURS, ("projects", "app", "path"), "app"))
    assert (read.channels["telegram"].bot_token, read.projects["app"].path) == (
        "9:other",
        tmp_path / "elsewhere/app",
    )


def test_the_sample_has_every_key_and_each_is_described():
    def general(keys):
        if keys[:2] == ("run", "projects"):
            return f"run.{general(keys[1:])}"
        is_named = keys[0] in ("agents", "projects", "commands", "plugins", "schedules")
        return ".".join((keys[0], "NAME", *keys[2:]) if is_named else keys)

    assert set(all_keys()) <= {*map(general, places(OURS))}
    assert all(key.description for key in all_keys().values())


def test_a_new_table_is_one_dataclass_and_one_line():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Schedule:
        name: str
        prompt: Annotated[str, "What to do."]
        hours: Annotated[int, "How often.", whole(least=2)] = 24

    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Top:
        schedules: Annotated[dict[str, Schedule], ByName(Table(Schedule))]

    def read(**written):
        return Table(Top).values(ConfigReader(Path("c.toml"), {}), {"schedules": {"lint": written}})

    assert {name: key.description for name, key in Table(Top).described()} == {
        "schedules.NAME.prompt": "What to do.",
        "schedules.NAME.hours": "How often.",
    }
    assert read(prompt=" Go ") == {"schedules": {"lint": Schedule(name="lint", prompt="Go", hours=24)}}
    for written, said in (
        ({"prompt": "Go", "hours": 1}, "schedules.lint.hours is 1. Write a number from 2."),
        ({"prompt": "Go", "hour": 2}, "schedules.lint.hour is not a setting. Did you mean hours?"),
        ({"prompt": " "}, "schedules.lint.prompt is missing. Set it: What to do."),
        ({}, "schedules.lint.prompt is missing. Set it: What to do."),
    ):
        with pytest.raises(UsageError) as caught:
            read(**written)
        assert str(caught.value) == f"c.toml: {said}"


@pytest.mark.parametrize("page", ["configuration", "agents", "daemon", "memory", "unverified"])
def test_the_examples_in_the_manual_load(page, home):
    (home / "src/app").mkdir(parents=True)
    examples = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text())
    assert examples
    for example in (each for each in examples if "[[checks]]" not in each):
        load("toml", example.encode())


def test_another_file_builds_on_the_users_own(home):
    own = {name: OURS[name] for name in ("agents", "memory", "pass_env")} | {"verify": {"confine": "require"}}
    repos.write(home, {".longrein/config.toml": as_toml(own)})
    read = load("json", {"telegram": BOT, "project": {"path": ".", "adapter": "goose"}, "pass_env": []})
    assert (read.config.confine, read.config.memory_sources, read.config.pass_env) == (
        "require",
        ("shell",),
        (),
    )
    read = load(
        "toml", {"verify": {"confine": "auto"}, "agents": {"duck": {"command": "duck"}}, "webhooks": {}}
    )
    assert (read.config.confine, [agent.name for agent in read.config.agents]) == ("auto", ["goose", "duck"])
    assert "without a channel such as [telegram] nobody can be notified" in read.warnings[0]


def test_a_worker_reads_the_limits_and_does_not_mind_the_bots_tables(tmp_path):
    elsewhere = OURS | {"telegram": {}, "projects": {"app": {"path": "/on/another/machine"}}}
    (tmp_path / "config.toml").write_text(as_toml(elsewhere))
    read = load_worker_settings(tmp_path)
    assert (read.limits.approval_timeout, read.config.confine, read.projects) == (5, "off", {})


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_file_saved_on_windows_means_the_same(kind):
    text = text_of(kind, SAMPLES[kind]).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
        assert load(kind, text.encode(encoding)) == load(kind, SAMPLES[kind])


ERRORS = (
    ("json", "telegram.bot_token", f"bot{TOKEN}", "@BotFather"),
    ("json", "telegram.allowed_users", [], "List your id"),
    ("json", "telegram.allowed_users", ["@ann"], "not the @name"),
    ("json", "projects.web.path", "gone", "A relative one starts from"),
    ("json", "projects.web.adapter", "clod", "Choose one of: claude"),
    ("json", "projects.web.permission_level", "write", "Choose one of: readonly"),
    ("json", "projects.web.skip_permissions", "no", "true or false"),
    ("json", "defaults.model", [], "in quotes"),
    ("json", "defaults.stream_timeout", 0, "above 0"),
    ("json", "defaults.max_message_length", 5, "from 100"),
    ("json", "notifications.rate_limit.max_per_minute", "many", "from 1"),
    ("json", "notifications.secret", False, "leave it out"),
    ("json", "commands", [], "in braces"),
    ("toml", "projects.app.acess", "full", "Did you mean access?"),
    ("toml", "projects.app.path", "~\0", "Remove it"),
    ("toml", "projects.app.allow_commands", ["a; b"], "words alone"),
    ("toml", "telegram.allowed_groups", [5], "minus"),
    ("toml", "webhooks.port", 80.5, "whole number"),
    ("toml", "webhooks.port", 70000, "9876"),
    ("toml", "commands.test", "echo 'a", "Close it"),
    ("json", "notifications.port", 70000, "9876"),
    ("toml", "notifications", {}, "Did you mean webhooks?"),
    ("toml", "agents.goose.arg", [], "Did you mean args?"),
    ("toml", "limit", {}, "Did you mean limits?"),
)


def test_an_error_names_the_file_the_key_and_the_remedy():
    for kind, key, value, remedy in ERRORS:
        with pytest.raises(UsageError) as caught:
            load(kind, changed(SAMPLES[kind], key.split("."), value))
        assert caught.value.cause.startswith(f"{Path.cwd()}/elsewhere/config.{kind}: {key} ")
        assert remedy in caught.value.remedy
    for kind, data in (
        ("json", b'{"a": 1,}'),
        ("json", b"[" * 99999),
        ("toml", b"a = " + b"9" * 5000),
        ("toml", b"limits.timeout = 0x" + b"f" * 5000),
    ):
        with pytest.raises(UsageError, match=f"config.{kind}: "):
            load(kind, data)
    for kind, text, cause in (
        ("toml", "[limits]\ntimeout =\xa05", "no-break space"),
        ("json", "{\n  “telegram”: {}}", "left double quotation mark"),
        ("json", "\n", "it is empty"),
        ("toml", "```toml\n[limits]\n```\n", "Remove the lines of backticks"),
    ):
        with pytest.raises(UsageError, match=cause):
            load(kind, text.encode())


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_token_in_the_wrong_place_is_never_shown(kind):
    for keys in places(SAMPLES[kind]):
        for value in (TOKEN, [TOKEN], {TOKEN: [TOKEN]}):
            try:
                said = load(kind, changed(SAMPLES[kind], keys, value)).warnings
            except UsageError as error:
                said = error
            assert "scripted-token" not in str(said)


TEXTS = st.text(max_size=8) | st.sampled_from(["~x", "~\0", "-0", "'", " ", "x" * 5000, "٣", "(", "."])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=200)
@given(st.sampled_from([(kind, keys) for kind in SAMPLES for keys in places(SAMPLES[kind])]), VALUES)
def test_no_shape_of_value_gives_a_traceback(place, value):
    kind, keys = place
    with contextlib.suppress(UsageError):
        load(kind, changed(SAMPLES[kind], keys, value))


def test_run_and_verify_do_not_mind_the_daemons_tables(home, repo, model, install_agent):
    (home / ".longrein").mkdir()
    (home / ".longrein/config.toml").write_text(as_toml(changed(OURS, ("projects", "app", "path"), "gone")))
    model.script({"say": "Hello."})
    done = cli("run", "Hi", "-C", repo, "--agent", install_agent("claude"), "--no-memory", "--json")
    assert (done.exit_code, done.json["text"]) == (0, "Hello.")
    (repo / "calc.py").write_text(repos.RIGHT + "# More.\n")
    assert cli("verify", "-C", repo, "--json").json["verdict"] == "passed"


def test_the_daemon_starts_from_devbridges_file(daemon, tmp_path, install_agent):
    install_agent("claude")
    daemon.config = tmp_path / "devbridge.config.json"
    daemon.config.write_text(text_of("json", THEIRS | {"notifications": None, "plugins": {}, "comands": {}}))
    assert "web" in daemon.start().ask("/projects", "api")["text"]
    assert "Available agents: claude." in daemon.log
    assert "WARNING Project web needs gemini, which is not installed." in daemon.log
    assert "Project api needs" not in daemon.log
    assert "comands is not a setting, and is ignored. Did you mean commands?" in daemon.log
    assert TOKEN not in daemon.log
    daemon.kill()


@pytest.mark.parametrize("folder", [".", "src"])
def test_a_config_that_an_agent_could_edit_is_refused(repo, folder):
    def read(name, access):
        project = {"path": str(repo / folder), "access": access}
        repos.write(repo, {"src/a.py": "", name: as_toml({"telegram": BOT, "projects": {"app": project}})})
        return load_settings(repo / name)

    for name in ("bot.toml", "src/.longrein/bot.toml"):
        with pytest.raises(UsageError, match="could edit it"):
            read(name, "read-write")
    assert "can read any secret" in read("bot.toml", "readonly").warnings[0]
    assert "can read any secret" in read(".longrein/bot.toml", "read-write").warnings[0]
    assert read("bot.toml", "full").warnings == ()
