"""What callers send and get back. OpenAPI and the MCP tools' schemas are both made from these."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator, create_model

from kh_core.base.errors import UsageError
from kh_core.search.options import (
    Conditions,
    Day,
    ListOptions,
    Names,
    Numbers,
    QueryOptions,
    QuestionOptions,
    Surroundings,
    declared,
)
from kh_core.search.query import MAX_QUERY_CHARACTERS, Query, Question

MAX_LISTED = 1000
NO_DOCUMENT = "There is no such document: pass the `id` of a search hit."
NO_VERSION = "There is no such document or version: list the document's versions."
Text = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARACTERS)]
Dataset = Annotated[str | None, Field(description="Needed only to read another than `default`, or than the only one.")]


def _context(given: object, check: Callable[[object], object]) -> object:
    """Gives one problem, where pydantic would give one for each of the two forms."""
    try:
        return check(given)
    except ValidationError:
        raise ValueError('give from 0 to 10 passages, or "section"') from None


_CHECKED_AS: dict[object, Any] = {
    Names: list[str] | None,
    Numbers: list[int] | None,
    Surroundings: Annotated[Annotated[int, Field(ge=0, le=10)] | Literal["section"], WrapValidator(_context)],
    Day: date | None,
    Conditions: Annotated[
        dict[str, Any] | None,
        BeforeValidator(lambda given: orjson.loads(given) if isinstance(given, str) else given),  # as a URL gives it
    ],
}


def sentences(problems: Iterable[tuple[Sequence[object], str]]) -> str:
    """One sentence for each wrong field, given its place and its problem. None quotes the input."""
    said = [f"{'.'.join(map(str, place)) or 'body'}: {problem}." for place, problem in problems]
    return " ".join(said[:5]).encode(errors="replace").decode()


@contextmanager
def checking() -> Iterator[None]:
    """Turns the faults of a message into a UsageError."""
    try:
        yield
    except ValidationError as error:
        raise UsageError(sentences((each["loc"], each["msg"]) for each in error.errors())) from None


class Asked(BaseModel):
    """What every read takes."""

    # A misspelt filter must not widen a search in silence.
    model_config = ConfigDict(extra="forbid")

    dataset: Dataset = None

    def options(self, kind: type) -> dict[str, Any]:
        return {name: getattr(self, name) for name, _, _ in declared(kind)}


def _asking(options: type) -> type[Asked]:
    fields: dict[str, Any] = {
        name: (_CHECKED_AS.get(kind, kind), Field(it.default, description=it.description, ge=it.least, le=it.most))
        for name, kind, it in declared(options)
    }
    return create_model(options.__name__, __base__=Asked, **fields)


if TYPE_CHECKING:  # a type checker cannot follow a class that is made at run time
    _ListOptions = Asked
    _QueryOptions = Asked
    _QuestionOptions = Asked
else:
    _ListOptions, _QueryOptions, _QuestionOptions = map(_asking, (ListOptions, QueryOptions, QuestionOptions))


class Search(_QueryOptions):
    query: Text = Field(description='A question or keywords. A "quoted phrase" ranks exact matches first.')

    def as_query(self) -> Query:
        return Query(self.query, **self.options(QueryOptions))


class AnswerSearch(_QuestionOptions):
    query: Text = Field(description="The question to answer.")

    def as_question(self) -> Question:
        return Question(self.query, **self.options(QuestionOptions))


class Mark(Asked):
    citation: str = Field(max_length=100, description="The `citation` of a hit.")
    useful: bool = Field(description="True if the hit answered the query, and false if it was wrong.")
    query: Text | None = Field(None, description="By default, that of your last search which gave this hit.")


class Listing(_ListOptions):
    after: int = Field(0, ge=0, lt=2**63, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=MAX_LISTED, description="How many documents.")


class EntityListing(Asked):
    prefix: str | None = Field(None, max_length=200, description="Only entities whose name starts so.")
    limit: int = Field(100, ge=1, le=MAX_LISTED, description="How many entities.")


class Part(BaseModel):
    """Which part of a document to read."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    dataset: Dataset = None
    section: str | None = Field(default=None, description="Only this section, by the `section` of a hit or by title.")
    pages: str | None = Field(default=None, description='Only these pages, as in "3" or "3-5", or the sheet so named.')
    version: int | None = Field(default=None, description="The whole of this version, in place of the present one.")
    at: str | None = Field(
        default=None, description="The version served at this time, or at the end of this day (UTC)."
    )


class Comparison(Asked):
    old: int = Field(description="The `version` to compare from.")
    new: int = Field(description="The `version` to compare to.")


class Catchup(Asked):
    since: str | None = Field(None, description="The last answer's `cursor`. Without it, every record is listed.")
    limit: int = Field(10_000, ge=1, le=100_000, description="How many records.")


