"""Delivers alerts and digests through Apprise."""

from collections.abc import Sequence
from copy import copy
from types import ModuleType
from typing import Any, Literal

from kh_core.web.fetch.quiet import silence

Kind = Literal["info", "success", "failure"]
Recipient = Any
"""One of Apprise's services."""


def send(urls: Sequence[str], title: str, body: str, recovered: bool) -> bool:
    """Whether at least one recipient took the alert, so that a broken one does not make the others repeat."""
    kind: Kind = "success" if recovered else "failure"
    delivered = [inform(recipient, title, body, kind) for url in urls for recipient in recipients(url)]
    return any(delivered)


def recipients(url: str) -> list[Recipient]:
    """Those that can refuse a message on their own: each service that a URL names, and each address of a mail's.

    A URL that Apprise does not know is one recipient, which takes nothing.
    """
    found = []
    for service in _quiet_apprise().Apprise(url):
        if service.protocol == "mailto" and len(service.targets) > 1:
            for address in service.targets:
                found.append(one := copy(service))
                one.targets = [address]
        else:
            found.append(service)
    return found or [None]


def inform(recipient: Recipient, title: str, body: str, kind: Kind = "info") -> bool:
    """Sends plain text, which Apprise escapes for a service that takes markup. Says whether it was taken."""
    apprise = _quiet_apprise()
    as_text = {"notify_type": apprise.NotifyType(kind), "body_format": apprise.NotifyFormat.TEXT}
    return bool(apprise.Apprise(recipient).notify(body, title, **as_text))


def invalid_urls(urls: Sequence[str]) -> list[int]:
    """The positions, from 0, of the URLs that Apprise cannot use. Nothing is sent."""
    return [index for index, url in enumerate(urls) if not _quiet_apprise().Apprise().add(url)]


def _quiet_apprise() -> ModuleType:
    # An alert URL is a secret. Apprise logs it, and urllib3 logs its path.
    silence("apprise", "urllib3")
    import apprise

    return apprise
