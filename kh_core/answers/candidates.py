"""Works out a record's pairs from its present text, and which of the stored pairs each one carries on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kh_core.answers.authored import authored_pairs
from kh_core.answers.questions import LONGEST_QUESTION, QuestionAndAnswer, digest_of, key_of
from kh_core.db.knowledge.answers import RecordText, StoredPair


@dataclass
class Candidate:
    pair: QuestionAndAnswer
    origin: str
    key: bytes
    digest: bytes
    """Of what a promotion vouches for: an author's answer, or the paragraphs that a model quoted from."""
    unconfirmed: bool = False
    id: int | None = None
    """The stored pair whose number and state it keeps."""


def candidates(record: RecordText, stored: Sequence[StoredPair]) -> list[Candidate]:
    distinct = {(each.key, each.digest): each for each in reversed(list(_found(record, stored)))}
    left = defaultdict[bytes, list[StoredPair]](list)
    for pair in stored:
        key = key_of(pair.question)  # an earlier release may have stored another
        if (same := distinct.get((key, pair.digest))) is None:
            left[key].append(pair)
        elif same.id is None or pair.question_key == key:
            same.id = pair.id
    found = list(reversed(distinct.values()))
    for candidate in reversed(found):
        if candidate.id is None and left[candidate.key]:  # the same question, with another answer
            candidate.id = left[candidate.key].pop().id
    return found


def _found(record: RecordText, stored: Sequence[StoredPair]) -> Iterator[Candidate]:
    asked: set[bytes] = set()
    for pair in authored_pairs(record.markdown, record.title):
        asked.add(key := key_of(pair.question))
        yield Candidate(pair, "authored", key, digest_of(pair.answer))

    # A model words its questions anew after an edit, so a decided one is kept for as long as its answer is there.
    # It was worded from the earlier text, which a new reader may not see, so it is served only once it is confirmed.
    extracted = [(question, answer, False) for question, answer in record.extracted.items()]
    decided = [
        (each.question, each.answer, each.unconfirmed or each.conversion_id != record.conversion_id)
        for each in stored
        if each.origin == "model" and each.state != "candidate"
    ]
    for question, answer, unconfirmed in extracted + decided:
        key = key_of(question)
        if key not in asked and len(question) <= LONGEST_QUESTION and (span := _passage_of(answer, record.markdown)):
            asked.add(key)
            digest = digest_of(f"{answer} {record.markdown[span[0] : span[1]]}")
            yield Candidate(QuestionAndAnswer(question, answer, None, *span), "model", key, digest, unconfirmed)


def _passage_of(quotation: str, markdown: str) -> tuple[int, int] | None:
    """The span of the paragraphs that hold a quotation, whatever its case, spacing and emphasis."""
    words = re.findall(r"[^\W_]+", quotation)
    if not words or not (found := re.search(r"[\W_]+".join(words), markdown, re.IGNORECASE)):
        return None
    before, after = markdown.rfind("\n\n", 0, found.start()), markdown.find("\n\n", found.end())
    return before + 2 if before >= 0 else 0, after if after >= 0 else len(markdown.rstrip())
