"""A review as a task of its own."""

from longrein._core.errors import UsageError
from longrein._git.pending import pending_patch
from longrein._git.repository import Repository
from longrein._tasks.model.attachments import patch_attachment
from longrein._tasks.model.spec import TaskSpec

_BRIEF = (
    "Review the attached change to this project, and edit nothing. Give the file and line of each remark."
)


async def review_of_the_branch(
    repository: Repository, agent: str, more: str, base: str | None = None
) -> TaskSpec:
    """Uncommitted work included. `agent` may be a model string."""
    if not (patch := await pending_patch(repository, base)):
        raise UsageError(
            "Nothing differs from the base, so there is nothing to review.", "Change something first."
        )
    return TaskSpec(
        prompt=f"{_BRIEF}\n\n{more}".strip(),
        attachments=patch_attachment(patch),
        project=repository.root,
        agents=() if "/" in agent else (agent,),
        model=agent if "/" in agent else None,
        access="readonly",
    )
