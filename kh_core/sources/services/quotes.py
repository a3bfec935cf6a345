"""Takes from a reply what it repeats of an earlier message, whatever marks or language it quotes with."""

import email
import re
from collections.abc import Iterator
from email.errors import MessageError
from email.message import Message
from html import unescape
from itertools import accumulate

MARK = "[Quoted from the earlier message]"
_SHORTEST = 200
"""In characters. A shorter quotation stays, since it shows what is being answered."""
_LARGEST = 1_000_000
_LAYOUT = re.compile(r"[\s>]+")
_TAG = re.compile(r"(<[^<>]*>)")


def without_quotes(reply: bytes, earlier: bytes) -> bytes:
    """Gives the reply as it is if it quotes nothing at length, or cannot be written out again."""
    try:
        known = "\0".join("".join(_bare(*text)) for text in _texts(email.message_from_bytes(earlier)))
        message, is_changed = email.message_from_bytes(reply), False
        texts = [(part, pieces, _bare(part, pieces)) for part, pieces in _texts(message)]
        starts = _starts({opening for *_, bare in texts for opening in _openings(bare)}, known)
        for part, pieces, bare in texts:
            if runs := list(_repeats(bare, known, starts)):
                for first, *rest in runs:
                    pieces[first] = f"{MARK}\n"
                    for place in rest:
                        pieces[place] = ""
                del part["Content-Transfer-Encoding"]
                part.set_payload("".join(pieces), "utf-8")
                is_changed = True
        return message.as_bytes() if is_changed else reply
    except (ValueError, LookupError, MessageError, RecursionError):
        return reply


def _texts(part: Message) -> Iterator[tuple[Message, list[str]]]:
    """Each text of the body, in lines, or in tags and what lies between them. Attachments are left alone."""
    if part.get_content_maintype() == "multipart":
        for child in part.get_payload():
            if isinstance(child, Message):
                yield from _texts(child)
    elif part.get_content_type() in ("text/plain", "text/html") and not part.get_filename():
        data = part.get_payload(decode=True)
        if isinstance(data, bytes) and len(data) <= _LARGEST:
            text = data.decode(part.get_content_charset() or "utf-8")
            yield part, _TAG.split(text) if part.get_content_subtype() == "html" else text.splitlines(keepends=True)


def _bare(part: Message, pieces: list[str]) -> list[str]:
    """The pieces without tags, spaces and quotation marks, which change as a text is quoted."""
    if part.get_content_subtype() == "html":
        pieces = ["" if place % 2 else unescape(piece) for place, piece in enumerate(pieces)]
    return [_LAYOUT.sub("", piece) for piece in pieces]


def _openings(pieces: list[str]) -> Iterator[int]:
    """For each piece, a hash of the shortest quotation that could start with it."""
    text = "".join(pieces)
    return (hash(text[start : start + _SHORTEST]) for start in accumulate(map(len, pieces[:-1]), initial=0))


def _starts(openings: set[int], known: str) -> dict[int, int]:
    """Where each opening first stands in the known text. One pass serves all, where a search for each takes minutes."""
    places = range(len(known) - _SHORTEST, -1, -1)
    return {opening: at for at in places if (opening := hash(known[at : at + _SHORTEST])) in openings}


def _repeats(pieces: list[str], known: str, starts: dict[int, int]) -> Iterator[list[int]]:
    """The places of each long run of pieces that also follow one another in the known text."""
    run, start, end = list[int](), 0, 0
    for place, (piece, opening) in enumerate(zip(pieces, _openings(pieces), strict=False)):
        if not piece:
            continue
        if not (run and known.startswith(piece, end)):
            if run and end - start >= _SHORTEST:
                yield run
            run, start = [], starts.get(opening, len(known))
            if not known.startswith(piece, end := start):
                continue
        run.append(place)
        end += len(piece)
    if run and end - start >= _SHORTEST:
        yield run
