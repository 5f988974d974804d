"""A job as the JSON that is stored. Every later longrein must run what an earlier one has queued."""

import json
from dataclasses import replace
from typing import Any

from longrein._core.serialization import from_json, to_json
from longrein._tasks.model.job import Job
from longrein._tasks.model.origin import Origin

_VERSION = 2
"""For later readers. An earlier one is kept away by the version of the tables."""


def write_job(job: Job) -> str:
    """Its origin has a column of its own."""
    return json.dumps({"version": _VERSION, **to_json(replace(job, origin=None))})


def read_job(text: str, origin: Origin | None = None) -> Job:
    """A key that this version does not know is ignored."""
    stored = json.loads(text)
    if stored["version"] == 1:
        stored = _from_version_1(stored, has_origin=origin is not None)
    return replace(from_json(Job, stored), origin=origin)


def read_origin(text: str | None) -> Origin | None:
    if text is None:
        return None
    if "channel" in (stored := json.loads(text)):
        return from_json(Origin, stored)
    conversation = "/".join(str(part) for part in (stored["place"]["chat"], stored["place"]["topic"]) if part)
    return Origin(channel="telegram", conversation=conversation, message=str(stored["message"]))


def _from_version_1(stored: dict[str, Any], *, has_origin: bool) -> dict[str, Any]:
    """It had the spec's keys beside the job's, most of them under the same names."""
    images = [{"media_type": image["media_type"], "data": image["base64"]} for image in stored["images"]]
    spec = stored | {
        "agents": [stored["agent"]] if stored["agent"] else [],
        "attachments": {"text": stored["attached_text"], "images": images},
    }
    return stored | {"spec": spec, "granted_by": stored["project_name"] if has_origin else None}
