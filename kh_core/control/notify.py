"""Delivers alerts and digests through Apprise."""

from collections.abc import Sequence
from types import ModuleType
from typing import Literal

from kh_core.web.fetch.quiet import silence


def send(urls: Sequence[str], title: str, body: str, recovered: bool) -> bool:
    """Whether at least one destination took the alert, so that a broken one does not make the others repeat."""
    delivered = [inform(url, title, body, "success" if recovered else "failure") for url in urls]
    return any(delivered)


def inform(url: str, title: str, body: str, kind: Literal["info", "success", "failure"] = "info") -> bool:
    """Sends plain text, which Apprise escapes for a service that takes markup. Says whether it was taken."""
    apprise = _quiet_apprise()
    as_text = {"notify_type": apprise.NotifyType(kind), "body_format": apprise.NotifyFormat.TEXT}
    return bool(apprise.Apprise(url).notify(body, title, **as_text))


def invalid_urls(urls: Sequence[str]) -> list[int]:
    """The positions, from 0, of the URLs that Apprise cannot use. Nothing is sent."""
    return [index for index, url in enumerate(urls) if not _quiet_apprise().Apprise().add(url)]


def _quiet_apprise() -> ModuleType:
    # An alert URL is a secret. Apprise logs it, and urllib3 logs its path.
    silence("apprise", "urllib3")
    import apprise

    return apprise