class _FromRow(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Classification(BaseModel):
    content_type: str | None
    primary_domain: str | None
    primary_subtopic: str | None


class Mention(BaseModel):
    key: str = Field(description="Equal for the spellings of one name.")
    name: str = Field(description="As this record spells it most.")
    type: str
    mentions: int


Classified = Annotated[Classification | None, Field(description="The record's labels, if enrichment gave it any.")]
Mentions = Annotated[list[Mention], Field(description="The 20 entities that the record names most.")]
Page = Annotated[int | str | None, Field(description="A page's number, a sheet's name, or an enclosed file's path.")]
Undated = Annotated[bool, Field(description="It has no date of its own, so `date` is the time of its last change.")]


class Hit(_FromRow):
    citation: str = Field(description="Resolves to this passage later, or says that it has changed or is gone.")
    id: int = Field(description="The record's number.")
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    undated: Undated
    headings: list[str]
    section: str | None = Field(description="Pass it with `id` to read the passage's whole section.")
    page: Page
    text: str
    score: float
    stale: bool = Field(description="The source has a newer version, which is not indexed.")
    corrected: bool = Field(description="A curator has corrected the document's text, title or date.")
    review_overdue: bool = Field(description="The record is past its review date, so it may be out of date.")
    extraction_method: str | None
    metadata: dict[str, Any] = Field(description="That of the copy which `source` and `key` name.")
    workspaces: list[str]
    similarity: float | None = Field(description="The cosine to the query, where that was embedded.")
    context: str | None = Field(description="The text around it, if that was asked for and no earlier hit has it.")
    classification: Classified
    entities: Mentions


class Hits(BaseModel):
    hits: list[Hit] = Field(description="Best first.")
    notice: str | None = Field(description="What to know of these hits: a weak match, an unknown name, a service down.")


class Feedback(_FromRow):
    recorded: bool
    notice: str | None = Field(description="Why it was not: the log is off, or the document is gone.")


class AnswerHit(_FromRow):
    pair: int = Field(description="The pair's number.")
    question: str
    answer: str = Field(description="Markdown, as a person approved it.")
    section: str | None = Field(description="The heading that the question stands under.")
    origin: Literal["authored", "model", "reworded", "written"]
    citation: str | None = Field(description="Resolves to the passage that the pair was found in, if it was in one.")
    id: int | None = Field(description="The record's number. A pair that a curator wrote has none.")
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    workspaces: list[str]
    score: float
    similarity: float | None = Field(description="The cosine of the two questions, where both were embedded.")
    asks_the_same: bool


class Answers(_FromRow):
    answers: list[AnswerHit] = Field(description="The pairs that ask the same thing, best first.")
    related: list[AnswerHit] = Field(description="Near pairs. Each answers its own question, and not this one.")
    passages: list[Hit] = Field(description="The documents' best passages, if there is no answer.")
    notice: str | None = Field(description="Says so when the embedding service was down.")


class Copy(BaseModel):
    source: str
    key: str
    url: str | None
    title: str | None
    author: str | None
    date: datetime | None
    changed_at: datetime = Field(description="When its text last changed.")
    metadata: dict[str, Any]
    extraction_method: str
    stale: bool


class Record(BaseModel):
    id: int = Field(description="Differs from the number asked for if that record was merged into this one.")
    version: int | None
    corrected: bool
    title: str | None
    markdown: str
    workspaces: list[str]
    copies: list[Copy]
    classification: Classified
    entities: list[Mention]
    superseded_by: int | None


class Heading(_FromRow):
    section: str = Field(description="Pass it to read this section alone.")
    level: int
    title: str
    page: Page
    characters: int = Field(description="The length of its section, with the subsections.")


class Outline(BaseModel):
    outline: list[Heading]


class Version(_FromRow):
    version: int
    served_from: datetime
    served_until: datetime | None = Field(description="Null for the present one.")
    title: str | None
    characters: int
    corrected: bool = Field(description="Its text is a curator's.")


class VersionList(BaseModel):
    versions: list[Version] = Field(description="Those that the caller may read, oldest first.")


class Difference(_FromRow):
    id: int
    old: int
    new: int
    diff: str = Field(description="A unified diff of the two versions' Markdown.")


class Resolution(BaseModel):
    status: Literal["found", "changed", "gone"]
    id: int | None = None
    source: str | None = None
    key: str | None = None
    url: str | None = None
    title: str | None = None
    superseded_by: int | None = None
    text: str | None = None
    offset: int | None = Field(None, description="Where the passage now starts in the Markdown, in characters.")
    headings: list[str] | None = None
    page: int | str | None = None
    cited_text: str | None = Field(
        None, description="What a changed passage said, if the caller may read that version."
    )
    cited_version: int | None = None


class Group(_FromRow):
    name: str
    documents: int


class SourceList(BaseModel):
    sources: list[Group]


class WorkspaceList(BaseModel):
    workspaces: list[Group]


class MetadataField(_FromRow):
    name: str
    type: Literal["text", "number", "date"]
    documents: int
    values: list[str] = Field(description="The ten commonest.")
    lowest: int | float | str | None = Field(description="For numbers and dates.")
    highest: int | float | str | None


class FieldList(BaseModel):
    fields: list[MetadataField] = Field(description="Commonest first.")


class ListedDocument(_FromRow):
    id: int
    source: str
    key: str
    url: str | None
    title: str | None
    date: datetime | None
    undated: Undated
    metadata: dict[str, Any]
    workspaces: list[str]
    classification: Classified
    entities: Mentions


class Entity(_FromRow):
    key: str
    name: str = Field(description='Its commonest spelling. Filter by any, as in {"entities": "Acme Ltd"}.')
    type: str
    documents: int
    spellings: list[str]


class EntityList(BaseModel):
    entities: list[Entity] = Field(description="Commonest first.")


class DocumentList(BaseModel):
    documents: list[ListedDocument] = Field(description="One for each copy.")
    next: int | None = Field(description="Pass it as `after` for the next page. Null on the last.")
    notice: str | None = Field(description="Names a workspace, source or field that no document has.")


class ChangeList(_FromRow):
    added: list[int]
    changed: list[int]
    removed: list[int] = Field(description="Deleted, withdrawn, merged into another, or no longer the caller's to see.")
    cursor: str = Field(description="Pass it as `since` next time.")
    more: bool = Field(description="Whether `limit` cut this page short.")


class Problem(BaseModel):
    detail: str
