"""Whose words count."""

from collections.abc import Collection
from urllib.parse import quote

from longrein._github.api import Json
from longrein._github.errors import GitHubError
from longrein._github.hosting import Hosting

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class People:
    """It remembers what it was told, so it is for one look at the repository."""

    def __init__(self, hosting: Hosting, bots: Collection[str] = ()) -> None:
        self._hosting = hosting
        self._bots = {name.casefold().removesuffix("[bot]") for name in bots}
        self._known: dict[str, bool] = {}

    async def may_write(self, user: Json | None) -> bool:
        """`user` is as REST or GraphQL gives it, and None for an account that was deleted."""
        if not user:
            return False
        if "Bot" in (user.get("type"), user.get("__typename")):
            return user["login"].casefold().removesuffix("[bot]") in self._bots
        if (login := user["login"]) not in self._known:
            path = f"{self._hosting.path}/collaborators/{quote(login, safe='')}/permission"
            self._known[login] = (await self._hosting.api.find(path) or {}).get("permission") in (
                "admin",
                "write",
            )
        return self._known[login]

    async def is_heard(self, user: Json | None, association: str) -> bool:
        """Only those who may push can ask for permissions. A person who works on a fork goes by the badge."""
        try:
            return await self.may_write(user)
        except GitHubError as error:
            if error.status != 403 or self._hosting.is_unattended:
                raise
        return association in _INSIDERS
