"""What the page's forms do."""

import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from longrein._core.errors import LongreinError, UsageError
from longrein._core.text import listing
from longrein._tasks.model.asks import Answer
from longrein._tasks.model.plans import carrying_out
from longrein._tasks.model.report import Report
from longrein._tasks.unexplained import decided
from longrein._tasks.views.phrases import NOT_AS_VERIFIED, about_left_out, title_of
from longrein._web.office import Office
from longrein._web.overview import number_in
from longrein._web.rendering import page

Form = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Deed:
    """Something done to a task's work."""

    label: str
    run: Callable[[Office, Report, bool], Awaitable[str]]
    """Is told whether `option` was ticked, and returns what came of it."""
    question: str = ""
    """Whatever destroys or publishes asks first."""
    option: str = ""


async def start(office: Office, request: Request, form: Form) -> Response:
    given = (form.get(name, "") for name in ("key", "project", "agent", "text"))
    return _to(office, await office.start(*given, worktree="worktree" in form, plan="plan" in form))


async def follow_up(office: Office, request: Request, form: Form) -> Response:
    report, text = await office.tasks.get(request.path_params["task"]), form.get("text", "")
    if form.get("path") and text.strip():
        line = number_in(form.get("line"))
        text = f"In {form['path']}{f', line {line}' * bool(line)}: {text}"
    # Until a plan is approved, whatever is said amends it.
    return _to(office, await office.follow_up(form.get("key", ""), report, text, plan=report.is_plan))


async def answer(office: Office, request: Request, form: Form) -> Response:
    text = "\n".join(filter(None, (form.get("choice"), form.get("text", "").strip()))) or None
    answers = {"allow": Answer("allowed"), "deny": Answer("refused", text)}
    if not await office.tasks.answer(
        form.get("ask", ""), answers.get(form.get("verdict", ""), Answer("answered", text))
    ):
        raise LongreinError(
            "That is no longer asked.", "It was answered elsewhere, or ran out of time.", code="ended"
        )
    return _to(office, (await office.tasks.get(request.path_params["task"])).id)


async def decide_on_plan(office: Office, request: Request, form: Form) -> Response:
    report = await office.tasks.get(request.path_params["task"])
    if office.tasks.prospects(report).need != "plan" or not (spec := await office.tasks.spec(report.id)):
        raise UsageError("That plan is no longer the last thing said in its session.", "Ask for a new one.")
    if form.get("verdict") != "approve":
        office.tasks.drop_plan(report.id)
        return _to(office, report.id, "The plan is dropped.")
    if (await office.project_of(report)).access == "readonly":
        raise UsageError(
            "From this page, that project is readonly.", "Set its access in the config, or web.access."
        )
    return _to(office, await office.follow_up(f"carry out {report.id}", report, carrying_out(spec).prompt))


async def confirm(office: Office, request: Request) -> Response:
    report = await office.tasks.get(request.path_params["task"])
    return page(
        "confirm",
        deed=_deed(request),
        name=request.path_params["deed"],
        report=report,
        title=title_of(replace(report, prompt=office.settings.without_secrets(report.prompt))),
    )


async def do(office: Office, request: Request, form: Form) -> Response:
    deed, report = _deed(request), await office.tasks.get(request.path_params["task"])
    if deed.question and "confirmed" not in form:
        return await confirm(office, request)
    if deed.run in (_apply, _propose, _discard):
        last = await office.tasks.last_change_on_its_branch(report.id)
        if last.id != report.id:  # They take the whole branch.
            return _to(
                office, last.id, "This later task changed that branch too, so nothing was done. Decide here."
            )
    return _to(office, report.id, await deed.run(office, report, "option" in form))


async def _cancel(office: Office, report: Report, _: bool) -> str:
    return "It was asked to stop." if await office.tasks.cancel(report.id) else "It had ended already."


async def _apply(office: Office, report: Report, _: bool) -> str:
    applied = await office.tasks.apply(report.id)
    if not applied.files:
        return "Nothing to apply."
    remarks = (
        applied.warning,
        about_left_out(applied.left_out, report.worktree),
        NOT_AS_VERIFIED * (not applied.as_verified),
    )
    return " ".join([f"Applied to {listing(applied.files, 20)}.", *filter(None, remarks)])


async def _undo(office: Office, report: Report, everything: bool) -> str:
    return (
        await office.tasks.undo(report.id, include=decided("restore" if everything else "keep", ""))
    ).in_words


async def _discard(office: Office, report: Report, force: bool) -> str:
    return f"Discarded {listing(await office.tasks.discard(report.id, force=force))}."


async def _propose(office: Office, report: Report, with_uncommitted: bool) -> str:
    proposed = await office.tasks.propose(report.id, with_uncommitted=with_uncommitted)
    doubt = f" It is not ready: {proposed.doubt}." * bool(proposed.doubt)
    return f"Pull request: {proposed.url}{doubt} {about_left_out(proposed.left_out, None)}"


DEEDS = {
    "apply": Deed(label="Apply", run=_apply),
    "cancel": Deed(label="Stop", run=_cancel, question="Stop this task? Its work so far is kept."),
    "undo": Deed(
        label="Undo",
        run=_undo,
        question="Take this task's change out of your files?",
        option="Also the files that a command changed, or I did, during the task",
    ),
    "discard": Deed(
        label="Discard",
        run=_discard,
        question="Remove this task's worktree and its branch?",
        option="Also if that loses edits that were made there by hand",
    ),
    "pr": Deed(
        label="Open pull request",
        run=_propose,
        question="Push this work to GitHub, and open or update its pull request?",
        option="Also publish the uncommitted work of mine that it includes",
    ),
}


def _deed(request: Request) -> Deed:
    if (deed := DEEDS.get(request.path_params["deed"])) is None:
        raise UsageError("There is no such page.", code="unknown-task")
    return deed


def _to(office: Office, task: str, said: str = "") -> Response:
    """What is said stays here, so that no link can put words on the page."""
    if said:
        office.said[name := os.urandom(4).hex()] = office.settings.without_secrets(said)
    return RedirectResponse(f"/tasks/{task}" + (f"?said={name}" if said else ""), 303)
