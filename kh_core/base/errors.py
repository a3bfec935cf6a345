"""Expected errors. Each message is one sentence with its remedy."""

NOT_TEXT = "The request holds a character that is not text: take it out."


class HubError(Exception):
    """A failure that the user can act on.

    The message may reach Dagster's logs and alerts, so it never names a document. What does goes in `detail`,
    which only a terminal or the knowledge server sees.
    """

    exit_status = 1

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        self.detail = detail


class UsageError(HubError):
    """Wrong usage or configuration."""

    exit_status = 2


class Outdated(UsageError):
    """What a decision rests on has changed since the caller saw it."""


class DocumentError(Exception):
    """One document failed and the others go on. The reason is stored on the knowledge server and never logged."""

    def __init__(self, reason: str, transient: bool = False) -> None:
        super().__init__(reason, transient)
        self.reason = reason
        self.transient = transient

    def __str__(self) -> str:
        return self.reason


class NothingToRead(DocumentError):
    """The input was read well and holds no words, as a blank file or a photo does. That is no failure."""


class Skipped(NothingToRead):
    """The document is left out on purpose, and stops being served at once."""


class TooLarge(DocumentError):
    """The document is over a limit of size."""
