"""Noticing that the user has moved the checkout from under a task."""

from longrein._core.errors import LongreinError
from longrein._git.head import Head, head_stamps, read_head, verbs_between
from longrein._git.repository import Repository


def is_a_move(*, switched: bool, verbs: set[str], agent_ran_git: bool) -> bool:
    """A commit changes no file, and an agent may be asked to branch, merge or rebase."""
    if agent_ran_git:
        return switched and "checkout" in verbs
    return switched or not verbs <= {"commit"}


class BranchWatch:
    def __init__(self, repository: Repository, head: Head) -> None:
        self.error: LongreinError | None = None
        """Set once it has moved."""
        self._repository = repository
        self._head = head
        self._stamps = head_stamps(repository)

    @property
    def has_stirred(self) -> bool:
        """Also if it has come back to where it was."""
        return head_stamps(self._repository) != self._stamps

    async def follow(self) -> tuple[Head, Head]:
        """Take the checkout's place as it is now. Returns where it was, and where it is."""
        old, stamps = self._head, head_stamps(self._repository)
        if stamps != self._stamps:
            self._stamps, self._head = stamps, await read_head(self._repository)
        return old, self._head

    async def glance(self) -> None:
        """Cheap enough to repeat."""
        if (stamps := head_stamps(self._repository)) != self._stamps:
            self._stamps = stamps
            await self.look(agent_ran_git=False)

    async def look(self, *, agent_ran_git: bool) -> None:
        old = self._head
        if self.error or (new := await read_head(self._repository)) == old:
            return
        verbs = await verbs_between(self._repository, old, new)
        if is_a_move(switched=old.branch != new.branch, verbs=verbs, agent_ran_git=agent_ran_git):
            self.error = LongreinError(
                f"The checkout moved from {old} to {new} during the task, so it was stopped.",
                "Run it again; with --worktree, you can switch branches meanwhile.",
                code="branch-moved",
            )
        self._head = new
