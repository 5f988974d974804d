"""What `longrein ai` writes. Its lines are short, to suit any project's formatter."""

VARIABLES = {
    "AI_DEFAULT_PROVIDER": "openai",
    "OPENAI_API_KEY": "",
    "OPENAI_MODEL": "",
    "ANTHROPIC_API_KEY": "",
    "ANTHROPIC_MODEL": "",
    "AI_GATEWAY_API_KEY": "",
    "AI_GATEWAY_MODEL": "",
}

MANAGER = '''\
"""The application's one manager. Import this module once, at start-up.

Keys and models come from the environment: see .env.example.
"""

from longrein import ai

manager = ai.configure(
    ai.Manager(
        # To keep conversations: store=ai.SqliteStore("conversations.db"),
        max_steps=8,
        max_output_tokens=4096,
        timeout=60,  # Seconds for a whole run, tools included.
        max_retries=2,
        include_content=False,  # Whether events carry prompts and answers.
    )
)
'''

ASSISTANT = '''\
from longrein import ai


class {name}(ai.Assistant[None]):
    """`await assistant.prompt(text)` gives a reply, with the answer in `text`."""

    instructions = "You are a helpful assistant."
    tools = ()
'''

STRUCTURED_ASSISTANT = '''\
from dataclasses import dataclass

from longrein import ai


@dataclass
class {name}Output:
    answer: str


class {name}(ai.Assistant[{name}Output]):
    """`await assistant.prompt(text)` gives a reply, with the output in `data`."""

    instructions = "You are a helpful assistant."
    tools = ()
    output = {name}Output
'''

TOOL = '''\
from longrein import ai


async def {name}(query: str) -> str:
    """Say here what the tool does, and when to use it. The model reads this."""
    if not query.strip():
        # The text of any other exception is kept from the model.
        raise ai.ToolError("The query is blank.")
    return f"Nothing was found for {{query}}."
'''
