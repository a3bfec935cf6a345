"""Whether two records are versions of one text, or only share a template."""

import re
from collections import Counter, defaultdict

from kh_core.base.words import overlap, words_of
from kh_core.duplicates.marks import read_label
from kh_core.duplicates.report import have_same_sentences
from kh_core.duplicates.version import Version

# A line on which a document says which revision it is.
_REVISED = re.compile(r"^\W*(?:effective|(?:last )?revised|revision|version)\b[^\n\d]{0,20}\d[^\n]{0,20}", re.I | re.M)
FEWEST_WORDS = 12
# Changing one word in five leaves four fifths of the words and, at worst, three fifths of the pairs of words.
LEAST_WORD_OVERLAP = 0.7
_LEAST_PHRASE_OVERLAP = 0.55


def are_versions(one: Version, other: Version) -> bool:
    if (
        min(len(one.words), len(other.words)) < FEWEST_WORDS
        or overlap(one.counts, other.counts) < LEAST_WORD_OVERLAP
        or overlap(one.phrases, other.phrases) < _LEAST_PHRASE_OVERLAP
    ):
        return False
    return _numbered_as_versions(one, other) or not (_differ_in_subject(one, other) or _swap_names(one, other))


def _say_the_same(one: Version, other: Version) -> bool:
    """Whether only their formatting differs, or within one folder the order of their sentences too."""
    labels = [(read_label(each.keywords).subject, each.title_label.subject) for each in (one, other)]
    if any(ours and theirs and ours != theirs for ours, theirs in zip(*labels, strict=True)):
        return False
    return one.terms == other.terms or (
        one.folders == other.folders and have_same_sentences(one.markdown, other.markdown)
    )


def is_evident(one: Version, other: Version) -> bool:
    """Whether two alike records are versions beyond doubt."""
    return _say_the_same(one, other) or are_marked_as_versions(one, other)


def are_marked_as_versions(one: Version, other: Version) -> bool:
    """Whether their names or texts call them versions. A date is no evidence, since each invoice has its own."""
    # A folder may be all that says which country or customer a text is for.
    if one.folders != other.folders or _swap_names(one, other):
        return False
    labels = (one.name_label, other.name_label), (one.title_label, other.title_label)
    if one.title_label.subject != other.title_label.subject:
        return False
    if (ours := _REVISED.search(one.markdown)) and (theirs := _REVISED.search(other.markdown)) and ours[0] != theirs[0]:
        return (
            one.title_label.date == other.title_label.date
            and one.name_label.subject == other.name_label.subject
            and not _named_as_a_series(one.name_label.date, other.name_label.date, ours[0] + theirs[0])
        )
    return all(
        a.date == b.date and (a.subject == b.subject or not (a.subject and b.subject)) for a, b in labels
    ) and any(a.status != b.status or (a.number != b.number and (a.says_version or b.says_version)) for a, b in labels)


def _named_as_a_series(one: tuple[int, ...], other: tuple[int, ...], revisions: str) -> bool:
    """Whether two names differ by a month, or by a number that is not the year of a revision."""
    return bool(one and other) and one != other and any(len(d) > 1 or str(d[0]) not in revisions for d in (one, other))


def _numbered_as_versions(one: Version, other: Version) -> bool:
    """Whether two records have the same name and title, under different version marks."""
    ours, theirs = one.name_label, other.name_label
    alike = ours.subject == theirs.subject and one.title_label.subject == other.title_label.subject
    return alike and bool(ours.subject) and ours.marks != theirs.marks


def _differ_in_subject(one: Version, other: Version) -> bool:
    """Whether two records are about different things. A new title shows that only if the text follows it."""
    titles = one.title_label.subject, other.title_label.subject
    if all(any(word.isdigit() for word in own - rest) for own, rest in (titles, titles[::-1])):
        return True  # invoice 1041 and invoice 1042
    ours, theirs = _own_subject(one, other), _own_subject(other, one)
    if any(not elsewhere for _, elsewhere in ours) and any(not elsewhere for _, elsewhere in theirs):
        return True
    return any(here - elsewhere >= 2 and here >= 1.5 * elsewhere for here, elsewhere in ours + theirs)


def _own_subject(version: Version, other: Version) -> list[tuple[int, int]]:
    """For each word that only this one's title or name has, and its text uses: how often each text uses it."""
    words = version.title_label.subject - other.title_label.subject
    words |= version.name_label.subject - other.name_label.subject - other.title_label.subject
    uses = ((_uses(version, word), _uses(other, word)) for word in words)
    return [(here, elsewhere) for here, elsewhere in uses if here]


def _uses(version: Version, word: str) -> int:
    """How often the text uses a word, apart from the title that it opens with."""
    title = words_of((version.title or "").casefold())
    return version.counts[word] - (title.count(word) if version.words[: len(title)] == title else 0)


def _swap_names(one: Version, other: Version) -> bool:
    """Whether one names Acme wherever the other names Globex, as in a form that was filled in twice."""
    if not (ours := _own_names(one, other)):
        return False
    theirs = _own_names(other, one)
    swaps = Counter(
        (name, rival) for place in ours.keys() & theirs.keys() for name in ours[place] for rival in theirs[place]
    )
    return any(places >= 2 for places in swaps.values())


def _own_names(version: Version, other: Version) -> dict[tuple[str, ...], list[str]]:
    """The capitalised words that the other never uses, by the two words before them."""
    written = words_of(version.markdown)
    distinct = set(written)
    capitalised = {word for word in distinct if word[0].isupper()}
    common = distinct - capitalised
    own = {word for word in capitalised if (name := word.casefold()) not in other.counts and name not in common}
    places: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for index in [index for index, word in enumerate(written) if word in own]:
        names = places[tuple(map(str.casefold, written[max(index - 2, 0) : index]))]
        # A column of names would otherwise pair each with each.
        if (name := written[index].casefold()) not in names and len(names) < 3:
            names.append(name)
    return places
