"""Opening a pull request, and keeping it up to date."""

from dataclasses import dataclass
from urllib.parse import quote

from longrein._github import sections
from longrein._github.api import Json
from longrein._github.errors import GitHubError
from longrein._github.hosting import Hosting

_BODY_LIMIT = 65_000
_MUTATION = "mutation($id: ID!) {{ {}(input: {{pullRequestId: $id}}) {{ pullRequest {{ isDraft }} }} }}"
_TOO_LONG = "The evidence does not fit here. `longrein tasks show` has it."


@dataclass(frozen=True, kw_only=True)
class PullText:
    title: str
    description: str
    """With the title, written once: from then on both are the reviewers' to edit."""
    verdict: str
    evidence: str
    is_draft: bool
    doubt: str
    """Why it does not count as passed."""


async def pull_of(hosting: Hosting, branch: str) -> Json | None:
    """The newest from that branch of ours, open or not."""
    head = f"{hosting.own.partition('/')[0]}:{branch}"
    return next(iter(await hosting.api.get(f"{hosting.path}/pulls", head=head, state="all")), None)


def pushable_head(pull: Json) -> tuple[str, str]:
    """Its repository and branch."""
    if pull["state"] != "open":
        state = "merged" if pull["merged_at"] else "closed"
        raise GitHubError(f"{pull['html_url']} is {state}.", "Reopen it, or start a new task.")
    if not (repository := pull["head"]["repo"]):
        raise GitHubError(f"The fork that {pull['html_url']} came from was deleted.")
    return repository["full_name"], pull["head"]["ref"]


async def base_for(hosting: Hosting, wanted: str | None) -> str:
    """The default branch, unless GitHub has that one."""
    branch = wanted and await hosting.api.find(f"{hosting.path}/branches/{quote(wanted)}")
    return str(branch["name"]) if branch else await hosting.default_branch()  # It may have been renamed.


async def open_pull(hosting: Hosting, branch: str, base: str, text: PullText) -> Json:
    api, path = hosting.api, hosting.path
    body = _with(sections.unmarked(text.description), text, "draft" if text.is_draft else "ready")
    given = {"head": f"{hosting.own.partition('/')[0]}:{branch}", "base": base, "body": body}
    if hosting.own != hosting.home:  # The owner alone does not name a fork within one organisation.
        given["head_repo"] = hosting.own
    try:
        return await api.write("POST", f"{path}/pulls", title=text.title, draft=text.is_draft, **given)
    except GitHubError as error:
        if not (text.is_draft and _lacks_drafts(error)):
            raise
    return await api.write("POST", f"{path}/pulls", title=f"Draft: {text.title}", **given)


def _lacks_drafts(error: GitHubError) -> bool:
    """Some of GitHub's plans have none."""
    return error.status == 422 and "draft" in error.cause.lower()


async def update_pull(hosting: Hosting, number: int, text: PullText) -> Json:
    """Only one that we opened becomes a draft, and only one that we made a draft becomes ready."""
    pull = await hosting.api.get(path := f"{hosting.path}/pulls/{number}")
    was = sections.readiness_in(body := pull["body"] or "")
    now: sections.Readiness = "guest" if was in (None, "guest") else "draft" if text.is_draft else "ready"
    if now == "ready" and was == "draft" and pull["draft"]:
        await hosting.api.graphql(_MUTATION.format("markPullRequestReadyForReview"), id=pull["node_id"])
        pull["draft"] = False
    if (updated := _with(body, text, now)) != body:
        title = {"title": pull["title"].removeprefix("Draft: ")} if (was, now) == ("draft", "ready") else {}
        await hosting.api.write("PATCH", path, body=updated, **title)
    if now == "draft" and not pull["draft"]:
        try:
            await hosting.api.graphql(_MUTATION.format("convertPullRequestToDraft"), id=pull["node_id"])
            pull["draft"] = True
        except GitHubError as error:
            if not _lacks_drafts(error):  # Then only the text says what is wrong.
                raise
    return pull


def _with(body: str, text: PullText, readiness: sections.Readiness) -> str:
    """A block that was cut would let the text inside it out, so it is all or nothing."""
    whole = sections.with_evidence(body, sections.unmarked(f"{text.verdict}\n\n{text.evidence}"), readiness)
    if len(whole) <= _BODY_LIMIT:
        return whole
    return sections.with_evidence(body, f"{text.verdict}\n\n{_TOO_LONG}", readiness)
