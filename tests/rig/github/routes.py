"""The answers of REST and GraphQL."""

import time
from datetime import datetime

import graphql

from rig.github import description
from rig.github.site import FORK, HOME

ROUTES = {}
_REPOSITORY = "/repos/{owner}/{repo}"


class RefusedError(Exception):
    def __init__(self, status, message, **headers):
        self.status, self.message = status, message
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


def route(method, path):
    def register(handler):
        ROUTES[method, path if path == "/user" else _REPOSITORY + path] = handler
        return handler

    return register


def stamp(at):
    return at and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


class Answers:
    """For one request, by one user."""

    def __init__(self, server, user):
        self.server, self.site, self.user = server, server.site, user

    @route("GET", "/user")
    def me(self):
        return self._user(self.user)

    @route("GET", "")
    def repository(self, name):
        may_push = self.server.may_push(self.user, name)
        parent = {"parent": self._repository(HOME)} if name == FORK else {}
        return {**self._repository(name), "permissions": {"push": may_push}, **parent}

    @route("GET", "/branches/{branch}")
    def branch(self, branch):
        return {"name": branch} if self.site.tip(branch) else None

    @route("GET", "/collaborators/{username}/permission")
    def permission(self, username):
        if not self.server.may_push(self.user, HOME):
            raise RefusedError(403, "Must have push access to view collaborator permission.")
        return {"permission": self.site.permissions[username]} if username in self.site.permissions else None

    @route("GET", "/issues")
    def issues(self, labels=None, state="open", **order):
        topics = [t for t in self.site.topics.values() if t.state == state]
        return _in_order(
            [self.issue(t.number) for t in topics if labels in (None, *(each.body for each in t.labels))],
            **order,
        )

    @route("GET", "/issues/{issue_number}")
    def issue(self, issue_number):
        topic = self._topic(issue_number)
        found = {
            "id": topic.id,
            "number": topic.number,
            "updated_at": stamp(max(topic.updated, topic.edited or 0)),
        }
        return found | ({"pull_request": {}} if topic.head else {})

    @route("GET", "/issues/{issue_number}/events")
    def events(self, issue_number):
        return [
            {
                "id": each.id,
                "event": "labeled",
                "label": {"name": each.body},
                "actor": self._user(each.user),
                "created_at": stamp(each.at),
            }
            for each in self._topic(issue_number).labels
        ]

    @route("GET", "/issues/comments")
    def all_comments(self, **order):
        return _in_order([each for number in self.site.topics for each in self.comments(number)], **order)

    @route("GET", "/issues/{issue_number}/comments")
    def comments(self, issue_number):
        return [
            self._comment(topic, said) for topic in [self._topic(issue_number)] for said in topic.comments
        ]

    @route("POST", "/issues/{issue_number}/comments")
    def add_comment(self, issue_number, body):
        topic = self._topic(issue_number)
        return self._comment(topic, self.site.comment(topic, _fitting(body), user=self.user))

    @route("PATCH", "/issues/comments/{comment_id}")
    def edit_comment(self, comment_id, body):
        for topic in self.site.topics.values():
            for said in (said for said in topic.comments if said.id == int(comment_id)):
                assert said.user == self.user, "It edits someone else's comment."
                self.site.edit(said, _fitting(body))
                return self._comment(topic, said)
        return None

    @route("GET", "/pulls")
    def pulls(self, head=None, state="open"):
        found = (t for t in reversed(self.site.pulls) if state in ("all", t.state))
        return [
            self.pull(t.number) for t in found if head in (None, f"{t.head[0].partition('/')[0]}:{t.head[1]}")
        ]

    @route("GET", "/pulls/{pull_number}")
    def pull(self, pull_number):
        if not (topic := self._topic(pull_number)).head:
            return None
        name, branch = topic.head
        return {
            **{key: getattr(topic, key) for key in ("id", "number", "state", "draft", "title")},
            "body": topic.body or None,
            "node_id": f"PR_{topic.number}",
            "merged_at": None,
            "html_url": f"https://example.com/{HOME}/pull/{topic.number}",
            "head": {"ref": branch, "sha": self.site.tip(branch, name), "repo": self._repository(name)},
            "base": {"ref": topic.base, "repo": self._repository(HOME)},
        }

    @route("POST", "/pulls")
    def add_pull(self, title, head, base, body, draft=False, head_repo=None):
        owner, _, branch = head.rpartition(":")
        name = head_repo or (f"{owner}/app" if owner else HOME)
        for is_wrong, message in (
            (not (self.site.bare(name).exists() and self.site.tip(branch, name)), "head is invalid"),
            (not self.site.tip(base), "base is invalid"),
            (self.pulls(f"{name.partition('/')[0]}:{branch}"), f"A pull request already exists for {head}."),
            (
                draft and not self.server.has_drafts,
                "Draft pull requests are not supported in this repository.",
            ),
            (not 0 < len(title) <= 256, "title is invalid"),
        ):
            if is_wrong:
                raise RefusedError(422, message)
        return self.pull(
            self.site.open(
                title, _fitting(body), user=self.user, head=(name, branch), base=base, draft=draft
            ).number
        )

    @route("PATCH", "/pulls/{pull_number}")
    def edit_pull(self, pull_number, body, title=None):
        self._topic(pull_number).title = title or self._topic(pull_number).title
        self.site.edit(self._topic(pull_number), _fitting(body))
        return self.pull(pull_number)

    @route("GET", "/pulls/{pull_number}/reviews")
    def reviews(self, pull_number):
        return [
            {
                "id": each.id,
                "node_id": f"PRR_{each.id}",
                "user": self._user(each.user),
                "state": each.state,
                "body": each.body,
            }
            | ({} if each.state == "PENDING" else {"submitted_at": stamp(each.at)})
            for each in self._topic(pull_number).reviews
        ]

    @route("GET", "/actions/runs")
    def runs(self, head_sha=None):
        return {
            "workflow_runs": [
                {
                    "id": run["id"],
                    "name": "CI",
                    "workflow_id": run["workflow"],
                    "event": "pull_request",
                    "conclusion": run["end"],
                }
                | {"status": "completed" if run["end"] else "in_progress"}
                for run in reversed(self.site.runs)
                if head_sha in (None, run["sha"])
            ]
        }

    @route("GET", "/actions/runs/{run_id}/jobs")
    def jobs(self, run_id):
        return {
            "jobs": [
                {"id": run["id"], "name": "test", "conclusion": run["end"]}
                for run in self.site.runs
                if run["id"] == int(run_id)
            ]
        }

    @route("GET", "/actions/jobs/{job_id}/logs")
    def log(self, job_id):
        raise RefusedError(302, "", location=f"{self.server.url}/logs/{job_id}")

    def graphql(self, query, variables):
        def draft(is_draft):
            def change(info, **given):
                self._topic(given["input"]["pullRequestId"].removeprefix("PR_")).draft = is_draft
                return {"pullRequest": {"isDraft": is_draft}}

            return change

        root = {
            "repository": lambda info, owner, name, **_: {"issueOrPullRequest": self._node},
            "convertPullRequestToDraft": draft(True),
            "markPullRequestReadyForReview": draft(False),
        }
        result = graphql.graphql_sync(description.graphql_schema(), query, root, variable_values=variables)
        if any(not isinstance(error.original_error, RefusedError) for error in result.errors or ()):
            raise AssertionError(result.errors)
        errors = [{"type": "NOT_FOUND", "message": "Could not resolve it."} for _ in result.errors or ()]
        return {"data": result.data, **({"errors": errors} if errors else {})}

    def _node(self, info, number):
        topic = self._topic(number)

        def threads(info, first, after=None):
            end = (start := int(after or 0)) + min(first, self.server.page_size)
            nodes = [
                {**each, "comments": {"nodes": [*map(self._said, each["said"])]}}
                for each in topic.threads[start:end]
            ]
            return {
                "nodes": nodes,
                "pageInfo": {"hasNextPage": end < len(topic.threads), "endCursor": str(end)},
            }

        renamed = [{"__typename": "RenamedTitleEvent", "createdAt": stamp(topic.renamed)}] * bool(
            topic.renamed
        )
        return {
            **self._said(topic),
            "__typename": "PullRequest" if topic.head else "Issue",
            "title": topic.title,
            "timelineItems": {"nodes": renamed},
            "reviews": {
                "nodes": [
                    self._said(each) | {"state": each.state, "submittedAt": stamp(each.at)}
                    for each in topic.reviews
                ]
            },
            "reviewThreads": threads,
        }

    def _said(self, said):
        return {
            "id": f"PRR_{said.id}",
            "body": said.body,
            "state": "PENDING" if said.review and said.review.state == "PENDING" else "SUBMITTED",
            "createdAt": stamp(said.at),
            "lastEditedAt": stamp(said.edited),
            "author": {"__typename": self._user(said.user)["type"], "login": said.user.removesuffix("[bot]")},
            "authorAssociation": self._association(said.user),
            "pullRequestReview": said.review and {"id": f"PRR_{said.review.id}"},
        }

    def _topic(self, number):
        if int(number) not in self.site.topics:
            raise RefusedError(404, "Not Found")
        return self.site.topics[int(number)]

    def _comment(self, topic, said):
        return {
            "id": said.id,
            "body": said.body,
            "user": self._user(said.user),
            "author_association": self._association(said.user),
            "issue_url": f"{self.server.api_url}/repos/{HOME}/issues/{topic.number}",
            "created_at": stamp(said.at),
            "updated_at": stamp(said.edited or said.at),
        }

    def _association(self, user):
        return "MEMBER" if user == "reader" or self.server.may_push(user, HOME) else "NONE"

    def _user(self, login):
        return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}

    def _repository(self, name):
        return {"full_name": name, "default_branch": "main"}


def _fitting(body):
    if len(body) > 65_536:
        raise RefusedError(422, "body is too long (maximum is 65536 characters)")
    return body


def _in_order(items, since="1970-01-01T00:00:00Z", sort="created", direction="desc"):
    recent = (
        each for each in items if datetime.fromisoformat(each["updated_at"]) >= datetime.fromisoformat(since)
    )
    return sorted(
        recent,
        key=lambda each: each["updated_at" if sort == "updated" else "id"],
        reverse=direction == "desc",
    )
