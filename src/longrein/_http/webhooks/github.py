"""GitHub's events: which are wanted, and what is said of each."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import unquote_to_bytes

from longrein._config import Webhooks
from longrein._core.text import counted, one_line
from longrein._http.webhooks.notices import WebhookNotice, labelled
from longrein._http.webhooks.payloads import Fields, RequestError

_COMMITS_SHOWN = 10
_CONCLUSIONS = {"success": "✅", "failure": "❌", "timed_out": "❌", "startup_failure": "❌"}
_REVIEWS = {"approved": "✅", "changes_requested": "❌"}


def payload_of(body: bytes) -> bytes:
    """Unless its content type was changed to JSON, a webhook sends a form with the JSON in one field."""
    field = b"payload="
    return unquote_to_bytes(body[len(field) :].replace(b"+", b" ")) if body.startswith(field) else body


def notice_of(body: Fields, headers: Mapping[str, str], settings: Webhooks) -> WebhookNotice | None:
    """None for an event that is not wanted."""
    if not (event := headers.get("x-github-event")):
        raise RequestError(400, "The X-GitHub-Event header is missing.")
    if not _is_wanted(event, body, settings):
        return None
    delivery = headers.get("x-github-delivery")
    key = hashlib.sha256(delivery.encode()).hexdigest() if delivery else None
    return replace(_describe(event, body), key=key)


def _is_wanted(event: str, body: Fields, settings: Webhooks) -> bool:
    if not {event, f"{event}.{body.text('action')}"} & {*settings.github_events}:
        return False
    return event != "push" or not settings.watched_branches or _branch(body) in settings.watched_branches


def _describe(event: str, body: Fields) -> WebhookNotice:
    if event in _FORMATS:
        return _FORMATS[event](body)
    return WebhookNotice(_title("🔔", body, f"GitHub event {one_line(event, 60)}", body.line("action")))


def _push(body: Fields) -> WebhookNotice:
    commits, branch = body.each("commits"), one_line(_branch(body))
    verb = "force-pushed" if body.flag("forced") else "pushed"
    what = f"{counted(len(commits), 'commit')} {verb} to {branch}"
    if body.text("ref").startswith("refs/tags/"):  # Its list of commits is empty.
        branch = f"tag {branch.removeprefix('refs/tags/')}"
        what = f"{branch} {verb}"
    return WebhookNotice(
        _title("📦", body, f"{branch} deleted" if body.flag("deleted") else what),
        (
            labelled("By", body.line("pusher.name") or body.line("sender.login")),
            *map(_commit, commits[:_COMMITS_SHOWN]),
            f"and {len(commits) - _COMMITS_SHOWN} more" if len(commits) > _COMMITS_SHOWN else "",
            body.line("compare"),
        ),
    )


def _commit(commit: Fields) -> str:
    subject = one_line(commit.text("message").strip().partition("\n")[0], 120)
    return f"{commit.line('id')[:7]} {subject}"


def _pull_request(body: Fields) -> WebhookNotice:
    merged = body.text("action") == "closed" and body.flag("pull_request.merged")
    head, base = body.line("pull_request.head.ref"), body.line("pull_request.base.ref")
    number = body.number("pull_request.number") or body.number("number")
    return WebhookNotice(
        _title("🔀", body, f"pull request #{number}", "merged" if merged else body.line("action")),
        (
            body.line("pull_request.title"),
            head and base and f"{head} → {base}",
            labelled("By", body.line("sender.login") or body.line("pull_request.user.login")),
            body.line("pull_request.html_url"),
        ),
    )


def _issue(body: Fields) -> WebhookNotice:
    return WebhookNotice(
        _title("📌", body, f"issue #{body.number('issue.number')}", body.line("action")),
        (
            body.line("issue.title"),
            labelled("By", body.line("sender.login") or body.line("issue.user.login")),
            body.line("issue.html_url"),
        ),
    )


def _run(body: Fields, key: str, noun: str, branch: str) -> WebhookNotice:
    outcome = body.line(f"{key}.conclusion") or body.line(f"{key}.status") or body.line("action")
    return WebhookNotice(
        _title(_CONCLUSIONS.get(outcome, "⚙️"), body, noun, f"{body.line(f'{key}.name')}:", outcome),
        (labelled("Branch", body.line(f"{key}.{branch}")), body.line(f"{key}.html_url")),
    )


def _review(body: Fields) -> WebhookNotice:
    state, number = body.line("review.state").lower(), body.number("pull_request.number")
    return WebhookNotice(
        _title(_REVIEWS.get(state, "💬"), body, f"review of #{number}:", state.replace("_", " ")),
        (
            body.line("pull_request.title"),
            labelled("By", body.line("review.user.login")),
            body.line("review.body", 500),
            body.line("review.html_url"),
        ),
    )


def _branch(body: Fields) -> str:
    return body.text("ref").removeprefix("refs/heads/")


def _title(sign: str, body: Fields, *words: str) -> str:
    repository = body.line("repository.full_name") or body.line("repository.name")
    return " ".join(filter(None, (sign, repository and f"{repository}:", *words)))


_FORMATS: dict[str, Callable[[Fields], WebhookNotice]] = {
    "push": _push,
    "pull_request": _pull_request,
    "issues": _issue,
    "workflow_run": lambda body: _run(body, "workflow_run", "workflow", "head_branch"),
    "check_run": lambda body: _run(body, "check_run", "check", "check_suite.head_branch"),
    "pull_request_review": _review,
}
