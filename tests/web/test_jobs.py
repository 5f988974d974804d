"""What users do on the page, in a real browser."""

import asyncio
import re
import signal
import threading

import pytest
from playwright.async_api import expect

import longrein
from longrein.testing import FakeAgent
from rig import repos
from rig.faces import background, cli
from rig.repos import RIGHT, WRONG
from rig.web import DESKTOP, PHONE, WebPage

pytest_plugins = ["rig.browser"]

MARKUP = "</title></textarea><img src=x onerror=alert(1)><script>alert(1)</script>"
NOTED = f"# Adds.\n{RIGHT}"


@pytest.fixture
def web(repo, install_agent, monkeypatch):
    install_agent("codex")
    monkeypatch.chdir(repo)
    with WebPage("--access", "read-write") as served:
        yield served


async def run(prompt, repo, *edits, **options):
    given = {"project": repo, "agent": FakeAgent(edits, replies=[MARKUP]), "memory": False, "fix_rounds": 0}
    return await asyncio.to_thread(longrein.run, prompt, **given | options)


async def press(page, label):
    async with page.expect_navigation():
        await page.get_by_role("button", name=label, exact=True).click()


async def start(page, web, prompt, *, plan=False):
    await page.goto(web.link)
    await page.get_by_role("link", name="New task").click()
    await page.get_by_label("What should the agent do?").fill(prompt)
    await page.get_by_label("plan first").set_checked(plan)
    await press(page, "Start")


async def is_sound(page):
    """It fits, all that can be filled in has a name, and nobody's text became markup."""
    await page.wait_for_load_state()
    assert await page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    fields = "[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]"
    assert (
        await page.evaluate(f"{fields}.filter(field => !field.labels.length && !field.ariaLabel).length") == 0
    )
    assert (await page.locator("main :is(img, script)").count(), await page.locator("h1").count()) == (0, 1)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
async def test_start_answer_review_comment_apply_and_undo(page, web, repo, home, model, size):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await page.set_viewport_size(size)
    await page.goto(web.link)
    assert page.url == f"{web.address}/"
    await expect(page.get_by_text("No tasks yet")).to_be_visible()
    model.script(
        {"shell": f"touch {home}/made", "escalate": True},
        {"write": "calc.py", "text": NOTED},
        {"say": MARKUP},
    )

    await start(page, web, f"Explain add {MARKUP}")
    await expect(page.locator(".ask")).to_contain_text("made")
    await is_sound(page)
    await page.get_by_role("link", name="Tasks", exact=True).click()
    await expect(page.get_by_role("heading", name="Needs you")).to_be_visible()
    await is_sound(page)
    await page.get_by_role("link", name="Answer").click()
    await page.get_by_label("say why").fill("Stay inside.")
    await press(page, "Deny")
    await expect(page.locator(".verdict")).to_contain_text("passed")
    await expect(page.locator("#diff .added .c")).to_have_text("# Adds.")
    await is_sound(page)
    assert ((home / "made").exists(), "Stay inside." in model.requests[-1].text) == (False, True)

    first = page.url
    model.script({"write": "calc.py", "text": f"# Adds two.\n{RIGHT}"})
    await page.locator(".added .number").click()
    await page.keyboard.type("Adds what?")
    await page.reload()
    await page.get_by_label("Message to the agent").press("Control+Enter")
    await expect(page.locator("#diff .added .c")).to_have_text("# Adds two.")
    assert all(words in model.requests[0].text for words in ("In calc.py, line 1: Adds what?", "Explain add"))
    await expect(page.locator(".verdict")).to_contain_text("passed")

    await page.goto(first)
    await expect(page.get_by_label("Message to the agent")).to_be_empty()
    await press(page, "Apply")
    await expect(page.locator(".done")).to_contain_text("so nothing was done")
    await press(page, "Apply")
    await expect(page.locator(".done")).to_contain_text("Applied to calc.py.")
    await press(page, "Undo")
    await is_sound(page)
    assert "Adds two" in (repo / "calc.py").read_text()
    await press(page, "Undo")
    await expect(page.locator(".done")).to_contain_text("Restored calc.py.")

    await page.get_by_role("link", name="Usage").click()
    await expect(page.get_by_role("row", name="codex")).to_contain_text(
        re.compile(r"2.*100% \(2 of 2\).*unknown")
    )
    await is_sound(page)
    assert [url for url in requests if not url.startswith(web.address)] == []


