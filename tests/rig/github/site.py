"""What GitHub holds, and what people do there. Each deed takes a second of its clock."""

import itertools
import subprocess
import threading
import time
from dataclasses import dataclass, field

from rig import repos

HOME, FORK = "octo/app", "outsider/app"
OWNER, WRITER, STRANGER, BOT = "octo", "writer", "outsider", "helper[bot]"


@dataclass(kw_only=True)
class Said:
    id: int
    user: str
    body: str
    at: int
    edited: int | None = None
    state: str = "COMMENTED"
    review: "Said | None" = None


@dataclass(kw_only=True)
class Topic(Said):
    """An issue, or with `head` a pull request."""

    number: int
    title: str
    updated: int
    state: str = "open"
    renamed: int | None = None
    labels: list = field(default_factory=list)
    """Each labelling, with the label as its body."""
    comments: list = field(default_factory=list)
    head: tuple | None = None
    base: str = "main"
    draft: bool = False
    reviews: list = field(default_factory=list)
    threads: list = field(default_factory=list)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.lock = threading.RLock()
        self.now = int(time.time()) - 86_400  # Never this machine's time.
        self.permissions = {OWNER: "admin", WRITER: "write", STRANGER: "read"}
        self.topics, self.runs = {}, []
        self._ids = itertools.count(1001)

    def bare(self, name=HOME):
        return self.folder / f"{name}.git"

    def host(self, repo, name=HOME):
        subprocess.run(["git", "clone", "--quiet", "--bare", repo, self.bare(name)], check=True)

    def git(self, *arguments, name=HOME):
        return repos.git(self.bare(name), *arguments)

    def tip(self, branch, name=HOME):
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}", name=name).strip()

    def push(self, branch, files, name=HOME, start="main"):
        """As a colleague, from a clone of their own."""
        clone = self.folder / f"clone-{next(self._ids)}"
        start = branch if self.tip(branch, name) else start
        repos.git(self.folder, "clone", "--quiet", "--branch", start, self.bare(name), clone)
        repos.commit(clone, files)
        repos.git(clone, "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")

    @property
    def pulls(self):
        return [topic for topic in self.topics.values() if topic.head]

    def open(self, title, body="", *, user=STRANGER, **more):
        with self.lock:
            number, facts = len(self.topics) + 1, self._deed(user, body)
            self.topics[number] = Topic(number=number, title=title, updated=self.now, **facts, **more)
            if head := more.get("head"):
                self.git("fetch", "--quiet", self.bare(head[0]), f"{head[1]}:refs/pull/{number}/head")
            return self.topics[number]

    def label(self, topic, name="longrein", *, user=WRITER):
        return self._add(topic, topic.labels, user, name)

    def comment(self, topic, body, *, user=WRITER):
        return self._add(topic, topic.comments, user, body)

    def review(self, topic, body="", *lines, user=WRITER, state="COMMENTED"):
        """Each of `lines` is a path, a line and a comment."""
        with self.lock:
            review = self._add(topic, topic.reviews, user, body, state=state)
            for path, line, text in lines:
                said = Said(id=next(self._ids), user=user, body=text, at=review.at, review=review)
                topic.threads.append({"path": path, "line": line, "isResolved": False, "said": [said]})
            return review

    def edit(self, said, body):
        with self.lock:
            self.now += 1
            said.body, said.edited = body, self.now

    def ran(self, commit, conclusion, log="", *, workflow=1):
        with self.lock:
            self.runs.append(
                {"id": next(self._ids), "sha": commit, "end": conclusion, "log": log, "workflow": workflow}
            )
            return self.runs[-1]

    def _add(self, topic, to, user, body, **more):
        with self.lock:
            to.append(said := Said(**self._deed(user, body), **more))
            topic.updated = self.now
            return said

    def _deed(self, user, body):
        self.now += 1
        return {"id": next(self._ids), "user": user, "body": body, "at": self.now}
