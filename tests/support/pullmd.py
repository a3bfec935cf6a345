"""A server that keeps PullMD's documented contract, its errors included."""

import json
import re
import secrets
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.site import Reply, Site


def _error(status, message):
    return Reply(json.dumps({"error": message}), status, "application/json")


class PullMDServer(Site):
    def __init__(self, token=None, port=0):
        super().__init__(port=port)
        self.token = token
        self.allowed_hosts = {"127.0.0.1"}
        self.quality = 0.85
        self.source = "readability"
        self.writes_fetch_time = False
        self.outage = []
        """Statuses that a proxy in front answers with, one for each of the next calls."""
        self.kept = {}
        self.routes = {"/": Reply("<html>PullMD</html>"), "/api": self._guarded, "/api/html": self._guarded}

    def _guarded(self, request):
        if self.outage:
            return Reply("<html>Bad gateway</html>", self.outage.pop(0))
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            return _error(401, "Authentication required")
        query = dict(parse_qsl(urlsplit(request.path).query))
        return self._supplied(request.body.decode(), query) if request.method == "POST" else self._fetched(query)

    def _fetched(self, query):
        if not (url := query.get("url")):
            return _error(400, "Missing required parameter: url")
        if urlsplit(url).hostname not in self.allowed_hosts:
            return _error(403, "URL not allowed: private address")
        if url not in self.kept or query.get("nocache") == "true":
            origin = httpx.get(url, headers={"user-agent": "PullMD"}, trust_env=False)
            if not origin.is_success or "pdf" in origin.headers["content-type"]:
                return _error(502, f"Failed to extract page: status {origin.status_code}")
            self.kept[url] = self._markdown(origin.text, url)
        return self._reply(self.kept[url], {"x-share-id": secrets.token_hex(4)})

    def _supplied(self, html, query):
        markdown = self._markdown(html, query.get("url", ""))
        return _error(422, "Extraction found almost no content") if len(markdown) < 200 else self._reply(markdown, {})

    def _markdown(self, html, url):
        title = re.search(r"<title>(.*?)</title>", html)
        header = f"**{urlsplit(url).hostname}** · {datetime.now(UTC):%Y-%m-%d %H:%M}\n{url}\n\n"
        body = "\n\n".join(re.findall(r"<p>(.*?)</p>", html))
        return f"# {title[1] if title else 'Untitled'}\n\n{header if self.writes_fetch_time else ''}{body}"

    def _reply(self, markdown, headers):
        headers |= {"x-source": self.source, "x-quality": self.quality}
        return Reply(markdown, 200, "text/markdown; charset=utf-8", headers)
