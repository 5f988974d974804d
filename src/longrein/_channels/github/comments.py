"""A task's one comment, which is edited in place."""

import logging

from longrein._channels.github.ledger import MAY_EXIST, Errand, Ledger
from longrein._github import sections
from longrein._github.errors import GitHubError, TryAgainError
from longrein._github.hosting import Hosting

_log = logging.getLogger("longrein")


async def show(hosting: Hosting, ledger: Ledger, errand: Errand, text: str) -> Errand:
    """A comment that GitHub will never take costs a line in the log, and holds nothing up."""
    if errand.number is None or text == errand.shown:
        return errand
    body = f"{sections.comment_mark(errand.first_job)}\n{text}"
    try:
        if errand.comment == MAY_EXIST:
            errand = ledger.update(errand, comment=await _found(hosting, errand))
        if errand.comment and not await _edited(hosting, errand.comment, body) and errand.stage == "ended":
            errand = ledger.update(errand, comment=None)  # Someone deleted it, and the end has to be told.
        if errand.comment is None:
            errand = ledger.update(errand, comment=MAY_EXIST)
            made = await hosting.api.write(
                "POST", f"{hosting.path}/issues/{errand.number}/comments", body=body
            )
            errand = ledger.update(errand, comment=made["id"])
    except TryAgainError:
        raise
    except GitHubError as error:
        _log.error("Cannot comment on %s#%s. %s", hosting.home, errand.number, error)
    return ledger.update(errand, shown=text)


async def _edited(hosting: Hosting, comment: int, body: str) -> bool:
    try:
        await hosting.api.write("PATCH", f"{hosting.path}/issues/comments/{comment}", body=body)
    except GitHubError as error:
        if error.status != 404:
            raise
        return False
    return True


async def _found(hosting: Hosting, errand: Errand) -> int | None:
    """Anyone can write our mark, so the author counts too. An app's token has no user to ask about."""
    try:
        me = (await hosting.api.get("/user"))["login"]
    except GitHubError as error:
        if error.status != 403:
            raise
        me = None
    mark = sections.comment_mark(errand.first_job)
    for comment in await hosting.api.every(f"{hosting.path}/issues/{errand.number}/comments"):
        user = comment["user"] or {}
        if (comment["body"] or "").startswith(mark) and (
            user.get("login") == me if me else user.get("type") == "Bot"
        ):
            return int(comment["id"])
    return None
