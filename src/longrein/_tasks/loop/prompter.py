"""What the agent is sent at each turn of a task."""

from collections.abc import Sequence

from longrein._core.text import from_longrein
from longrein._tasks.loop import feedback
from longrein._tasks.loop.launch import Launch
from longrein._tasks.loop.recorder import Recorder
from longrein._tasks.memory.recall import TaskMemory
from longrein._tasks.model.report import had_a_round_set_aside
from longrein._tasks.store.records import TaskStore
from longrein.agents import Image

_PLAN_FIRST = (
    "Do not carry out the request below yet. Read what you need, and answer with a plan: what you would "
    "change, in which files, how you would test it, and what the user has to decide. If you have given a "
    "plan already, give it again in full, as the request amends it."
)
_SET_ASIDE = "The edits of your last turn were taken back, since it did not end in a pass."


class Prompter:
    def __init__(
        self, launch: Launch, store: TaskStore, recorder: Recorder, memory: TaskMemory | None
    ) -> None:
        self._launch = launch
        self._store = store
        self._recorder = recorder
        self._memory = memory
        self._preamble = launch.request.preamble
        self._opening: str | None = "The task below was begun before the interruption. Finish it."
        """What introduces the work so far, if there is any. None once the agent has been given the task."""

    @property
    def images(self) -> Sequence[Image]:
        return () if self._opening is None else self._launch.spec.attachments.images

    def begin(self) -> None:
        launch, previous = self._launch, self._launch.previous
        # The user saw the last turn's verdict in their own agent, and may speak of it. The agent did not.
        reminder = feedback.left_over(previous.report) if launch.request.guest and previous else ""
        if previous and had_a_round_set_aside(previous.report):
            reminder += _SET_ASIDE
        self._preamble = self._taken_over() + from_longrein(reminder) + self._preamble

    def hand_over(self, because: str) -> None:
        self._preamble, self._opening = "", f"Another agent began the task below, and {because}. Finish it."
        if self._memory:
            self._memory.new_session()

    async def next(self, rounds: int, extra: str, others: str) -> str:
        """`extra` is the prompt for gaps or a review. `others` names files that are not the agent's."""
        spec, memory, report = self._launch.spec, self._memory, self._recorder.report
        if self._opening is None and extra:
            return from_longrein(extra + others)
        if self._opening is None and report.verification:
            recalled = await memory.about_failures(report.verification.failures) if memory else ""
            return recalled + from_longrein((feedback.left_to_fix(report, rounds - 1) or "") + others)
        handovers = self._launch.handovers
        so_far = feedback.handover(report, self._opening or "") if report.attempts or handovers else ""
        so_far = "\n\n".join(filter(None, (so_far, extra)))
        if so_far and not handovers:  # Else they may be what the last agent's commands wrote.
            so_far += others
        recalled = await memory.about_prompt(spec.prompt) if memory else ""
        self._opening = None
        task = "\n\n".join([spec.prompt + spec.attachments.text, *self._launch.request.steering.said])
        return (
            self._preamble + from_longrein(so_far) + recalled + from_longrein(_PLAN_FIRST * spec.plan) + task
        )

    def _taken_over(self) -> str:
        """What the agent is told first, if the conversation so far was another's."""
        if (last := self._launch.taken_over) is None:
            return ""
        message = f"{self._launch.seat.agent.name} takes over task {last.report.id} from {last.report.agent}."
        self._recorder.notice("taken-over", f"{message} It is told what was said.")
        return from_longrein(feedback.takeover([record.report for record in self._store.conversation(last)]))
