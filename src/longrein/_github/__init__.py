"""GitHub's API, and the git remotes that belong to it. It knows nothing of tasks."""
