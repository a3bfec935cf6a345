"""What a site's robots.txt lets us read (RFC 9309)."""

import re

from protego import Protego

AGENT = "KnowledgeHub"
MAX_BYTES = 512 * 1024
MAX_CRAWL_DELAY = 60.0

# Site owners copy our name from their logs, where it has a version after it.
_VERSIONED = re.compile(rf"(user-?agent\s*:\s*{AGENT})/[^\r\n]*", re.IGNORECASE)


class Robots:
    def __init__(self, body: bytes = b"") -> None:
        text = body[:MAX_BYTES].decode("utf-8-sig", errors="replace")
        self._rules = Protego.parse(_VERSIONED.sub(r"\1", text))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, AGENT)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)

    @property
    def crawl_delay(self) -> float:
        return min(self._rules.crawl_delay(AGENT) or 0, MAX_CRAWL_DELAY)
