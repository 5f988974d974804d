"""The page: its list with many tasks, a long diff, and its cost when idle."""

import argparse
import ast
import os
import re
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pygments
from common import show, show_ratio, side_by_side, world
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

import longrein
from longrein._tasks.store.database import State
from longrein._tasks.store.records import TaskStore
from longrein.testing import FakeAgent
from rig import repos
from rig.web import WebPage


def page_with(count, folder, repo):
    """Copies of a task that was verified, of which some wait in worktrees."""
    os.environ["LONGREIN_HOME"] = str(state := folder / f"state-{count}")
    for number in range(5):
        agent = FakeAgent([{"calc.py": f"# {number}\n{repos.RIGHT}"}])
        report = longrein.run("Tidy add", project=repo, agent=agent, worktree=True)
    with State(state) as opened, opened.transaction():
        record = TaskStore(opened).get(report.id)
        for number in range(count - 5):
            copy = replace(report, id=f"{number:012x}", session_id=str(number), branch=f"longrein/{number}")
            TaskStore(opened).save(replace(record, report=copy))
    return WebPage()


with world() as (folder, _):
    repo = repos.create(folder / "project", repos.LIGHT_CALCULATOR)
    with (
        page_with(100, folder, repo) as few,
        page_with(10_000, folder, repo) as many,
        few.client() as short,
        many.client() as client,
    ):
        assert client.get("/").text.count("<li>") >= 50
        lists = side_by_side(lambda: client.get("/"), lambda: short.get("/"), rounds=21)
        show_ratio("The list: 10,000 tasks / 100", *lists, limit=2)

        lines = "".join(Path(module.__file__).read_text() for module in (argparse, ast, pygments.lexer))
        code = "".join(lines.splitlines(keepends=True)[:5000])
        task = longrein.run("Add it", project=repo, agent=FakeAgent([{"long.py": code}]), verify=False).id
        assert len(re.findall('class="line added', client.get(f"/tasks/{task}").text)) == 5000
        ours, bare = (
            lambda: client.get(f"/tasks/{task}"),
            lambda: pygments.highlight(code, PythonLexer(), HtmlFormatter()),
        )
        show_ratio("A diff of 5,000 lines / highlighting it", *side_by_side(ours, bare, rounds=7), limit=2)

        # The first runs the queue, so this one is only a page.
        with (
            WebPage() as alone,
            alone.client() as tab,
            tab.stream("GET", "/live"),
            client.stream("GET", "/live"),
        ):
            time.sleep(5)
            processes = [psutil.Process(each.process.pid) for each in (alone, many)]
            for process in processes:
                process.cpu_percent()
            time.sleep(35)
            for label, process in zip(("", ", with the queue"), processes, strict=True):
                show(f"An idle page's share of a core{label}", process.cpu_percent(), 1, "%", "over 35 s")
