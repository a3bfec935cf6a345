"""The ways in which a site makes up URLs without end, and how a crawl keeps out of them."""

import re
from collections import Counter
from collections.abc import Sequence

LONGEST_PLACE = 1000
DEEPEST = 15
MOST_REPEATS = 2
LONGEST_SERIES = 100
MOST_IDLE_DATES = 60

_SESSION_IN_PATH = re.compile(r";(jsessionid|phpsessid|sid)=[^/?;]*|/\((?:[A-Z]\([\w-]+\))+\)(?=/)", re.IGNORECASE)
_SESSION = re.compile(
    r"(\w*sess(ion)?[_-]?(id|key)\w*|cfid|cftoken|oscsid|zenid)=.*"
    # These names may also choose the page, but not with a value that looks random.
    r"|(sid|sess|session)=(?=.*\d)(?=.*[a-z])[\w%-]{8,}|(s|sid|sess|session)=[\da-f]{16,}",
    re.IGNORECASE,
)
_DATED = re.compile(
    r"(?<!\d)[12]\d{3}[/_-]\d\d?([/_-]\d\d?)?(/|\.\w+)?(\?|$)|=[12]\d{3}-\d\d?\b|[?&](year|month|week|day|date)="
    r"|calendar.*\d/?$",
    re.IGNORECASE,
)
_VARYING = re.compile(r"-?\d+|=[^&]*")


def without_session(url: str) -> str:
    path, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not _SESSION.fullmatch(pair))
    return _SESSION_IN_PATH.sub("", path) + (f"?{kept}" if kept else "")


class Traps:
    """For one crawl. A place is a URL below the crawl's folder."""

    def __init__(self) -> None:
        self._series: dict[str, int] = {}
        """How many links in a row led to a place from others that differ from it only in numbers or values."""
        self._idle_dates = 0
        """Links from a page for a date that leads to nothing new but more dates."""

    def among(self, places: Sequence[str], origin: str) -> set[str]:
        """Picks the traps from the new places that one page links to."""
        shape, series = _VARYING.sub("#", origin), self._series.get(origin, 0)
        is_idle = bool(_DATED.search(origin)) and all(map(_DATED.search, places))
        found = set()
        for place in places:
            self._series[place] = series + 1 if _VARYING.sub("#", place) == shape else 0
            self._idle_dates += is_idle
            is_calendar = is_idle and self._idle_dates > MOST_IDLE_DATES
            if is_calendar or self._series[place] > LONGEST_SERIES or _is_endless(place):
                found.add(place)
        return found


def _is_endless(place: str) -> bool:
    path, _, query = place.partition("?")
    segments = [segment for segment in path.split("/") if segment]
    names = [f"{pair.partition('=')[0]}=" for pair in query.split("&")]
    repeats = Counter(part for part in (*segments, *names) if not part.isdigit())
    return len(place) > LONGEST_PLACE or path.count("/") > DEEPEST or max(repeats.values()) > MOST_REPEATS
