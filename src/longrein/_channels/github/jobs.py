"""From a trigger to its job."""

from dataclasses import replace

from longrein._channels.github.ledger import Errand
from longrein._config import GitHub, ProjectSettings
from longrein._core.errors import UsageError
from longrein._github import actions, pulls
from longrein._github.discussions import read_discussion
from longrein._github.hosting import Hosting
from longrein._github.people import People
from longrein._service.cluster.remotes import remote_of
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.job import Job
from longrein._tasks.model.origin import Origin
from longrein._tasks.model.spec import TaskSpec, Thread
from longrein._tasks.proposals import briefs
from longrein._tasks.proposals.briefs import Assignment

_EDITED = "The issue was edited after it was given to me, so I have not read it."
_REPAIR = "Its checks have failed in CI. Find the cause in their logs, and mend it."


async def job_for(
    errand: Errand, hosting: Hosting, project: ProjectSettings, settings: GitHub, *, for_workers: bool
) -> Job | None:
    """None if there is nothing left to do. Each starts afresh from what GitHub has, where people push too."""
    people = People(hosting, settings.allow_bots)
    about = await read_discussion(hosting, errand.number, people, errand.at) if errand.number else None
    if about and about.was_edited and not about.is_a_pull:
        raise UsageError(_EDITED, "Read it, and then ask again.")
    if errand.pull:
        if not (brief := await _for_a_pull(errand, errand.pull, hosting, people, settings)):
            return None
        if about and not about.is_a_pull:  # The issue that it was opened for.
            issue = briefs.for_an_issue(hosting, errand.number or 0, about, "", commit=None).material
            brief = replace(brief, material=Attachments(text=issue.text + brief.material.text))
        ref = brief.ref
    else:
        commit = await hosting.fetch(ref := f"refs/heads/{await hosting.default_branch()}")
        if about and errand.number:
            brief = briefs.for_an_issue(hosting, errand.number, about, errand.text, commit=commit)
        else:
            brief = Assignment(prompt=errand.text, thread=Thread(repository=hosting.home, commit=commit))
        brief = replace(brief, thread=replace(brief.thread, base=commit))
    spec = replace(TaskSpec(prompt="…", project=project.path).under(project), worktree=True)
    return Job(
        id=errand.first_job,
        spec=brief.given_to(spec),
        conversation=f"github:{hosting.home}#{errand.subject}",
        session_key=f"github:{errand.key}",
        origin=Origin(
            channel="github",
            conversation=project.name,
            message=errand.key,
            can_ask=False,
            heading=brief.left_out,
        ),
        granted_by=project.name,
        remote=replace(await remote_of(project.path), ref=ref) if for_workers else None,
    )


async def _for_a_pull(
    errand: Errand, number: int, hosting: Hosting, people: People, settings: GitHub
) -> Assignment | None:
    pull = await hosting.api.get(f"{hosting.path}/pulls/{number}")
    if errand.kind != "request" and pull["state"] != "open":
        return None
    repository, branch = pulls.pushable_head(pull)
    if repository != pull["base"]["repo"]["full_name"] and repository.casefold() not in map(
        str.casefold, settings.allow_forks
    ):
        raise UsageError(
            "This pull request comes from a fork.", "To allow it, name it in github.allow_forks."
        )
    if branch == pull["head"]["repo"]["default_branch"]:
        raise UsageError("This pull request comes from a default branch.", "I never push to one.")
    about = await read_discussion(hosting, number, people, errand.at)
    if errand.kind == "repair":
        is_red = pull["head"]["sha"] == errand.text and any(
            map(actions.is_red, await actions.runs_of(hosting, errand.text))
        )
        return await briefs.for_a_pull(hosting, pull, about, _REPAIR, review="") if is_red else None
    if errand.kind == "review":
        said = (*about.reviews, *(each for thread in about.open_threads for each in thread))
        if not any(each.review == errand.text for each in said):
            if errand.text in about.left_out:
                raise UsageError("That review was edited before I read it.", "Ask again with /longrein.")
            return None
        return await briefs.for_a_pull(
            hosting, pull, about, "Act on the review comments.", review=errand.text
        )
    goes_on = errand.number != number and "Finish it, in view of what was said since."
    return await briefs.for_a_pull(hosting, pull, about, errand.text or goes_on or "")
