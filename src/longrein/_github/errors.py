"""What GitHub's refusals mean, each with its remedy."""

from longrein._core.errors import LongreinError

_PERMISSIONS = "Contents, Issues and Pull requests to write, and Actions to read"
NEW_TOKEN = "Set GITHUB_TOKEN to a valid one, or run `gh auth login`."


class GitHubError(LongreinError):
    code = "github"
    status = 0


class TryAgainError(GitHubError):
    """It may pass. If the request was to create something, that may exist all the same."""

    retry_at = 0.0
    """By the monotonic clock."""


def error_for(status: int, said: str, request: str, needed: str) -> GitHubError:
    """`needed` is what GitHub says that a fine-grained token must have."""
    error: GitHubError
    if status == 401:  # Work that waits for a new token is not lost.
        error = TryAgainError(f"GitHub refuses the token: {said}.", NEW_TOKEN)
    elif status >= 500:
        error = TryAgainError(f"GitHub failed with {status} at {request}.", "Try again later.")
    elif status == 403:
        error = GitHubError(
            f"GitHub does not allow {request}: {said}.", f"The token needs {needed or _PERMISSIONS}."
        )
    elif status in (404, 410):
        error = GitHubError(
            f"GitHub finds nothing at {request}.",
            "Check the name and the number, and that the token may see it.",
        )
    else:
        error = GitHubError(f"GitHub refuses {request}: {said}.")
    error.status = status
    return error
