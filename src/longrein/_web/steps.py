"""A task's log, an entry for each event."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from longrein._core.secrets.mask import Mask
from longrein._core.text import one_line
from longrein._tasks.store.log import LoggedEvent
from longrein._tasks.views.digest import step_of
from longrein._tasks.views.page.markup import Html, tag


def steps_of(events: Sequence[LoggedEvent], after: int, mask: Mask) -> Html:
    """The log has masked all but the secrets that only our config knows."""
    is_cut = events and events[0].number > max(after, 0) + 1
    return Html(
        "".join(
            [tag("p.step.note", "Earlier steps are no longer in the log.")] * bool(is_cut)
            + [_step(replace(each, data=_over(each.data, mask))) for each in events]
        )
    )


def _over(data: Mapping[str, Any], mask: Mask) -> Mapping[str, Any]:
    return {name: mask.over(value) if isinstance(value, str) else value for name, value in data.items()}


def _step(event: LoggedEvent) -> str:
    match event.type, event.data:
        case "text.delta", {"text": text}:
            return tag("span.said", text)
        case "tool.started", {"name": name, "summary": summary}:
            return tag("p.step", tag("b", name), " ", tag("code", one_line(summary, 300)))
        case "tool.completed", {"ok": ok, "output": output} if output.strip() or not ok:
            return tag(
                "details.output", tag("summary", "Output" if ok else "Failed"), tag("pre", output.strip())
            )
        case "approval.resolved", {"approved": approved, "summary": summary}:
            return tag("p.step.note", f"{'Allowed' if approved else 'Refused'}: {one_line(summary, 300)}")
        case "check.completed", {"label": label, "verdict": verdict, "seconds": seconds}:
            return tag(
                f"p.step.{'good' if verdict == 'passed' else 'bad'}", f"{label}: {verdict} in {seconds:.1f} s"
            )
        case "notice", {"message": message}:
            return tag("p.step.note", message)
    said = step_of(event)
    return (
        tag("p.step.turn" if event.type in ("fix.started", "fallback.started") else "p.step.note", said)
        if said
        else ""
    )
