"""Whether the daemon could work in a project's repository."""

from pathlib import Path

from longrein._github.errors import GitHubError
from longrein._github.hosting import hosting_of


async def try_repository(folder: Path, token: str | None) -> str:
    """Returns its name. A fine-grained token's right to write shows only when it is used."""
    async with hosting_of(folder, token=token, between_writes=0) as hosting:
        about = await hosting.api.get(hosting.path)
        if not about.get("permissions", {}).get("push"):
            raise GitHubError(f"The token may not push to {hosting.home}.", "Give its account write access.")
        for name in ("issues", "pulls", "actions/runs"):
            await hosting.api.get(f"{hosting.path}/{name}", per_page=1)
        await hosting.reach()
        return hosting.home
