"""How well and how quickly memory finds things, beside plain FTS5. Each part runs if it is given its data."""

import argparse
import itertools
import json
import random
import re
import resource
import sqlite3
import statistics
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

from common import LONGREIN, command, show, show_ratio, side_by_side, world

from longrein.memory import Memory
from longrein.memory._search.english import STOP_WORDS
from rig import repos

PLAIN_TABLE = "CREATE VIRTUAL TABLE plain USING fts5 (text, tokenize = 'porter unicode61')"


def plain_search(database, question, *, without=STOP_WORDS):
    words = [f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in without] or ['""']
    query = "SELECT rowid, text FROM plain WHERE plain MATCH ? ORDER BY bm25(plain) LIMIT 10"
    return database.execute(query, [" OR ".join(words)]).fetchall()


def write_lines(file, objects):
    with file.open("w") as stream:
        stream.writelines(json.dumps(entry) + "\n" for entry in objects)
    return file


def show_recall(label, shares, least=None):
    percent = 100 * statistics.mean(shares)
    verdict = "" if least is None else f"at least {least}  {'met' if percent >= least else 'MISSED'}"
    print(f"{label:<46}{percent:7.1f} %   {verdict}")


def conversations(folder, data):
    """Evidence recall on LoCoMo, one memory for each conversation."""
    turns, sessions = [], []
    for conversation in json.loads((next(data.glob("*.json")) if data.is_dir() else data).read_text()):
        project = repos.create(folder / f"chat-{conversation['id']}", {})
        lines = [
            {
                "id": turn["id"],
                "text": f"{turn['speaker']}: {turn['text']} {turn.get('photo', '')}",
                "thread": session["id"],
                "occurred_at": session["date"],
            }
            for session in conversation["sessions"]
            for turn in session["turns"]
        ]
        command(LONGREIN, "memory", "import", write_lines(folder / "chat.jsonl", lines), cwd=project)()
        session_of = {line["id"]: line["thread"] for line in lines}
        with Memory.open(project) as memory:
            for question in conversation["questions"]:
                found = [
                    hit.id.removeprefix("jsonl:") for hit in memory.search(question["question"], limit=100)
                ]
                wanted = set(question["evidence"])
                turns.append(len(wanted & set(found[:10])) / len(wanted))
                wanted = {session_of[turn] for turn in wanted}
                sessions.append(
                    len(wanted & set([*dict.fromkeys(map(session_of.get, found))][:10])) / len(wanted)
                )
    show_recall(f"Turn recall@10, {len(turns):,} questions", turns, 79)
    show_recall("Session recall@10", sessions, 94)


def code_history(repo):
    """Finding the commit that fixed a bug from the changelog entry that describes the bug to users."""
    log = repos.git(
        repo, "log", "--no-merges", "--diff-filter=A", "--name-only", "--format=%H", "--", "*bugfix*"
    )
    fixes = {}  # A backport adds the same file again.
    for commit, names in re.findall(r"([0-9a-f]{40})\n\n((?:.*bugfix.*\n)+)", log):
        if len(names.split()) == 1:
            fixes.setdefault(names.strip(), []).append(commit)
    ours, theirs = [], []
    with Memory.open(repo) as memory:
        memory.sync(["git"])
        commits = [
            hit
            for year in range(1990, 2100)
            for hit in memory.search("", 10_000, since=f"{year}", until=f"{year}")
        ]
        database = sqlite3.connect(":memory:")
        database.execute(PLAIN_TABLE)
        database.executemany(
            "INSERT INTO plain (rowid, text) VALUES (?, ?)", enumerate(hit.text for hit in commits)
        )
        for name, wanted in fixes.items():
            report = re.sub(
                r"\d{3,}", "", repos.git(repo, "show", f"{wanted[0]}:{name}")
            )  # No issue numbers.
            ours.append(any(hit.id[4:] in wanted for hit in memory.search(report)))
            theirs.append(any(commits[row].id[4:] in wanted for row, _ in plain_search(database, report)))
    show_recall(f"Fix among 10 of {len(commits):,} commits, {len(ours)} reports", ours)
    show_recall("  plain FTS5 without stop words", theirs)


def sentences(seed, length):
    """Words with the frequencies of natural language: the commonest are English stop words."""
    chance = random.Random(0)
    made_up = ("".join(chance.choices("aeioubcdfglmnprstv", k=chance.randint(4, 9))) for _ in range(50_000))
    words = [*sorted(STOP_WORDS, key=lambda word: (len(word), word))[6:66], *made_up]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    chance.seed(seed)
    while True:
        yield " ".join(chance.choices(words, cum_weights=weights, k=length))


def plain_import(lines, file):
    with sqlite3.connect(file) as database, lines.open() as stream:
        database.execute(PLAIN_TABLE)
        database.executemany("INSERT INTO plain VALUES (?)", ([json.loads(line)["text"]] for line in stream))
    return database


def scale(folder, count):
    days = [str(date(2020, 1, 1) + timedelta(day)) for day in range(2000)]
    objects = (
        {"id": number, "text": text, "thread": number // 25, "occurred_at": days[number * 2000 // count]}
        for number, text in zip(range(count), sentences(1, 45), strict=False)
    )
    lines, project = write_lines(folder / "many.jsonl", objects), repos.create(folder / f"of-{count}", {})
    started = time.process_time()
    database = plain_import(lines, folder / f"plain-{count}.db")
    plain = time.process_time() - started
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True)"
    )
    measure += f"; print(*resource.getrusage({resource.RUSAGE_CHILDREN})[:3])"
    importing = [sys.executable, "-c", measure, LONGREIN, "memory", "import", lines]
    user, system, peak = map(float, subprocess.check_output(importing, cwd=project).split())
    show_ratio(f"{count:,} items: CPU of import / plain insert", user + system, plain, limit=6)
    with Memory.open(project) as memory:
        assert memory.counts()["jsonl"] == count
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        show(
            "  peak memory of the import", megabytes, 200, "MB", f"file {memory.file.stat().st_size >> 20} MB"
        )
        contenders = {
            "ours": memory.search,
            "every word": lambda question: plain_search(database, question, without=()),
            "no stop words": lambda question: plain_search(database, question),
        }
        times = {name: [] for name in contenders}
        for question in itertools.islice(sentences(2, 9), 100):
            for name, search in contenders.items():
                started = time.process_time()
                search(question)
                times[name].append(time.process_time() - started)
        p95 = {name: statistics.quantiles(taken, n=20)[-1] for name, taken in times.items()}
        for name in ("every word", "no stop words"):
            show_ratio(f"  search p95 / plain query, {name}", p95["ours"], p95[name], limit=2)
        with Memory.open(repos.create(folder / f"none-{count}", {})) as empty:
            show_ratio(
                "  sync with nothing new / of an empty memory",
                *side_by_side(memory.sync, empty.sync, rounds=15),
                1.5,
            )


LAYOUT = (
    "a JSON list of {id, sessions: [{id, date, turns: [{id, speaker, text, photo?}]}], "
    "questions: [{question, evidence}]}"
)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("locomo", nargs="?", type=Path, help=LAYOUT)
parser.add_argument(
    "--history", type=Path, help="a clone of a project with *bugfix* changelog files, such as pytest"
)
parser.add_argument("--items", type=int, nargs="*", default=[100_000], help="the sizes to measure speed at")
arguments = parser.parse_args()
with world() as (folder, _):
    if arguments.locomo:
        conversations(folder, arguments.locomo)
    if arguments.history:
        code_history(arguments.history)
    for count in arguments.items:
        scale(folder, count)
