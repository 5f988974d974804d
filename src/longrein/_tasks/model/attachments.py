"""Files that go along with a prompt."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from longrein._core.errors import UsageError
from longrein._core.logs import errors_and_end
from longrein._core.text import decode, shorten
from longrein._process import Excerpt
from longrein.agents import Image

_IMAGE_LIMIT = 20 * 1024 * 1024
_TEXT_LIMIT = 1024 * 1024
_LOG_LIMIT = 200 * 1024
_MOST_READ = 64 * 1024 * 1024
_PIPED = "stdin"
_PATCH_SHOWN = 200_000
_IMAGE_SIGNATURES = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


@dataclass(frozen=True, kw_only=True)
class Attachments:
    text: str = ""
    images: tuple[Image, ...] = ()
    cut: tuple[str, ...] = ()
    """The names of the texts that are there only in part."""


def read_attachments(
    files: Iterable[str | os.PathLike[str]], *, piped: BinaryIO | None = None
) -> Attachments:
    return attachments_of(
        (_PIPED, _whole(piped)) if piped and f == "-" else (str(f), _read(Path(f))) for f in files
    )


def attachments_of(files: Iterable[tuple[str, bytes]]) -> Attachments:
    """Images go to the agent as images; a text file is added to the prompt."""
    texts, images, cut = [], [], []
    for name, data in files:
        if (kind := _image_kind(data)) and len(data) > _IMAGE_LIMIT:
            remedy = "The limit for an image is 20 MB: save it in the project and name it."
            raise UsageError(f"Cannot attach {name}: it is too large.", remedy)
        is_a_log, text = name == _PIPED or name.endswith(".log"), "" if kind else decode(data)
        if is_a_log and text.count("\0") * 20 < len(text):  # A test may print some.
            text = text.replace("\0", "")
        if kind:
            images.append(Image(media_type=f"image/{kind}", data=data))
        elif "\0" in text or data.startswith(b"%PDF-"):
            remedy = "Attach text or a PNG, JPEG, GIF or WebP image, or save it in the project and name it."
            raise UsageError(f"Cannot attach {name}: it is neither text nor an image.", remedy)
        elif name == _PIPED and not text.strip():
            raise UsageError("Nothing came on stdin to attach.", "If the command prints to stderr, add 2>&1.")
        else:
            if len(data) > (_LOG_LIMIT if is_a_log else _TEXT_LIMIT):
                text = errors_and_end(text)
                cut.append(Path(name).name)
            lines = "\n".join(text.splitlines())
            texts.append(f"\n\n<attachment name={Path(name).name!r}>\n{lines}\n</attachment>")
    return Attachments(text="".join(texts), images=tuple(images), cut=tuple(cut))


def patch_attachment(patch: bytes) -> Attachments:
    """For a reviewer, which can read the files for whatever is cut."""
    text = shorten(patch.decode(errors="replace"), _PATCH_SHOWN, start=0.9)
    return Attachments(text=f"\n\n<attachment name='change.patch'>\n{text}\n</attachment>")


def _read(file: Path) -> bytes:
    try:
        with file.expanduser().open("rb") as stream:
            return _whole(stream)
    except (OSError, RuntimeError) as error:
        cause = f"Cannot attach {file}: {getattr(error, 'strerror', error)}."
        raise UsageError(cause, "Check the path.") from None


def _whole(stream: BinaryIO) -> bytes:
    """Beyond 64 MB, its start and its end. What is no text may have no end, so it is not read to there."""
    first, kept = stream.read(_IMAGE_LIMIT + 1), Excerpt(_MOST_READ)
    if b"\0\0\0\0" in first[:4096] or _image_kind(first):
        return first
    for chunk in chain([first], iter(lambda: stream.read(1 << 20), b"")):
        kept.feed(chunk)
    return bytes(kept)


def _image_kind(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "webp"
    return next((kind for signature, kind in _IMAGE_SIGNATURES.items() if data.startswith(signature)), None)
