"""The normal form of a URL, which is a remote document's identity."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

Item = TypeVar("Item")

DEFAULT_PORTS = {"http": 80, "https": 443}

# Only names that never choose the content: `ref` and `source`, for two, sometimes do.
_TRACKING = re.compile(
    r"utm_.*|mtm_.*|pk_(campaign|kwd|source|medium)|at_(medium|campaign)|ns_(mchannel|source|campaign|linkname|fee)"
    r"|(fb|g|d|ms|y|tw|tt)clid|[gw]braid|gclsrc|gad_source|srsltid|igshid|mc_[ce]id|mkt_tok|_hs(enc|mi)|_g[al]"
    r"|oly_(anon|enc)_id|vero_id|wt_mc|wt\.mc_id|ref_src",
    re.IGNORECASE,
)
SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|sig|auth|credential|session|jwt|^code$", re.IGNORECASE)
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")


def is_web_url(text: str) -> bool:
    """Whether this is a well-formed http or https URL."""
    try:
        parts = urlsplit(text.strip())
        return parts.scheme in DEFAULT_PORTS and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def resolve(base: str, link: str) -> str | None:
    """The web address that a link on `base` means, if it means one."""
    try:
        url = urljoin(base, link.strip())
    except ValueError:
        return None
    return url if link.strip() and is_web_url(url) else None


def hosts_in_turn(items: Iterable[Item], url_of: Callable[[Item], str]) -> list[Item]:
    """Every host's first item, then every host's second, so that those in hand are not all queueing for one host."""
    seen = Counter[str | None]()

    def place(item: Item) -> int:
        seen[host := urlsplit(url_of(item)).hostname] += 1
        return seen[host]

    return sorted(items, key=place)


def without_login(url: str) -> str:
    """The URL less any `user:password@`."""
    return re.sub(r"^([^/?#]*//)[^/?#]*@", r"\1", url.strip())


def without_secrets(url: str) -> str:
    """The normal form less any parameter that is named like a secret, for showing to people."""
    address, _, query = normalise(url).partition("?")
    kept = "&".join(pair for pair in query.split("&") if not SECRET_NAME.search(pair.partition("=")[0]))
    return f"{address}?{kept}" if kept else address


def normalise(url: str) -> str:
    """One spelling for each address, with no fragment, login or tracking parameter. Other text is only trimmed."""
    if not is_web_url(url):
        return url.strip()
    parts = urlsplit(url.strip())
    host = (parts.hostname or "").rstrip(".") or "."
    if ":" in host:
        host = f"[{host}]"
    elif not host.isascii():
        with suppress(UnicodeError):  # the fetcher reports a name that cannot be spelt
            host = host.encode("idna").decode()
    if parts.port not in (None, DEFAULT_PORTS[parts.scheme]):
        host = f"{host}:{parts.port}"
    pairs = _escaped(parts.query).split("&")
    query = "&".join(pair for pair in pairs if pair and not _TRACKING.fullmatch(pair.partition("=")[0]))
    return urlunsplit((parts.scheme, host, _without_dots(_escaped(parts.path)), query, ""))


def _escaped(text: str) -> str:
    def respell(escape: re.Match[str]) -> str:
        character = chr(int(escape[1] or "25", 16))
        return character if character in _UNRESERVED else f"%{ord(character):02X}"

    return re.sub(r"%([0-9A-Fa-f]{2})?", respell, quote(text, safe="%/:?@!$&'()*+,;=[]", errors="replace"))


def _without_dots(path: str) -> str:
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments and segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)
