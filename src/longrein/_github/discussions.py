"""An issue or a pull request as an agent may read it: what insiders could see at a given moment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from longrein._github import sections
from longrein._github.api import Json
from longrein._github.hosting import Hosting
from longrein._github.people import People
from longrein._github.texts import moment
from longrein._github.visibility import drawn, visible

# REST tells neither when these were edited, nor which threads are resolved.
_TEXT = """title body lastEditedAt
      timelineItems(itemTypes: [RENAMED_TITLE_EVENT], last: 1) {
        nodes { ... on RenamedTitleEvent { createdAt } }
      }"""
_SAID = "body createdAt lastEditedAt authorAssociation author { __typename login }"
_QUERY = f"""
query($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    issueOrPullRequest(number: $number) {{
      __typename
      ... on Issue {{ {_TEXT} }}
      ... on PullRequest {{
        {_TEXT}
        reviews(last: 100) {{ nodes {{ id state submittedAt {_SAID} }} }}
        reviewThreads(first: 50, after: $after) {{
          pageInfo {{ hasNextPage endCursor }}
          nodes {{
            isResolved path line originalLine
            comments(first: 100) {{ nodes {{ state pullRequestReview {{ id }} {_SAID} }} }}
          }}
        }}
      }}
    }}
  }}
}}"""


@dataclass(frozen=True, kw_only=True)
class Utterance:
    author: str
    text: str
    place: str = ""
    """A review comment's file and line."""
    review: str | None = None
    """The id of the review that it is a part of."""

    def __str__(self) -> str:
        return f"{self.author}{self.place and f', at {self.place}'}:\n{self.text}"


@dataclass(kw_only=True)
class Discussion:
    is_a_pull: bool
    title: str
    body: str
    """With `title`, empty if either was edited too late."""
    was_edited: bool
    comments: list[Utterance] = field(default_factory=list)
    reviews: list[Utterance] = field(default_factory=list)
    """What they say in general."""
    open_threads: list[list[Utterance]] = field(default_factory=list)
    left_out: list[str | None] = field(default_factory=list)
    """The review of each comment that is a stranger's, or was edited too late."""


async def read_discussion(
    hosting: Hosting, number: int, people: People, as_of: float = math.inf
) -> Discussion:
    about, threads = await _asked(hosting, number)
    edits = (about["lastEditedAt"], *(event["createdAt"] for event in about["timelineItems"]["nodes"]))
    was_edited = max(map(moment, edits)) >= as_of  # Times are in whole seconds, so a tie is no proof.
    found = Discussion(
        is_a_pull=about["__typename"] == "PullRequest",
        title="" if was_edited else drawn(about["title"]),
        body="" if was_edited else visible(sections.without_evidence(about["body"])),
        was_edited=was_edited,
    )

    async def heard(said: Sequence[Json], place: str = "") -> list[Utterance]:
        kept = []
        for each in said:
            is_due = (
                each.get("state") != "PENDING"
                and moment(each.get("submittedAt") or each["createdAt"]) <= as_of
            )
            if not (is_due and (text := visible(each["body"]))) or sections.is_our_comment(each["body"]):
                continue
            review = (each.get("pullRequestReview") or each).get("id")
            if moment(each["lastEditedAt"]) >= as_of or not await people.is_heard(
                each["author"], each["authorAssociation"]
            ):
                found.left_out.append(review)
            else:
                kept.append(Utterance(author=each["author"]["login"], text=text, place=place, review=review))
        return kept

    found.comments = await heard(
        [*map(_as_in_graphql, await hosting.api.every(f"{hosting.path}/issues/{number}/comments"))]
    )
    reviews = about.get("reviews", {"nodes": ()})["nodes"]
    found.reviews = await heard([review for review in reviews if review["state"] != "DISMISSED"])
    for thread in (thread for thread in threads if not thread["isResolved"]):
        place = ":".join(
            map(str, filter(None, (drawn(thread["path"]), thread["line"] or thread["originalLine"])))
        )
        if said := await heard(thread["comments"]["nodes"], place):
            found.open_threads.append(said)
    return found


async def _asked(hosting: Hosting, number: int) -> tuple[Json, list[Json]]:
    (owner, name), after, threads = hosting.home.split("/"), None, []
    while True:
        answer = await hosting.api.graphql(_QUERY, owner=owner, name=name, number=number, after=after)
        about = answer["repository"]["issueOrPullRequest"]
        if page := about.get("reviewThreads"):
            threads += page["nodes"]
        if not (page and page["pageInfo"]["hasNextPage"]):
            return about, threads
        after = page["pageInfo"]["endCursor"]


def _as_in_graphql(comment: Json) -> Json:
    return {
        "body": comment["body"],
        "author": comment["user"],
        "authorAssociation": comment["author_association"],
        "createdAt": comment["created_at"],
        "lastEditedAt": comment["updated_at"] if comment["updated_at"] != comment["created_at"] else None,
    }
