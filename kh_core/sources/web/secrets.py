"""Keeps what came from a `${NAME}` in kh.yaml, and could be a secret, out of the URLs that readers see."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote, urlsplit

from kh_core.base.urls import SECRET_NAME, is_web_url, split_secrets, told_apart
from kh_core.catalog.file import VARIABLE, as_list, expand, sources_of
from kh_core.hub.hub import Hub, SourceRef

_HIDDEN = "-"
_SHORTEST_SECRET = 6
_PLAIN = re.compile(r"[a-z]{1,10}(\.[a-z]{2,5})?|\d{1,5}")
"""What a site's own address may end in, such as /wiki."""
_WORDS = re.compile(r"[a-z]{1,12}([-_.][a-z]{1,12})*")
"""What the folders of a site look like, which its other pages share with a feed's or a sitemap's address."""
_TARGET = re.compile(r"(?:(?<=\]\()|(?<=\]\(<))https?://(?:[^\s()<>]|\([^\s()]*\))+")
_SITE = re.compile(r"[^/]*//[^/?#]*")


class Secrets:
    """The secrets in a dataset's addresses. A site may repeat them in the links that it gives."""

    def __init__(self, hub: Hub, dataset: str) -> None:
        self._marker = hub.marker(dataset)
        self._paths: dict[tuple[str, str], tuple[set[str], str]] = {}
        self._values: dict[str, str] = {}
        for name, source in (hub.datasets[dataset].sources if dataset in hub.datasets else {}).items():
            if source.sensor != "source":
                for written in as_list(sources_of(hub.raw, dataset)[name][source.kind]):
                    self._learn(written)

    def __bool__(self) -> bool:
        return bool(self._paths or self._values)

    def _learn(self, written: str) -> None:
        if "${" not in written or not is_web_url(address := expand(written)):
            return
        if parts := dict(_secret_parts(written)):
            self._paths[_place(address)] = set(parts), written.partition("?")[0]
            for part, is_whole_address in parts.items():
                if len(part) >= _SHORTEST_SECRET and not (is_whole_address and _WORDS.fullmatch(part)):
                    self._values[part] = written

    def hide_in(self, markdown: str) -> str:
        """The text with the secrets hidden in its links' targets."""
        return _TARGET.sub(lambda target: self.hide(target[0]), markdown) if self else markdown

    def hide(self, url: str) -> str:
        """The URL with a stand-in for each secret, which stays the same when the secret is changed."""
        if not self or not (site := _SITE.match(url)) or not is_web_url(url):
            return url
        own, written = self._paths.get(_place(url), (set(), ""))
        found: list[str] = []

        def mask(part: re.Match[str]) -> str:
            if (text := unquote(part[0])) not in own and text not in self._values:
                return part[0]
            found.append(written if text in own else self._values[text])
            return _HIDDEN

        hidden = site[0] + re.sub(r"[^/?&=#]+", mask, url[site.end() :])
        if not found or "kh_id=" in hidden:
            return hidden
        return told_apart(hidden, self._marker.url(found[0])) + "".join(hidden.partition("#")[1:])


def public_link(hub: Hub, ref: SourceRef, tell: Callable[[str], None]) -> str | None:
    """A source's `link`. One that may hold a secret would be of no use without it, so it is not given at all."""
    written = sources_of(hub.raw, ref.dataset)[ref.name].get("link")
    if written is None:
        return None
    link: str = expand(written := str(written))
    if "${" in written and (any(_secret_parts(written)) or _has_secret_parameter(written, link)):
        tell("Hits have no URL, since a variable in `link` holds more than a site's address: write that part out.")
        return None
    return link


def _has_secret_parameter(written: str, link: str) -> bool:
    return split_secrets(link, SECRET_NAME.search)[1] not in written


def _place(url: str) -> tuple[str, str]:
    parts = urlsplit(url.strip())
    return parts.hostname or "", unquote(parts.path)


def _secret_parts(written: str) -> Iterator[tuple[str, bool]]:
    """Each segment or value, past the host, that a variable has a hand in; and whether that also gave the host."""
    address: str = expand(written)
    start = site.end() if (site := _SITE.match(address)) else len(address)
    spans = [
        (len(expand(written[: found.start()])), len(expand(written[: found.end()])))
        for found in VARIABLE.finditer(written)
    ]
    path_end = len(re.split(r"[?#]", address)[0])
    for part in re.compile(r"[^/?&=#]+").finditer(address, start):
        is_name = part.start() > path_end and address[part.end() : part.end() + 1] == "="
        for begins, ends in spans:
            if not is_name and begins < part.end() and part.start() < ends:
                is_whole_address = begins < start
                may_be_plain = is_whole_address and (part.start() == start + 1 or part.start() > path_end)
                if not (may_be_plain and _PLAIN.fullmatch(part[0])):
                    yield unquote(part[0]), is_whole_address
