"""Naming the cause of a failure, in the same words for every agent."""

import re
import signal
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._core.text import one_line, printable
from longrein.agents._model.contract import AgentError

_OVERFLOW = (
    r"(?i)context[ _-]?(?:window|length|size|limit)|(?:prompt|input|request) (?:is )?too (?:long|large)"
    r"|too many tokens|token count.{0,40}exceeds|maximum (?:number of tokens|prompt length)"
)


class ReportedError(AgentError):
    """Keeps what the agent or its provider said apart from our words about it."""

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        *,
        code: str | None = None,
        detail: str = "",
        status: int | None = None,
    ) -> None:
        super().__init__(cause, remedy, code=code)
        self.detail, self.status = detail, status


def request_failed(agent: str, *, status: int | None, detail: str, login_remedy: str) -> AgentError:
    """A model request failed. `status` is None where no response came."""
    said = f": {one_line(detail, 300).rstrip('.')}." if detail.strip() else "."
    if status in (401, 403):
        cause = f"The provider rejected {agent}'s login or key (HTTP {status}){said}"
        remedy, code = login_remedy, "authentication"
    elif status == 429:
        cause = f"{agent} has hit a rate limit (HTTP 429){said}"
        remedy, code = "Try again later, or with another agent.", "rate-limit"
    else:
        cause = f"{agent}'s model request failed{f' (HTTP {status})' if status else ''}{said}"
        remedy, code = _remedy_for(status, detail), "model"
    return ReportedError(cause, remedy, code=code, detail=detail, status=status)


def _remedy_for(status: int | None, detail: str) -> str:
    if status == 413 or re.search(_OVERFLOW, detail):
        return "That is more than the model's context holds. Start a new session, or attach less."
    if status is None:
        return "Check the network and the provider's address, then try again."
    if status >= 500 or status == 408:
        return "The provider has trouble. Try again later, or with another agent."
    return "Check the model's name, and that your account may use it."


def status_in(message: str) -> int | None:
    """The HTTP status that an error message names or implies."""
    if found := re.search(r"(?i)(?:^|(?:status|code|error|http)\W{1,4})([45]\d\d)\b", message):
        return int(found[1])
    return 429 if re.search(r"(?i)rate.?limit|too many requests|exhausted|quota", message) else None


def not_logged_in(agent: str, login_remedy: str) -> AgentError:
    return AgentError(f"{agent} is not logged in.", login_remedy, code="login")


def died(agent: str, exit_code: int, stderr: str, log: Path) -> AgentError:
    how = f"exited with code {exit_code}"
    if exit_code < 0:
        how = f"was killed by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    cause = f"{agent} {how}{_last_words(stderr)}"
    return ReportedError(cause, f"Its full output is in {log}.", code="crashed", detail=stderr)


def no_greeting(agent: str, seconds: float, output: str, log: Path) -> AgentError:
    cause = f"{agent} did not answer longrein's greeting in {seconds:g} s{_last_words(output)}"
    remedy = (
        "Start it once yourself: it may be waiting for a login or a download, or lack a flag such as --acp. "
        f"Its full output is in {log}."
    )
    return ReportedError(cause, remedy, code="protocol", detail=output)


def _last_words(output: str) -> str:
    lines = [line for line in printable(output).splitlines() if line.strip()]
    # A usage text or a stack trace may follow the line that matters.
    lines = [line for line in lines if re.search(r"(?i)error\b|^unknown ", line[:200])][-1:] or lines
    return f": {one_line(' '.join(lines[-3:]), 400)}" if lines else "."


def no_one_shot(agent: str, access: str) -> UsageError:
    cause = f"A one-shot {agent} cannot hold {access} access."
    return UsageError(cause, "Use chat() or a session, where longrein decides each request.", code="access")


def seconds_to_reset(message: str) -> float | None:
    """As in "resets after 3h2m10s" or "Try again in ~45 min"."""
    if not (found := re.search(r"(?i)(?:resets?|retry|try again) (?:in|after) ~?(\d[\w .,]{0,40})", message)):
        return None
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    parts = re.findall(r"(\d{1,6}(?:\.\d+)?) ?(d|h|m(?!s|illi)|s)", found[1].lower())
    return sum(float(count) * units[unit] for count, unit in parts) or None
