"""Why a fetch gave no document."""

from kh_core.base.errors import DocumentError


class FetchError(DocumentError):
    def __init__(
        self, reason: str, transient: bool = False, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(reason, transient)
        self.status = status
        self.retry_after = retry_after

    @property
    def gone(self) -> bool:
        """The site itself says that there is no such page, which being unreachable never does."""
        return self.status in (404, 410)


class NotAsked(FetchError):
    """The request was not sent, because its turn would have come too late. That is no fault of the URL."""


class Disallowed(FetchError):
    """The site's robots.txt does not let us ask."""


class EndlessRedirects(FetchError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"it redirects more than {limit} times, or in a loop")


class Redirected(FetchError):
    """For a caller that decides for itself whether to follow."""

    def __init__(self, target: str, is_permanent: bool) -> None:
        super().__init__("it redirects to another address", transient=True)
        self.target, self.is_permanent = target, is_permanent
