"""A chat with streaming, a tool, an upload and stored history.

pip install ".[ai]" fastapi "starlette>=1.11" python-multipart uvicorn    # in a clone of longrein
export AI_DEFAULT_PROVIDER=anthropic ANTHROPIC_API_KEY=... ANTHROPIC_MODEL=...
uvicorn --app-dir examples/chat app:app

It has no login, so whoever reaches it spends your key.
"""

import hashlib
import os
import secrets
from datetime import datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Cookie, Depends, FastAPI, Form, HTTPException, Request, UploadFile
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from longrein import ai

UPLOAD_MEGABYTES = 2
UPLOAD_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
TOO_LARGE = f"A message and its file may have {UPLOAD_MEGABYTES} MB at most."
PAGE = Path(__file__).with_name("index.html")

store = ai.SqliteStore(os.environ.get("CHAT_DATABASE", "chat.db"))
app = FastAPI(openapi_url=None)
# An upload is received before its handler runs, so the size limit has to be here.
app.add_middleware(RequestBodyLimitMiddleware, max_body_size=UPLOAD_MEGABYTES * 2**20)
app.state.manager = ai.Manager(store=store)


def current_time(zone: str) -> str:
    """The date and time now in an IANA time zone, such as Europe/Lisbon."""
    if zone not in available_timezones():
        raise ai.ToolError(f"No time zone is called {zone}.")
    return f"{datetime.now(ZoneInfo(zone)):%A %d %B %Y, %H:%M %Z}"


def get_manager(request: Request) -> ai.Manager:
    manager: ai.Manager = request.app.state.manager
    return manager


class ChatAssistant(ai.Assistant[None]):
    instructions = "You are a friendly assistant. Answer briefly, in plain text without Markdown."
    tools = (current_time,)

    def __init__(self, manager: Annotated[ai.Manager, Depends(get_manager)]) -> None:
        super().__init__(manager=manager)


def get_conversation(chat: Annotated[str, Cookie()] = "") -> str:
    """The cookie's hash, since an id goes to the store and to listeners, and the cookie is a secret."""
    if not chat:
        raise HTTPException(401, "The chat's cookie is missing. Allow cookies, and reload the page.")
    return hashlib.sha256(chat.encode()).hexdigest()


Conversation = Annotated[str, Depends(get_conversation)]


@app.get("/")
def page(chat: Annotated[str, Cookie()] = "") -> HTMLResponse:
    html = PAGE.read_text(encoding="utf-8")
    response = HTMLResponse(html.replace("{{types}}", ",".join(UPLOAD_TYPES)).replace("{{large}}", TOO_LARGE))
    response.set_cookie("chat", chat or secrets.token_urlsafe(32), max_age=30 * 86400, httponly=True)
    return response


@app.get("/messages")
async def history(conversation: Conversation) -> list[dict[str, object]]:
    """Only what the page shows: no reasoning, no tool's arguments or result, and no file's content."""
    return [
        {
            "role": message.role,
            "text": message.text,
            "files": [file.filename for file in message.files],
            "tools": [call.name for call in message.tool_calls],
        }
        for message in await store.load(conversation)
        if message.role != "tool"
    ]


@app.post("/messages")
async def send(
    assistant: Annotated[ChatAssistant, Depends()],
    conversation: Conversation,
    text: Annotated[str, Form()] = "",
    file: UploadFile | None = None,
) -> StreamingResponse:
    prompt: list[str | ai.File] = [text] if text.strip() else []
    if file and file.filename:
        prompt.append(await attachment(file))
    if not prompt:
        raise HTTPException(422, "Write a message, or attach a file.")
    stream = assistant.stream(prompt, conversation=conversation)
    return StreamingResponse(stream.sse(), headers=ai.SSE_HEADERS)


@app.delete("/messages", status_code=204)
async def forget(conversation: Conversation) -> None:
    await store.delete(conversation)


async def attachment(file: UploadFile) -> ai.File:
    if file.content_type is None or file.content_type not in UPLOAD_TYPES:
        raise HTTPException(415, "Attach a PNG, JPEG, GIF or WebP image, or a PDF.")
    try:
        return ai.File(file.content_type, data=await file.read(), filename=file.filename)
    except ai.InvalidRequestError as error:
        raise HTTPException(422, error.cause) from None
