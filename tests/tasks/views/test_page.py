"""A task as a page, in a real browser."""

import os
import shutil

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import background, cli, wait_until
from rig.repos import RIGHT, WRONG

pytest_plugins = ["rig.browser"]

MARKUP = "</title></pre><img src=x><script>document.title='ran'</script>"
BRANCHED = "def add(a, b):\n    if a is None:\n        return b\n    return a + b\n"
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1400, "height": 900}


async def show(page, task_id, tmp_path):
    """Open the page on a phone, with everything unfolded, and check what holds for every page."""
    file, complaints, requests = tmp_path / "task.html", [], []
    assert cli("tasks", "show", task_id, "--html", file).exit_code == 0
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    await page.set_viewport_size(PHONE)
    await page.goto(file.as_uri())
    await page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert (complaints, requests, await page.locator("script, img").count()) == ([], [file.as_uri()], 0)
    return await page.inner_text("main")


async def run(prompt, **options):
    async with longrein.start(prompt, memory=False, **options) as task:
        return await task.report()


async def test_attempts_failures_and_coverage(page, repo, tmp_path):
    failing = f"def add(a, b):\n    raise ValueError({MARKUP!r})\n"
    agent = FakeAgent([{"calc.py": failing}, {"calc.py": BRANCHED}], replies=[MARKUP, "Mended."])
    report = await run(MARKUP, project=repo, agent=agent, coverage=True)

    await show(page, report.id, tmp_path)

    assert await page.title() == f"passed: {MARKUP}"
    assert await page.locator(".badge").all_inner_texts() == ["✓ passed", "✗ failed", "✓ passed"]
    assert await page.locator(".prose").all_inner_texts() == [MARKUP, "Mended."]
    assert MARKUP in await page.locator(".failure", has_text="test_add").first.inner_text()
    assert "exit 1" in await page.locator(".command", has_text="test: python").first.inner_text()
    assert [" ".join(line.split()) for line in await page.locator(".line").all_inner_texts()] == [
        "1 def add(a, b):",
        "2 ✓ + if a is None:",
        "3 ✗ + return b",
        "4 return a + b",
    ]
    for scheme, colour in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(17, 20, 24)")):
        await page.emulate_media(color_scheme=scheme)
        assert await page.evaluate("getComputedStyle(document.body).backgroundColor") == colour
    await page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'x = 1'}))"
    )
    assert await page.evaluate("typeof x") == "undefined"


async def test_a_race_stands_side_by_side_with_room_and_stacks_without(page, repo, tmp_path):
    agents = [
        FakeAgent([{"calc.py": text}], name=name) for name, text in (("a", "def add(\n"), ("b", BRANCHED))
    ]
    report = await run("Go", project=repo, agent=agents, wait_all=True, fix_rounds=0)

    await show(page, report.id, tmp_path)

    first, second = cards = await page.locator("article").all()
    assert await first.locator(".added code").all_inner_texts() == ["def add("]
    assert await second.locator(".added code").all_inner_texts() == ["    if a is None:", "        return b"]
    assert ["won" in await card.inner_text() for card in cards] == [False, True]
    assert (await first.bounding_box())["x"] == (await second.bounding_box())["x"]
    await page.set_viewport_size(DESKTOP)
    assert (await first.bounding_box())["y"] == (await second.bounding_box())["y"]


async def test_odd_changes_are_cut_or_named(page, repo, tmp_path):
    repos.commit(repo, {"old name.txt": "Moved.\n" * 9})
    edits = {
        '<img src="é">\n b.txt': "diff --git a/x b/x\n++ plus\n\u202eturned\n",
        "huge.txt": "line\n" * 50_000,
        "latin.txt": b"caf\xe9\n",
        "long.txt": "x" * 100_000,
        "new name.txt": "Moved.\n" * 9,
        "old name.txt": None,
        "picture.bin": os.urandom(1000) + b"\0",
    }
    report = await run("word" * 50_000, project=repo, agent=FakeAgent([edits]), verify=False)

    text = await show(page, report.id, tmp_path)

    assert await page.locator(".name").all_inner_texts() == [
        '<img src="é">\\n b.txt new · +3 -0',
        "huge.txt new · +50,000 -0",
        "latin.txt new · +1 -0 · not UTF-8: other bytes are shown as \\xNN",
        "long.txt new · +1 -0",
        "new name.txt was old name.txt",
        "picture.bin new · binary, not shown",
    ]
    for words in (
        "\\u202eturned",
        "caf\\xe9",
        "49,001 more lines",
        "99,500 more bytes",
        "1,000 lines of a file",
    ):
        assert words in text
    assert (tmp_path / "task.html").stat().st_size < 200_000


def page_text(*arguments):
    done = cli("tasks", "show", *arguments, "--html", "-")
    assert (done.exit_code, done.stdout[:15]) == (0, "<!doctype html>")
    return done.stdout


def test_a_task_without_snapshots_gets_a_page(repo, tmp_path):
    (plain := tmp_path / "plain").mkdir()
    outside = longrein.run("Go", project=plain, agent=FakeAgent([{"calc.py": RIGHT}]), access="read-write")
    assert "it ran outside git. It changed 1 file: calc.py." in page_text(outside.id)
    moved = longrein.run("Go", project=repo, agent=FakeAgent([{"calc.py": WRONG}]), verify=False)
    shutil.rmtree(repo)
    assert "It changed 1 file: calc.py." in page_text(moved.id)
    refused = cli("tasks", "show", moved.id, "--html", tmp_path / "no/page.html")
    assert (refused.exit_code, "Cannot write" in refused.stderr) == (2, True)


def test_a_running_task_and_a_killed_one_get_a_page(install_agent, model, repo):
    model.script({"say": "Late.", "delay": 30})
    with background("run", "-C", repo, "--agent", install_agent("codex"), "Go") as process:
        wait_until(lambda: model.requests)
        assert "is still running." in page_text("-C", repo)
        process.kill()
    assert "longrein was killed during this task, or" in page_text("-C", repo)
