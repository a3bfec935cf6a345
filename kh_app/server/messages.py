"""What callers send and get back. OpenAPI and the MCP tools' schemas are both made from these."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from kh_core.base.errors import UsageError
from kh_core.search.query import (
    MAX_CONTEXT,
    MAX_DOCUMENTS,
    MAX_K,
    MAX_QUERY_CHARACTERS,
    MAX_RANK,
    Filters,
    Mode,
    Query,
    Question,
)

Text = Annotated[
    str,
    Field(
        min_length=1,
        max_length=MAX_QUERY_CHARACTERS,
        description='A question or keywords. A "quoted phrase" ranks exact matches first.',
    ),
]
Count = Annotated[int, Field(ge=1, le=MAX_K, description="How many passages.")]
Asked = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARACTERS, description="The question to answer.")]
AnswerCount = Annotated[int, Field(ge=1, le=MAX_K, description="How many answers.")]
Ranking = Annotated[Mode, Field(description="By meaning (vector), by words (keyword), or both (hybrid).")]
Dataset = Annotated[str | None, Field(description="Needed only when there are several.")]
Workspaces = Annotated[
    list[str] | None, Field(description="Only records in any of these. An empty list matches nothing.")
]
Sources = Annotated[
    list[str] | None, Field(description="Only records from any of these. An empty list matches nothing.")
]
Since = Annotated[date | None, Field(description="Only documents dated on or after this day (UTC).")]
Until = Annotated[date | None, Field(description="Only documents dated on or before this day (UTC).")]
Label = Annotated[str | None, Field(description="Only records that enrichment classified so.")]
Superseded = Annotated[bool, Field(description="Also older versions that a newer record replaces.")]
Where = Annotated[
    dict[str, Any] | None,
    BeforeValidator(lambda given: orjson.loads(given) if isinstance(given, str) else given),  # as a URL gives it
    Field(
        description='Conditions on metadata, which must all hold: {"product": "router", "version": {"gte": 3}, '
        '"tags": {"in": ["a", "b"]}}. A plain value also matches a list that holds it. The operators are in, not, '
        "exists, gt, gte, lt and lte."
    ),
]
KeyPrefix = Annotated[str | None, Field(description="Only documents whose key starts so.")]
Offset = Annotated[int, Field(ge=0, lt=MAX_RANK, description="How many passages to skip, for the next page.")]
PerDocument = Annotated[int, Field(ge=1, le=MAX_RANK, description="The most passages from one document.")]
Surroundings = Annotated[
    int, Field(ge=0, le=MAX_CONTEXT, description="Gives each hit a `context`, with this many passages on each side.")
]
MinSimilarity = Annotated[
    float | None,
    Field(ge=-1, le=1, description="Drops passages that are neither this near to the query nor hold all its words."),
]
NamePrefix = Annotated[str | None, Field(max_length=200, description="Only entities whose name starts so.")]
EntityCount = Annotated[int, Field(ge=1, le=MAX_DOCUMENTS, description="How many entities.")]
After = Annotated[int, Field(ge=0, lt=2**63, description="The `next` of the page before.")]
Limit = Annotated[int, Field(ge=1, le=MAX_DOCUMENTS, description="How many documents.")]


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


class _Filtered(BaseModel):
    # A misspelt filter must not widen a search in silence.
    model_config = ConfigDict(extra="forbid")

    dataset: Dataset = None
    workspaces: Workspaces = None
    sources: Sources = None
    since: Since = None
    until: Until = None
    where: Where = None
    path: KeyPrefix = None
    content_type: Label = None
    primary_domain: Label = None
    primary_subtopic: Label = None
    include_superseded: Superseded = False

    def _options(self, *left_out: str) -> dict[str, Any]:
        return {name: value for name, value in self if name not in ("dataset", *left_out)} | {
            "since": datetime.combine(self.since, time.min, UTC) if self.since else None,
            "until": datetime.combine(self.until, time.max, UTC) if self.until else None,
        }


class Search(_Filtered):
    # Without an example, /docs offers a search with every filter filled in, which finds nothing.
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "How many days of holiday do I get?", "k": 5}]})

    query: Text
    k: Count = 10
    mode: Ranking = "hybrid"
    offset: Offset = 0
    per_document: PerDocument = 3
    context: Surroundings = 0
    min_similarity: MinSimilarity = None

    def as_query(self) -> Query:
        return Query(self.query, **self._options("query"))


class Listing(_Filtered):
    after: After = 0
    limit: Limit = 100

    def as_filters(self) -> Filters:
        return Filters(**self._options("after", "limit"))


class Catchup(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: Dataset = None
    since: str | None = Field(None, description="The last answer's `cursor`. Without it, every record is listed.")
    limit: int = Field(10_000, ge=1, le=100_000, description="How many records.")


class AnswerSearch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: Asked
    k: AnswerCount = 5
    mode: Ranking = "hybrid"
    dataset: Dataset = None
    workspaces: Workspaces = None
    min_similarity: MinSimilarity = None

    def as_question(self) -> Question:
        return Question(self.query, self.k, self.mode, workspaces=self.workspaces, min_similarity=self.min_similarity)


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


class Hit(_FromRow):
    citation: str = Field(description="Resolves to this passage later, or says that it has changed or is gone.")
    id: int = Field(description="The record's number.")
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    headings: list[str]
    page: int | str | None = Field(description="A page's number, or a sheet's name.")
    text: str
    score: float
    stale: bool = Field(description="The source has a newer version, which is not indexed.")
    extraction_method: str | None
    metadata: dict[str, Any] = Field(description="That of the copy which `source` and `key` name.")
    workspaces: list[str]
    similarity: float | None = Field(description="The cosine to the query, where that was embedded.")
    context: str | None = Field(description="The text with the passages around it, if they were asked for.")
    classification: Classified
    entities: Mentions


class Hits(BaseModel):
    hits: list[Hit] = Field(description="Best first.")
    notice: str | None = Field(description="Says so when the embedding service or the reranker was down.")


class AnswerHit(_FromRow):
    pair: int = Field(description="The pair's number.")
    question: str
    answer: str = Field(description="Markdown, as a person approved it.")
    section: str | None = Field(description="The heading that the question stands under.")
    origin: Literal["authored", "model"]
    citation: str = Field(description="Resolves to the passage that the pair was found in.")
    id: int = Field(description="The record's number.")
    source: str | None
    key: str | None
    url: str | None
    title: str | None
    date: datetime | None
    workspaces: list[str]
    score: float
    similarity: float | None = Field(description="The cosine of the two questions, where both were embedded.")


class Answers(_FromRow):
    answers: list[AnswerHit] = Field(description="Best first.")
    notice: str | None = Field(description="Says so when the embedding service was down.")


class Copy(BaseModel):
    source: str
    key: str
    url: str | None
    title: str | None
    author: str | None
    date: datetime | None
    metadata: dict[str, Any]
    extraction_method: str
    stale: bool


class Record(BaseModel):
    id: int = Field(description="Differs from the number asked for if that record was merged into this one.")
    title: str | None
    markdown: str
    workspaces: list[str]
    copies: list[Copy]
    classification: Classified
    entities: list[Mention]
    superseded_by: int | None


class DocumentPart(Record):
    next_offset: int | None = Field(description="Where the rest of the Markdown starts, if there is more.")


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


class ChangeList(_FromRow):
    added: list[int]
    changed: list[int]
    removed: list[int] = Field(description="Deleted, withdrawn, merged into another, or no longer the caller's to see.")
    cursor: str = Field(description="Pass it as `since` next time.")
    more: bool = Field(description="Whether `limit` cut this page short.")


class Problem(BaseModel):
    detail: str
