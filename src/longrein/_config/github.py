"""The table [github]."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Self

from longrein._config.schema import ConfigReader

_Strings = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class GitHub:
    projects: Annotated[_Strings, "The projects that take tasks from their repository."] = ()
    token: Annotated[str | None, "Default: GH_TOKEN, GITHUB_TOKEN or gh's login."] = field(
        default=None, repr=False
    )
    label: Annotated[str, "The label that starts a task."] = "longrein"
    poll_seconds: Annotated[float, "How often GitHub is asked for news."] = 30
    allow_bots: Annotated[_Strings, "Bots that may start and steer tasks."] = ()
    allow_forks: Annotated[_Strings, "Forks whose pull requests it may work on, as OWNER/NAME."] = ()

    def settled(self, reader: ConfigReader) -> Self:
        if not self.projects:
            reader.fail("github.projects is missing or empty.", "Name some, or run `longrein init --github`.")
        if self.token and not re.fullmatch(r"[\w.-]+", self.token, re.ASCII):
            reader.fail("github.token is not a token.", "Copy it again.")
        if "," in self.label:  # GitHub would take it for two.
            reader.fail("github.label has a comma.", "Choose a label without one.")
        if odd := next((name for name in self.allow_forks if name.count("/") != 1), None):
            reader.fail(f"github.allow_forks holds {odd!r}.", "Write each as OWNER/NAME.")
        return self
