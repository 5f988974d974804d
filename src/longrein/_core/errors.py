"""Errors are raised when work cannot be done. A failing check is a result, not an error."""


class LongreinError(Exception):
    """Something the user can put right. Every face shows it as it is."""

    code = "error"

    def __init__(self, cause: str, remedy: str = "", *, code: str | None = None) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy
        if code:
            self.code = code

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class UsageError(LongreinError):
    """The request or the configuration is wrong. Nothing was changed."""

    code = "usage"
