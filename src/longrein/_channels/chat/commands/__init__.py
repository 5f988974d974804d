"""The chat's commands, and what its buttons do."""

from longrein._channels.chat import questions, turns
from longrein._channels.chat.commands import (
    adoption,
    changes,
    choices,
    knowledge,
    overview,
    plans,
    stops,
    verification,
)
from longrein._channels.chat.context import ButtonAction, ChatCommand

COMMANDS = (
    ChatCommand(name="help", description="What I can do", handler=overview.show_help),
    ChatCommand(name="start", description="What I can do", handler=overview.start, listed=False),
    ChatCommand(name="status", description="The project, agent and session here", handler=overview.status),
    ChatCommand(
        name="cancel",
        description="Stop what is running; /cancel all empties the queue too",
        handler=stops.cancel,
    ),
    ChatCommand(name="stop", description="Stop what is running", handler=stops.cancel, listed=False),
    ChatCommand(name="clear", description="Stop, and start a new session", handler=stops.clear),
    ChatCommand(
        name="plan", description="The agent proposes, and edits once you approve", handler=plans.plan
    ),
    ChatCommand(
        name="adopt",
        description="Go on with your last session in an agent's own program",
        handler=adoption.adopt,
    ),
    ChatCommand(name="projects", description="List the projects", handler=choices.projects),
    ChatCommand(name="project", description="Choose a project by name or number", handler=choices.project),
    ChatCommand(name="switch", description="The same as /project", handler=choices.project),
    ChatCommand(name="agent", description="Show or choose the agent", handler=choices.agent),
    ChatCommand(name="model", description="Show or choose the model", handler=choices.model),
    ChatCommand(name="sessions", description="This conversation's sessions", handler=overview.sessions),
    ChatCommand(
        name="terminal",
        description="The command that continues this at a terminal",
        handler=overview.terminal,
    ),
    ChatCommand(name="tasks", description="The latest tasks here", handler=overview.tasks),
    ChatCommand(name="diff", description="The last task's change", handler=changes.typed_diff, slow=True),
    ChatCommand(
        name="undo", description="Take the last task's change back", handler=changes.typed_undo, slow=True
    ),
    ChatCommand(
        name="verify", description="Build and test the project now", handler=verification.verify, slow=True
    ),
    ChatCommand(
        name="memory", description="Search the project's memory", handler=knowledge.search, slow=True
    ),
    ChatCommand(
        name="remember", description="Add a note to the project's memory", handler=knowledge.remember
    ),
)

# These names are stored with the buttons, which outlive an upgrade.
ACTIONS = {
    "answer": ButtonAction(questions.pressed),
    "run-in": ButtonAction(turns.run_in),
    "choose": ButtonAction(choices.pressed),
    "stop": ButtonAction(stops.pressed),
    "carry-out": ButtonAction(plans.carry_out),
    "amend-plan": ButtonAction(plans.amend),
    "drop-plan": ButtonAction(plans.drop),
    "diff": ButtonAction(changes.diff, slow=True),
    "undo": ButtonAction(changes.undo, slow=True),
    "apply": ButtonAction(changes.apply, slow=True),
    "discard": ButtonAction(changes.discard, slow=True),
    "propose": ButtonAction(changes.propose, slow=True),
    "page": ButtonAction(changes.page, slow=True),
}
