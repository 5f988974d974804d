"""A job as the JSON that is stored. Every later longrein must run what this one has queued.

So each key is spelled out here, and follows no class. A key that is added later needs a default for reading.
"""

import base64
import json
from pathlib import Path

from longrein._config import ProjectSettings
from longrein._service.cluster.remotes import Remote
from longrein._service.queue.jobs import Job
from longrein._tasks.model.attachments import Attachments
from longrein._tasks.model.limits import Budget
from longrein.agents import Image

_VERSION = 1
"""For later readers. An earlier one is kept away by the version of the tables."""


def write_job(job: Job) -> str:
    project, remote = job.project, job.remote
    document = {
        "version": _VERSION,
        "id": job.id,
        "conversation": job.conversation,
        "session_key": job.session_key,
        "prompt": job.prompt,
        "attached_text": job.attachments.text,
        "images": [
            {"media_type": image.media_type, "base64": base64.b64encode(image.data).decode()}
            for image in job.attachments.images
        ],
        "project_name": project.name,
        "project": str(project.path),
        "remote": remote and {"url": remote.url, "ref": remote.ref, "folder": remote.folder},
        "agent": project.agent,
        "fallbacks": job.fallbacks,
        "model": project.model,
        "access": project.access,
        "allowed_tools": project.allowed_tools,
        "allow_commands": project.allow_commands,
        "verify": project.verify,
        "fix_rounds": project.fix_rounds,
        "allow_test_changes": project.allow_test_changes,
        "coverage": job.coverage,
        "memory": project.memory,
        "worktree": project.worktree,
        "max_cost": job.budget.max_cost,
        "max_tokens": job.budget.max_tokens,
        "timeout": job.timeout,
    }
    return json.dumps(document)


def read_job(text: str) -> Job:
    """A key that this version does not know is ignored."""
    stored = json.loads(text)
    remote, tools = stored["remote"], stored["allowed_tools"]
    images = (
        Image(media_type=image["media_type"], data=base64.b64decode(image["base64"]))
        for image in stored["images"]
    )
    return Job(
        id=stored["id"],
        conversation=stored["conversation"],
        session_key=stored["session_key"],
        prompt=stored["prompt"],
        attachments=Attachments(text=stored["attached_text"], images=tuple(images)),
        project=ProjectSettings(
            name=stored["project_name"],
            path=Path(stored["project"]),
            agent=stored["agent"],
            model=stored["model"],
            access=stored["access"],
            allowed_tools=None if tools is None else tuple(tools),
            allow_commands=tuple(stored["allow_commands"]),
            verify=stored["verify"],
            fix_rounds=stored["fix_rounds"],
            allow_test_changes=stored["allow_test_changes"],
            memory=stored["memory"],
            worktree=stored["worktree"],
        ),
        remote=remote and Remote(url=remote["url"], ref=remote["ref"], folder=remote["folder"]),
        fallbacks=tuple(stored["fallbacks"]),
        coverage=stored["coverage"],
        budget=Budget(max_cost=stored["max_cost"], max_tokens=stored["max_tokens"]),
        timeout=stored["timeout"],
    )


def read_origin(text: str) -> object:
    stored = json.loads(text)
    if "channel" in stored:
        return stored
    conversation = "/".join(str(part) for part in (stored["place"]["chat"], stored["place"]["topic"]) if part)
    return {"channel": "telegram", "conversation": conversation, "message": str(stored["message"])}
