"""What was said to and by the agents in this project."""

from collections.abc import AsyncIterator
from dataclasses import replace

from longrein.memory._model.contract import Definition, Page, PageRequest
from longrein.memory._sources.folders import Folders
from longrein.memory._sources.growth import follow, stamps_in
from longrein.memory._sources.transcripts.items import TEXT_LIMIT, Items
from longrein.memory._sources.transcripts.survey import Survey


class Transcripts:
    definition = Definition(
        id="transcripts",
        label="Agent transcripts",
        description="This project's sessions of Claude Code, Codex, Gemini CLI, OpenCode, Pi and Qwen Code.",
        privacy="sensitive",
        modes=("incremental",),  # Agents delete old sessions, which a snapshot would withdraw.
        cursor="content-version",
        metadata={"agent": "The agent that held the conversation.", "role": "`user` or `assistant`."},
        transformations={
            "redaction": "Secrets are removed.",
            "normalization": "Only messages are kept, without what programs added to them.",
            "truncation": f"A message over {TEXT_LIMIT:,} characters loses its middle.",
            "evidence-linking": "An agent's message names the files that its turn edited.",
        },
    )

    async def read(self, request: PageRequest) -> AsyncIterator[Page]:
        folders = Folders(request.project)
        items = Items(folders, request.stored)
        survey = Survey(stamps_in(request.cursor), folders, items)
        await survey.take()
        async for page in follow(request, survey.stamps, survey.entries):
            withdrawn, items.withdrawn = items.withdrawn, []
            yield replace(page, withdrawn=withdrawn)


SOURCE = Transcripts()
