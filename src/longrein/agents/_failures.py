"""Naming the cause of a failure, in the same words for every agent."""

import signal

from longrein._core.text import one_line, printable
from longrein.agents._contract import AgentError


def request_failed(agent: str, *, status: int | None, detail: str, login_remedy: str) -> AgentError:
    """A model request failed. `status` is None where no response came."""
    said = f": {one_line(detail, 300).rstrip('.')}." if detail.strip() else "."
    if status in (401, 403):
        cause = f"The provider rejected {agent}'s login or key (HTTP {status}){said}"
        return AgentError(cause, login_remedy, code="auth")
    if status == 429:
        cause = f"{agent} has hit a rate limit (HTTP 429){said}"
        return AgentError(cause, "Try again later, or with another agent.", code="rate-limit")
    where = f" (HTTP {status})" if status else ""
    remedy = "Check the model's name and the network, then try again."
    return AgentError(f"{agent}'s model request failed{where}{said}", remedy, code="model")


def not_logged_in(agent: str, login_remedy: str) -> AgentError:
    return AgentError(f"{agent} is not logged in.", login_remedy, code="login")


def died(agent: str, exit_code: int, stderr: str) -> AgentError:
    how = f"exited with code {exit_code}"
    if exit_code < 0:
        how = f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    lines = [line for line in printable(stderr).splitlines() if line.strip()]
    said = f": {one_line(' '.join(lines[-3:]), 400)}" if lines else "."
    return AgentError(f"{agent} {how}{said}", "Run `longrein doctor` to check it.", code="crashed")
