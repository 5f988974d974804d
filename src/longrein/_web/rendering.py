"""Templates, in which every value is text unless a view of ours has made it markup."""

import hashlib
import os
from pathlib import PurePath

import jinja2
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from longrein._core.text import printable, spelled_out
from longrein._tasks.views.page.markup import Html


def _shown(value: object) -> object:
    if isinstance(value, Html):
        return Markup(value)
    return printable(value) if type(value) is str else value


def _with_code(text: str) -> Markup:
    """For our own messages, which put commands between backticks."""
    parts = [escape(printable(part)) for part in text.split("`")]
    return Markup().join(
        Markup("<code>%s</code>") % part if at % 2 else part for at, part in enumerate(parts)
    )


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["new_key"] = lambda: os.urandom(8).hex()
_TEMPLATES.filters |= {
    "with_code": _with_code,
    "last_part": lambda path: PurePath(path).name,
    "spelled_out": lambda text: "\n".join(map(spelled_out, text.split("\n"))),
    "thousands": "{:,}".format,
}


def page(name: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(values), status)


def stamp_of(*values: object) -> str:
    """The browser fetches a part anew when this differs from the one that it has."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]
