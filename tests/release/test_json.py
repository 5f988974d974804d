"""The fields of every JSON document that a command prints stay as they were released."""

from collections import defaultdict

import pytest

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import cli
from rig.repos import RIGHT, WRONG

_KEYED_BY_DATA = ("metadata", "transformations")


def fields(value, path=""):
    if isinstance(value, dict) and not path.endswith(_KEYED_BY_DATA):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")


@pytest.fixture
def repo(make_repo):
    return make_repo(repos.LIGHT_CALCULATOR)


def test_json_fields(hub, repo, pinned, make_repo, tmp_path):
    documents = defaultdict(list)

    def ask(name, *arguments):
        documents[name].append(answer := cli(*name.split(), *arguments, "--json", cwd=repo).json)
        return answer

    ask("memory add", "The sign in add has been wrong before.", "--file", "calc.py")
    (lines := tmp_path / "lines.jsonl").write_text('{"id": "1", "text": "Hello"}\nnot JSON\n')
    ask("memory import", lines)
    ask("memory sync")
    ask("memory sources")
    ask("memory search", "sign in add")
    ask("memory show", "jsonl:1")
    ask("memory forget", "jsonl:1")

    branching = "def add(a, b):\n    if a is None:\n        return b\n    return a + b\n"
    mending, idle = FakeAgent(edits=[{"calc.py": WRONG}, {"calc.py": branching}]), FakeAgent(name="idle")
    events = []
    race = longrein.run(
        "Look at the sign in add",
        project=repo,
        agent=[mending, idle],
        wait_all=True,
        coverage=True,
        on_event=events.append,
    )
    assert ask("tasks show", race.id) == race.to_dict() == cli("tasks", "list", "--json").json[0]
    ask("tasks diff")
    assert ask("tasks show", "--whole")["tasks"] == [race.id]
    assert ask("tasks pr")["url"]
    ask("tasks apply")
    ask("tasks undo", race.id)
    ask("tasks discard", race.id)
    queued = ask("tasks submit", "Later")
    assert (queued["agent"], ask("tasks cancel", queued["id"])["id"]) == (None, queued["id"])
    for text, mine in (("a\n", "a\nmine\n"), ("b\nmine\n", "b\nmine\n")):
        agent = FakeAgent([{"notes.txt": text}])
        last = longrein.run("Note", project=repo, agent=agent, verify=False, continue_last=text != "a\n")
        repos.write(repo, {"notes.txt": mine})
    assert ask("tasks diff", last.id, "--whole")["notices"]
    ask("trust")
    cli("hook", "install", "--agent=pi", cwd=repo)
    ask("hook status")
    ask("doctor")
    documents["an error"].append(cli("run", "", "--json").json)
    documents["an error among events"].append(cli("run", "", "--events").json)

    repos.write(repo, {"calc.py": branching.replace(RIGHT.splitlines()[-1], "    return a - b")})
    assert ask("verify", "--coverage")["verdict"] == "failed"
    assert ask("verify", "--build-only")["reasons"]

    for event in (getattr(event, "event", event).to_dict() for event in events):
        documents[f"event {event['type']}"].append(dict.fromkeys(event))
    pinned(
        "json",
        {f"{name}: {field}" for name, found in documents.items() for one in found for field in fields(one)},
    )
