"""Form templates: listing them, suggesting answers for their fields, and filling them in."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

from kh_core.answers.filling import entries
from kh_core.answers.filling.entries import Entered, LeftBlank
from kh_core.answers.questions import differ
from kh_core.base.errors import DocumentError, HubError, UsageError
from kh_core.convert.formats.forms import wording
from kh_core.convert.formats.forms.fields import Field
from kh_core.convert.signatures import true_kind
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import forms as sql
from kh_core.db.knowledge.answers import AnswerHit
from kh_core.db.knowledge.forms import FormField, Template
from kh_core.db.private_files import replacing_privately
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations.lookup import find_records
from kh_core.search.library import Hit, Library, Question
from kh_core.search.options import QuestionOptions
from kh_core.search.query import MAX_QUERY_CHARACTERS
from kh_core.sources.kinds import open_reader
from kh_core.sources.reader import Entry

if TYPE_CHECKING:
    from kh_core.answers.filling.word import Document
    from kh_core.answers.filling.workbook import Workbook

_RIVALS = 20
"""How many answers to one question are compared before it is filled in."""
_OUR_COPY = b"Filled in by Knowledge Hub"
"""The zip's comment, which Word and Excel drop when they save, so it marks a copy that no one has worked on."""
_FOLLOWS_ON = re.compile(
    r"^if (?:yes|no|so|not)\b|\babove\W*$"
    r"|^(?:(?:please|give|provide|more|further|additional) )*(?:details|comments)\W*$",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:is|are|do|does|was|were) (?:it(?! possible| take)|they)\b|\b(?:it|them|this|these)\W*$"
)
_ASKS_FOR_A_PARTICULAR = re.compile(r"(?:who|when|where|why|how)\b", re.IGNORECASE)


class Suggested(NamedTuple):
    field: FormField
    answers: list[AnswerHit]
    """The pairs that ask the same thing, best first."""
    related: list[AnswerHit]
    passages: list[Hit]

    def is_too_long(self, hit: AnswerHit) -> bool:
        try:
            entries.check_length(_text_of(hit), self.field["word_limit"], self.field["character_limit"])
        except LeftBlank:
            return True
        return False


@dataclass(frozen=True)
class FilledField:
    suggested: Suggested
    source: AnswerHit | None = None
    """The pair whose answer was written."""
    entered: Entered | None = None
    reason: str | None = None
    """Why it was left blank."""


def templates(hub: Hub, dataset: str | None, workspace: str | None = None) -> list[Template]:
    return sql.templates.all(hub.knowledge, dataset=hub.dataset_to_read(dataset), workspace=workspace, record=None)


def suggest(hub: Hub, doc: str | int, dataset: str | None, k: int, min_similarity: float | None) -> Iterator[Suggested]:
    """Gives each field's promoted answers, and what is near to it."""
    return _suggestions(hub, *_template(hub, doc, dataset), k=k, min_similarity=min_similarity)


def fill(hub: Hub, doc: str | int, target: Path, dataset: str | None = None, force: bool = False) -> list[FilledField]:
    """Writes a copy of a Word or Excel template, with the answers that are beyond doubt, and gives every field."""
    dataset, template = _template(hub, doc, dataset)
    data = _original(hub, dataset, template)
    form = _opened(data, hub.datasets[dataset].conversion.max_unpacked_mb)
    _check_target(target, template, data, force)
    places = {field.place: field for field in form.fields}
    alike = {frozenset(link) for link in answers_sql.alike.all(hub.knowledge, dataset=dataset)}
    filled = [
        _with_rivals(_filled(form, places.get(suggested.field["place"]), suggested), alike)
        for suggested in _suggestions(hub, dataset, template, k=_RIVALS, passages=0)
    ]
    try:
        with replacing_privately(target) as file:
            file.write(form.saved(_OUR_COPY))
    except OSError as error:
        raise UsageError(f"{target} cannot be written: {error.strerror}.") from None
    return filled


def _template(hub: Hub, doc: str | int, dataset: str | None) -> tuple[str, Template]:
    dataset, (record,) = find_records(hub, [doc], dataset)
    template = sql.templates.first(hub.knowledge, dataset=dataset, workspace=None, record=record)
    if template is None:
        raise UsageError(f"{doc} is no form template that can be used: `kh explain record:{record}` says what it is.")
    return dataset, template


