"""Whether what a task recalls is worth reading, on the history of any clone.

A commit's subject is the prompt, and memory holds its parent's history, docs and files. An item is useful if
it concerns a file that the commit touched.
"""

import argparse
import contextlib
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from common import world

from longrein._core.disk.state import state_folder
from longrein.memory import Memory
from longrein.memory._model.project import open_store
from longrein.memory._search import recall
from longrein.memory._search.engine import Filter, Search, hits
from longrein.memory._search.query import parse
from rig import repos

# Each of these would make a hit of almost anything: a bot repeats itself, a sweeping commit touches every
# file, and every commit touches the changelog.
BOT = re.compile(r"\bbot\b|dependabot|renovate|greenkeeper|github.actions", re.IGNORECASE)
SWEEPING = 20
CHANGELOG = re.compile(r"(?:^|/)(?:change(?:s|log)|history|news|release.?notes)\b", re.IGNORECASE)

# Model-written. None was used to tune recall.
OFF_TOPIC = """\
What is the capital of Mongolia?
Write a limerick about a cat who hates Mondays
Suggest a vegetarian dinner for six people
How many moons does Saturn have?
Draft an email to my landlord about the broken heating
Plan a three day trip to Lisbon in the spring
Explain the offside rule to a child
Who painted the ceiling of the Sistine Chapel?
Which stretches help with lower back pain?
Summarize the causes of the First World War
Is it safe to freeze cooked rice?
Give me a name for a small bakery
How do I get a wine stain out of a white shirt?
What is the difference between a stock and a bond?
Recommend a science fiction book for a long flight
Add a shopping cart with discount coupons to the checkout page
Train the image classifier for ten more epochs with a lower learning rate
The player falls through the floor after a double jump
Send a push notification when the driver is two minutes away
Move the Kafka consumers to the new cluster without losing messages
Make the video player remember its volume between visits
The thermostat firmware drains the battery in deep sleep
Write a Terraform module for a private subnet with a NAT gateway
Show the patient's allergies at the top of the prescription form
Speed up the shadow pass of the renderer on mobile GPUs
Calculate overtime pay for night shifts in the payroll export
Bluetooth pairing times out on the second attempt
Let guests change their seat after booking a flight
Add a heat map of warehouse stock levels to the dashboard
The robot arm overshoots when the gripper is loaded
Fix the crash when the camera permission is denied
Remove duplicate songs from shared playlists
Support refunds for partly shipped orders
Update the weather widget every ten minutes
Refactor the matchmaking queue
Why is the invoice total off by one cent?
Add tests for the elevator scheduler
Document the backup procedure for the mail server
Rename the leaderboard table
Cache the map tiles for offline use
""".splitlines()


def prompts_of(clone, count):
    """The parent, subject and files of the newest commits that people wrote, oldest first."""
    log = repos.git(
        clone,
        *("-c", "core.quotePath=false", "log", "--topo-order", "--no-merges", "--min-parents=1"),
        *("--no-renames", "--name-only", "--format=%x00%P%n%an %ae%n%s"),
    )
    commits = (record.split("\n") for record in log.split("\0")[1:])
    found = [
        (parent, subject, set(filter(None, files)))
        for parent, author, subject, *files in commits
        if any(files) and not BOT.search(author)
    ]
    return found[:count][::-1]


def replay(clone, copy, count):
    """Yields each prompt with a store that the product's own sync has brought to the commit before."""
    repos.git(copy.parent, "clone", "--quiet", "--shared", "--no-checkout", str(clone.resolve()), str(copy))
    repos.git(copy, "update-ref", "--no-deref", "HEAD", "HEAD")
    for branch in repos.git(copy, "for-each-ref", "--format=%(refname)", "refs/heads").split():
        repos.git(copy, "update-ref", "-d", branch)
    with Memory.open(copy) as memory, contextlib.closing(open_store(state_folder(), copy)) as store:
        for parent, subject, touched in prompts_of(copy, count):
            repos.git(copy, "checkout", "--quiet", "--force", "--detach", parent)
            assert not [synced.error for synced in memory.sync() if synced.error]
            assert memory.counts()["git"] == int(repos.git(copy, "rev-list", "--count", parent))
            yield store, subject, touched


def is_useful(files, touched):
    """A changelog counts only for a commit that touched nothing else."""
    telling = {path for path in touched if not CHANGELOG.search(path)} or touched
    return len(files) <= SWEEPING and not telling.isdisjoint(files)


def measure(clone, copy, count, times):
    tally = Counter()
    for number, (store, subject, touched) in enumerate(replay(clone, copy, count)):
        started = time.process_time()
        found = recall.relevant(store, subject)
        times.append(time.process_time() - started)
        useful = sum(is_useful(hit.files, touched) for hit in found)
        tally.update(prompts=1, items=len(found), useful=useful, helped=useful > 0)
        tally.update(overlapping=sum(not touched.isdisjoint(hit.files) for hit in found))
        newest = hits(store, dict.fromkeys(Search(store, parse("")).newest(1, Filter(kinds=["commit"]))))
        tally.update(by_chance=sum(is_useful(hit.files, touched) for hit in newest.values()))
        tally.update(characters=len(recall.as_context(found)))
        tally.update(asides=1, quiet=not recall.relevant(store, OFF_TOPIC[number % len(OFF_TOPIC)]))
    return tally


def figures(tally):
    """Each in percent, with its target."""
    parts = {
        "Useful items": ("useful", "items", 70),
        "Prompts with a useful item": ("helped", "prompts", 50),
        "Off-topic prompts that get nothing": ("quiet", "asides", 90),
    }
    return {label: (100 * tally[a] / (tally[b] or 1), least) for label, (a, b, least) in parts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--prompts", type=int, default=100, help="how many commits of each clone")
    arguments = parser.parse_args()
    total, times = Counter(), []
    with world() as (folder, _):
        print(f"{'':<24}{'items':>7}{'useful':>9}{'helped':>9}{'quiet':>9}")
        for number, clone in enumerate(arguments.clones):
            total += (tally := measure(clone, folder / f"clone-{number}", arguments.prompts, times))
            row = "".join(f"{percent:7.0f} %" for percent, _ in figures(tally).values())
            print(f"{clone.resolve().name:<24}{tally['items']:7}{row}", flush=True)
    if not (prompts := total["prompts"]):
        parser.error("no clone has a commit with a parent that a person wrote")
    for label, (percent, least) in figures(total).items():
        print(f"{label:<46}{percent:7.1f} %   at least {least}  {'met' if percent >= least else 'MISSED'}")
    overlapping = 100 * total["overlapping"] / (total["items"] or 1)
    print(f"{'Useful, with changelogs and sweeping commits':<46}{overlapping:7.1f} %")
    print(f"{'For comparison, always the newest commit':<46}{100 * total['by_chance'] / prompts:7.1f} %")
    print(
        f"For each of {prompts:,} prompts: {total['items'] / prompts:.2f} items, "
        f"{total['characters'] / prompts:.0f} characters, {1000 * statistics.mean(times):.1f} ms of CPU"
    )


if __name__ == "__main__":
    main()
