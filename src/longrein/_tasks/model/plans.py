"""From a plan to the task that carries it out."""

from dataclasses import replace

from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.spec import TaskSpec

APPROVAL = "I approve your last plan. Carry it out."


def carrying_out(plan: TaskSpec) -> TaskSpec:
    """For the same session, which has the attachments. Its first line still names the task."""
    return replace(
        plan, plan=False, access=plan.level, prompt=f"{plan.prompt}\n\n{APPROVAL}", attachments=Attachments()
    )