async def test_a_plan_is_amended_and_carried_out_and_then_proposed(page, repo, site, web, model):
    edit = {"write": "calc.py", "text": NOTED}
    model.script({"say": "Plan A."}, {"say": "Plan B."}, edit)
    await start(page, web, "Explain add", plan=True)
    await expect(page.locator(".ask")).to_contain_text("Plan A.")
    await page.get_by_label("Message to the agent").fill("Shorter")
    await press(page, "Send")
    await expect(page.locator(".ask")).to_contain_text("Plan B.")
    await press(page, "Carry out")
    await press(page, "Open pull request")
    await expect(page.get_by_role("heading", name="Push this work")).to_be_visible()
    assert site.pulls == []
    await press(page, "Open pull request")
    await expect(page.get_by_role("link", name="/pull/1")).to_be_visible()
    assert [task["access"] for task in cli("tasks", "list", "--json").json] == [
        "read-write",
        "readonly",
        "readonly",
    ]
    await page.goto(web.address)
    await expect(page.get_by_role("heading", name="Needs you")).to_have_count(0)


async def test_a_terminals_task_is_followed_through_a_reload_and_a_restart_and_stopped(
    page, web, repo, model
):
    gates = [threading.Event() for _ in range(3)]
    model.script(
        {"shell": "echo one"},
        *(
            {"shell": f"echo {word}", "until": gate}
            for word, gate in zip(("two", "three", "never"), gates, strict=True)
        ),
    )
    await page.goto(web.link)
    calls = page.locator("#steps .step code")
    with background("run", "-C", repo, "Count"):
        await expect(page.get_by_role("link", name="Count")).to_contain_text("thinking")
        await page.get_by_role("link", name="Count").click()
        await expect(calls).to_have_count(1)
        await page.get_by_label("Message to the agent").fill("Half a thought")
        await page.reload()
        gates[0].set()
        await expect(calls).to_have_count(2)
        web.stop(signal.SIGKILL)
        await expect(page.locator("#connection")).to_contain_text("connection is lost")
        gates[1].set()
        await asyncio.to_thread(web.start)
        await expect(calls).to_have_text(["echo one", "echo two", "echo three"])
        await expect(page.locator("#connection")).to_be_empty()
        await press(page, "Stop")
        await press(page, "Stop")
        await expect(page.locator(".verdict")).to_contain_text("cancelled")
    await expect(page.get_by_label("Message to the agent")).to_have_value("Half a thought")


async def test_the_list_is_searched_and_failures_and_advice_stand_at_their_lines(page, web, repo):
    advice = FakeAgent(
        replies=['{"remarks": [{"file": "calc.py", "line": 1, "text": "Adds what?"}]}'], name="critic"
    )
    await run("Explain it", repo, {"calc.py": NOTED}, worktree=True, review=advice)
    test = repos.UNITTESTS + "\n    def test_one(self):\n        self.assertEqual(add(1, 1), 3)\n"
    await run("Test ÉCLAIR", repo, {"test_calc.py": test}, worktree=True)
    await run("Just asking", repo)
    await page.goto(web.link)
    titles = page.locator(".rows .title")
    await expect(titles).to_have_count(3)
    assert await titles.last.inner_text() == "Just asking"

    await page.get_by_label("Search tasks").fill("éclair test")
    await page.keyboard.press("Enter")
    await expect(titles).to_have_text(["Test ÉCLAIR"])
    await titles.click()
    await expect(page.locator(".line:has(+ .remark.failure)")).to_contain_text("add(1, 1), 3")
    await press(page, "Discard")
    await press(page, "Discard")
    await expect(page.locator(".done")).to_contain_text("Discarded")

    await page.goto(web.address)
    await page.get_by_label("Outcome").select_option("passed")
    await press(page, "Search")
    await expect(titles).to_have_text(["Explain it"])
    await titles.click()
    await expect(page.locator(".remark")).to_contain_text("critic advised: Adds what?")
    await page.goto(f"{web.address}/?words=nothing")
    await expect(page.get_by_text("No task matches")).to_be_visible()


async def test_a_race_stands_side_by_side_and_a_long_diff_is_whole(page, web, repo):
    racers = [FakeAgent([{"calc.py": text}], name=name) for name, text in (("a", WRONG), ("b", NOTED))]
    await run("Race", repo, agent=racers, wait_all=True)
    long = await run("Long", repo, {"long.md": "A line\n" * 5000})
    await page.set_viewport_size(DESKTOP)
    await page.goto(web.link)
    await page.get_by_role("link", name="Review").click()
    first, second = await page.locator("article").all()
    assert (await first.bounding_box())["y"] == (await second.bounding_box())["y"]
    await page.goto(f"{web.address}/tasks/{long.id}")
    await expect(page.locator(".line.added")).to_have_count(5000)
