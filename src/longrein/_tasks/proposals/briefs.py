"""From an issue or a pull request to what a task is told, and where it starts."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from longrein._core.errors import UsageError
from longrein._core.text import counted, shorten
from longrein._github import actions
from longrein._github.api import Json
from longrein._github.discussions import Discussion
from longrein._github.hosting import Hosting
from longrein._tasks.model.attachments import Attachments, attachments_of
from longrein._tasks.model.spec import TaskSpec, Thread

_TEXT_LIMIT = 150_000
_HOW_TO_END = (
    "Do not commit or push: that is done for you. Begin your last message with one sentence that says what "
    "you changed, as a commit's subject would."
)


@dataclass(frozen=True, kw_only=True)
class Assignment:
    prompt: str
    material: Attachments = field(default_factory=Attachments)
    thread: Thread
    ref: str = ""
    """Where a pull request's commit was fetched from."""
    left_out: str = ""
    """For the person who asked."""

    def given_to(self, spec: TaskSpec) -> TaskSpec:
        attachments = replace(spec.attachments, text=self.material.text + spec.attachments.text)
        prompt = f"{self.prompt}\n\n{_HOW_TO_END}"
        return replace(spec, prompt=prompt, attachments=attachments, thread=self.thread)


def for_an_issue(
    hosting: Hosting, number: int, issue: Discussion, request: str, *, commit: str | None
) -> Assignment:
    """Without `commit`, it starts from the user's tree."""
    if issue.is_a_pull:
        raise UsageError(f"#{number} is a pull request.", f"Use --pr {number}.")
    return Assignment(
        prompt=_joined([f"Resolve issue #{number}: {issue.title}", request]),
        material=_material({f"issue-{number}.md": _told(issue)}),
        thread=Thread(repository=hosting.home, issue=number, title=issue.title, commit=commit),
        left_out=about_what_was_left_out(issue),
    )


async def for_a_pull(
    hosting: Hosting, pull: Json, about: Discussion, request: str, *, review: str | None = None
) -> Assignment:
    """With `review`, only the threads in which that one speaks."""
    number, head = pull["number"], pull["head"]
    base = await hosting.fetch(f"refs/heads/{pull['base']['ref']}")
    is_foreign = (head["repo"] or {}).get("full_name") != pull["base"]["repo"]["full_name"]
    # The pull request's own ref follows a push only after a while.
    commit = await hosting.fetch(
        ref := f"refs/pull/{number}/head" if is_foreign else f"refs/heads/{head['ref']}"
    )
    if not (common := await hosting.checkout.ask("merge-base", base, commit)):
        raise UsageError(
            f"#{number} has no commit in common with its base here.", "Run `git fetch --unshallow`."
        )
    threads = [each for each in about.open_threads if review is None or any(s.review == review for s in each)]
    general = [said for said in about.reviews if review in (None, said.review)]
    logs = await actions.failing_logs(hosting, commit)
    todo = ["Act on the review comments."] * bool(threads or general) + [
        "Make its failing checks pass."
    ] * bool(logs)
    if not (request or todo):
        raise UsageError(f"#{number} has no failing check and no open review comment.", "Say what to do.")
    texts = {
        f"pull-request-{number}.md": _told(about),
        "review-comments.md": _joined([*general, *(_joined(thread) for thread in threads)], "\n\n---\n\n"),
        "failing-checks.txt": _joined(f"===== {name} =====\n{log}" for name, log in logs.items()),
    }
    opening = f"Work on pull request #{number}, whose branch is checked out: {about.title}"
    return Assignment(
        prompt=_joined([opening, request or " ".join(todo)]),
        material=_material(texts),
        ref=ref,
        left_out=about_what_was_left_out(about),
        thread=Thread(
            repository=hosting.home,
            pull=number,
            title=about.title,
            commit=commit,
            base=common,
            is_foreign=is_foreign,
        ),
    )


def about_what_was_left_out(discussion: Discussion) -> str:
    count = len(discussion.left_out)
    return f"Left out: {counted(count, 'comment')} by outsiders, or edited after the request." * bool(count)


def _told(discussion: Discussion) -> str:
    return _joined([f"# {discussion.title}", discussion.body, *discussion.comments])


def _material(texts: dict[str, str]) -> Attachments:
    kept = {name: shorten(text, _TEXT_LIMIT, start=0.5) for name, text in texts.items() if text}
    return attachments_of((name, text.encode()) for name, text in kept.items())


def _joined(parts: Iterable[object], between: str = "\n\n") -> str:
    return between.join(filter(None, map(str, parts)))
