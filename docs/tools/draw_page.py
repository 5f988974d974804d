"""Run a scripted task on a sample project, and save its page in Chromium as a picture: `make picture`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import longrein
from longrein.testing import FakeAgent

BEFORE = "def total(prices):\n    return sum(prices)\n"
AFTER = f"""{BEFORE}

def shipping(prices):
    if not prices:
        return 0
    return 0 if total(prices) >= 5000 else 490
"""
TESTS = """import unittest

import cart


class CartTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(cart.total([250, 100]), 350)
"""
NEW_TEST = "\n    def test_shipping(self):\n        cart.shipping([250])\n"


def run_a_task(project: Path) -> str:
    project.mkdir()
    for name, text in {"cart.py": BEFORE, "test_cart.py": TESTS}.items():
        (project / name).write_text(text)
    for command in (
        "init -q",
        "add .",
        "-c user.name=Sample -c user.email=sample@example.com commit -qm Start",
    ):
        subprocess.run(["git", *command.split()], cwd=project, check=True)
    edits, answer = {"cart.py": AFTER, "test_cart.py": TESTS + NEW_TEST}, "Done, with a test. All tests pass."
    agent = FakeAgent([edits], replies=[answer], name="scripted")
    return longrein.run("Make shipping free from 50 euros", project=project, agent=agent, worktree=True).id


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LONGREIN_HOME"] = f"{folder}/state"
        task = run_a_task(Path(folder, "shop"))
        command = [Path(sys.executable).with_name("longrein"), "web", "--no-open", "--port", "0"]
        with (
            subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as web,
            sync_playwright() as play,
        ):
            try:
                link = next(line for line in web.stdout if "?key=" in line).strip()
                browser = play.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 900, "height": 810})
                page.goto(link)
                page.goto(f"{link.partition('?')[0]}tasks/{task}")
                page.screenshot(path=Path(__file__).parents[1] / "page.png")
            finally:
                web.terminate()


if __name__ == "__main__":
    main()
