"""Running a task again from its stored spec: in a new session, and with no grant that is not made anew."""

import shlex
from dataclasses import dataclass, fields, replace
from typing import Any

from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._core.values import Reason
from longrein._tasks.model.report import Report
from longrein._tasks.model.request import TaskOptions, TaskRequest, make_request
from longrein._tasks.model.spec import TaskSpec
from longrein._tasks.store.records import Record, TaskStore
from longrein._tasks.tree.changes import entries_now, is_open
from longrein._tasks.whole.steps import imprint_of, may_have_changed, peel
from longrein._tasks.worktrees.checkouts import Worktrees
from longrein.agents import parse_model

_FIELDS = {"agent": "agents", "fallback": "fallbacks"}
_NOT_AFRESH = ("project", "continue_last", "session_id")


@dataclass(frozen=True, kw_only=True)
class Retry:
    first: Report
    request: TaskRequest
    in_the_tree: str
    """Names the first task's edits that the user's tree still has. Empty if it has none."""
    remarks: tuple[str, ...]

    def undecided(self, remedy: str) -> UsageError:
        """They would become the base, and a test that they broke or dropped would no longer count."""
        cause = f"Nothing was run: your tree still has what task {self.first.id} changed: {self.in_the_tree}."
        return UsageError(cause, remedy, code="edits-left")

    def notices(self, *, undone: bool) -> list[Reason]:
        messages = [*self.remarks]
        if undone:
            again = f"`longrein tasks diff {self.first.id}` still prints them."
            messages.append(f"Its edits were undone: {self.in_the_tree}. {again}")
        elif self.in_the_tree:
            base = "They count as yours, so the verdict is not about them."
            messages.append(f"Its edits stay: {self.in_the_tree}. {base}")
        return [Reason(code="retried", message=message) for message in messages]


async def plan_retry(
    store: TaskStore, record: Record, stored: TaskSpec | None, options: TaskOptions, *, inherit_env: bool
) -> Retry:
    report = record.report
    if is_open(report):
        raise UsageError(f"Task {report.id} has not ended.", "Wait for it, or cancel it.")
    if stored is None:
        cause = f"The options of task {report.id} are not on record: they are kept for 30 days."
        raise UsageError(cause, "`longrein tasks show` has its prompt, for `longrein run`.")
    if refused := [name for name in _NOT_AFRESH if name in options]:
        remedy = "Leave it out, or start a task with `run`."
        raise UsageError(f"A retry starts afresh in the task's project, so it takes no {refused[0]}.", remedy)
    anew: TaskOptions = {**options, "project": stored.project}
    given = make_request(stored.prompt, inherit_env=inherit_env, **anew)
    named = {
        _FIELDS.get(name, name) for name, value in options.items() if value is not None or name != "agent"
    }
    changed = {f.name: getattr(given.spec, f.name) for f in fields(TaskSpec) if f.name in named}
    spec = _afresh(stored, report, changed)
    # Agent objects go by their place in the lineup, where the stored agents may now come first.
    shift = 0 if "agents" in changed else max(len(spec.agents) - 1, 0)
    objects = {place + shift: agent for place, agent in given.agent_objects.items()}
    return Retry(
        first=report,
        request=replace(given, spec=spec, agent_objects=objects),
        in_the_tree=await _edits_in_the_tree(store, record),
        remarks=(*_differences(stored, spec, changed, report), *_about_its_branch(store, report)),
    )


def _afresh(stored: TaskSpec, report: Report, changed: dict[str, Any]) -> TaskSpec:
    first = _agents_of(stored, report)
    agents = changed.get("agents", first)
    same: dict[str, Any] = {
        "continue_last": False,
        "session_id": None,
        "worktree": stored.worktree or report.branch is not None,  # A follow-up is there without asking.
        "access": "readonly"
        if "readonly" in (stored.access, report.access) and not stored.plan
        else "read-write",
        "allow_commands": (),
        "pass_env": (),
        "sandbox": False,
        "agents": agents,
        "fallbacks": ()
        if len(agents) > 1
        else tuple(name for name in stored.fallbacks if name not in agents),
    }
    if agents != first:
        same["model"] = None
    # A model string picks its agent only if none is named.
    model = changed.get("model", None if stored.agents or agents != first else stored.model)
    picks = parse_model(model or "") and len(agents) < 2
    if picks and ("agents" not in changed or "model" not in changed):
        changed = changed | {"agents": ()}
    if changed.get("access", "") is None:
        changed = changed | {"access": same["access"]}
    return replace(stored, **same | changed)


def _agents_of(stored: TaskSpec, report: Report) -> tuple[str, ...]:
    """Those that began it. Its report may name a fallback, and its spec no agent at all."""
    if report.candidates:
        return tuple(candidate.agent for candidate in report.candidates)
    first = (report.attempts[0].agent if report.attempts else None) or report.agent
    return stored.agents or ((first,) if first else ())


def _differences(stored: TaskSpec, spec: TaskSpec, changed: dict[str, Any], report: Report) -> list[str]:
    said = [f"Running task {report.id} again, in a new session."]
    if stored.continue_last or stored.session_id:
        said.append("It continued a session. The agent is not told what was said there.")
    if report.access == "full" and spec.access != "full" and "access" not in changed:
        said.append("It had full access, and now has read-write. Grant that again with --access full.")
    if commands := [prefix for prefix in stored.allow_commands if prefix not in spec.allow_commands]:
        flags = " ".join(f"--allow-command {shlex.quote(prefix)}" for prefix in commands)
        said.append(f"Its commands are no longer approved ahead. Grant them again with {flags}.")
    if stored.sandbox and not spec.sandbox:
        said.append("Its commands no longer run unasked. Grant that again with --sandbox.")
    if names := [name for name in stored.pass_env if name not in spec.pass_env]:
        said.append(f"Its pass_env no longer holds: {listing(names)}.")
    if stored.model and "model" not in changed and spec.model is None:
        said.append(f"Its model, {stored.model}, is left out, since the agent is another.")
    return said


def _about_its_branch(store: TaskStore, report: Report) -> list[str]:
    if not report.branch or report.applied:
        return []
    said = ["It starts from your tree, without the work of its branch."]
    if report.changed_files and not report.undone and (not report.worktree or _is_kept(store, report)):
        said = [
            f"Its edits stay on the branch {report.branch}. This one starts from your tree, without them."
        ]
    return said


def _is_kept(store: TaskStore, report: Report) -> bool:
    return Worktrees(store.state).find(report.branch) is not None


async def _edits_in_the_tree(store: TaskStore, record: Record) -> str:
    report = record.report
    if report.undone or (report.branch and not report.applied) or not may_have_changed(store, record):
        return ""
    try:
        async with imprint_of(store, [record], report.project) as imprint:
            now, there = await entries_now(imprint.trees, imprint.steps), []
            for path, steps in sorted(imprint.steps.items()):
                without, left = await peel(imprint.trees, now.get(path), steps)
                there += [path] * bool(left or without != now.get(path))
            return listing(there)
    except LongreinError:  # With no snapshots to tell, they may be there.
        return listing(report.changed_files) or "files that are not on record"
