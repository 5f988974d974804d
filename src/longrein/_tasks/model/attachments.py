"""Files that go along with a prompt."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from longrein._core.errors import UsageError
from longrein._core.text import decode, shorten
from longrein.agents import Image

_IMAGE_LIMIT = 20 * 1024 * 1024
_TEXT_LIMIT = 1024 * 1024
_PATCH_SHOWN = 200_000
_IMAGE_SIGNATURES = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


@dataclass(frozen=True, kw_only=True)
class Attachments:
    text: str = ""
    images: tuple[Image, ...] = ()


def read_attachments(files: Iterable[str | os.PathLike[str]]) -> Attachments:
    return attachments_of((str(file), _read(file)) for file in map(Path, files))


def attachments_of(files: Iterable[tuple[str, bytes]]) -> Attachments:
    """Images go to the agent as images; a text file is added to the prompt."""
    texts, images = [], []
    for name, data in files:
        kind = _image_kind(data)
        if len(data) > (_IMAGE_LIMIT if kind else _TEXT_LIMIT):
            remedy = (
                "The limits are 20 MB for an image and 1 MB for text: save it in the project and name it."
            )
            raise UsageError(f"Cannot attach {name}: it is too large.", remedy)
        if kind:
            images.append(Image(media_type=f"image/{kind}", data=data))
        elif "\0" in (text := decode(data)) or data.startswith(b"%PDF-"):
            remedy = "Attach text or a PNG, JPEG, GIF or WebP image, or save it in the project and name it."
            raise UsageError(f"Cannot attach {name}: it is neither text nor an image.", remedy)
        else:
            lines = "\n".join(text.splitlines())
            texts.append(f"\n\n<attachment name={Path(name).name!r}>\n{lines}\n</attachment>")
    return Attachments(text="".join(texts), images=tuple(images))


def patch_attachment(patch: bytes) -> Attachments:
    """For a reviewer, which can read the files for whatever is cut."""
    text = shorten(patch.decode(errors="replace"), _PATCH_SHOWN, start=0.9)
    return Attachments(text=f"\n\n<attachment name='change.patch'>\n{text}\n</attachment>")


def _read(file: Path) -> bytes:
    try:
        with file.expanduser().open("rb") as stream:
            return stream.read(_IMAGE_LIMIT + 1)
    except (OSError, RuntimeError) as error:
        cause = f"Cannot attach {file}: {getattr(error, 'strerror', error)}."
        raise UsageError(cause, "Check the path.") from None


def _image_kind(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "webp"
    return next((kind for signature, kind in _IMAGE_SIGNATURES.items() if data.startswith(signature)), None)