def _suggestions(hub: Hub, dataset: str, template: Template, **options: Unpack[QuestionOptions]) -> Iterator[Suggested]:
    """It asks as a reader who is limited to the template's workspace."""
    with Library(hub.home) as library:
        for field in template.fields:
            question = Question(field["question"][:MAX_QUERY_CHARACTERS], **options)
            found = library.answers(question, dataset, allowed=[template.workspace])
            if found.is_degraded and found.notice:  # keywords alone would say that some fields have no answer
                raise HubError(f"No suggestions were made. {found.notice.partition('. ')[2]}")
            answers = [hit for hit in found.answers if _holds_in_form(field, hit)]
            doubtful = [hit._replace(asks_the_same=False) for hit in found.answers if hit not in answers]
            yield Suggested(field, answers, [*doubtful, *found.related][: options["k"]], found.passages)


def _holds_in_form(field: FormField, hit: AnswerHit) -> bool:
    """Equal words are not enough for "If yes, which?" or "Is it encrypted?", nor "Backups" for "Who takes backups?"."""
    question = field["question"]
    if _FOLLOWS_ON.search(question):
        return False
    if _POINTS_BACK.search(question.lower()) and (field["section"] or "").casefold() != (hit.section or "").casefold():
        return False
    return (
        wording.asks(question)
        or bool(_ASKS_FOR_A_PARTICULAR.match(question))
        or not (_ASKS_FOR_A_PARTICULAR.match(hit.question))
    )


def _original(hub: Hub, dataset: str, template: Template) -> bytes:
    """The hub keeps only a template's fields, so its file is read from its source again."""
    original = sql.original.one(hub.knowledge, dataset=dataset, source=template.source, key=template.key)
    try:
        with open_reader(hub, SourceRef(dataset, template.source)) as reader:
            _, data = reader.read(Entry(template.key, location=original.location))
    except DocumentError as error:
        raise HubError(f"The template could not be read from its source: {error.reason}.") from None
    if hashlib.sha256(data).digest() != original.input_hash:
        raise UsageError("The template has changed since its fields were read: run `kh ingest`, and fill it in again.")
    return data


def _opened(data: bytes, max_unpacked_mb: int) -> "Document | Workbook":
    from kh_core.answers.filling.word import Document
    from kh_core.answers.filling.workbook import Workbook

    kind = true_kind("zip", data, max_unpacked_mb) if data.startswith(b"PK") else None
    if kind not in ("docx", "xlsx"):
        raise UsageError("Only a .docx or .xlsx form can be filled in: `kh forms suggest` gives this one's answers.")
    return Document(data) if kind == "docx" else Workbook(data)


def _check_target(target: Path, template: Template, data: bytes, force: bool) -> None:
    if target.suffix.lower() != (suffix := Path(template.key).suffix.lower()):
        raise UsageError(f"The copy is in the template's format, so its name must end in {suffix}.")
    if not target.is_file() or not target.stat().st_size:
        return
    if target.stat().st_size == len(data) and target.read_bytes() == data:
        raise UsageError(f"{target} is the blank form, which is never changed: name another file for the copy.")
    if not force and not _is_our_copy(target):
        raise UsageError(f"{target} exists, and someone may have worked on it: name another file, or add --force.")


def _is_our_copy(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as package:
            return package.comment == _OUR_COPY
    except (OSError, zipfile.BadZipFile):
        return False


def _filled(form: "Document | Workbook", field: Field | None, suggested: Suggested) -> FilledField:
    if not (answers := suggested.answers):
        return FilledField(suggested, reason="no promoted answer asks the same thing")
    if differ(hit.answer for hit in answers):
        numbers = ", ".join(str(hit.pair) for hit in answers)
        return FilledField(suggested, reason=f"the promoted answers disagree: dismiss all but one of pairs {numbers}")
    if field is None:  # a transform has added it
        return FilledField(suggested, reason=entries.NO_PLACE)
    try:
        return FilledField(suggested, answers[0], form.enter(field, _text_of(answers[0])))
    except LeftBlank as blank:
        return FilledField(suggested, reason=str(blank))


def _with_rivals(filled: FilledField, alike: set[frozenset[int]]) -> FilledField:
    """Remarks on the pairs that `kh answers --disagreeing` sets against the answer. They may ask something else."""
    if not (filled.source and filled.entered):
        return filled
    rivals = [
        f"pair {hit.pair}"
        for hit in filled.suggested.related
        if any({hit.pair, own.pair} in alike for own in filled.suggested.answers)
        and differ([hit.answer, filled.source.answer])
    ]
    if not rivals:
        return filled
    warning = f"check it against {', '.join(rivals)}, where nearly the same question has another answer"
    remark = "; ".join(filter(None, [filled.entered.remark, warning]))
    return replace(filled, entered=filled.entered._replace(remark=remark))


def _text_of(hit: AnswerHit) -> str:
    """What a curator typed goes in as it is."""
    return entries.writable(hit.answer if hit.origin == "written" else entries.plain_text(hit.answer))
