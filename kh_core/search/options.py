"""The options of a search and of a list of documents. The command, HTTP, MCP and Python all take theirs from here.

Every command loads this module as it starts, so it imports nothing heavy.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args

MAX_K = 200
MAX_RANK = 1000
"""How far `offset` and `k` may reach together."""


class Option(NamedTuple):
    description: str
    default: Any = None
    least: int | None = None
    most: int | None = None
    flag: str | None = None
    """The command's name for it, where that is not the option's own."""


Mode = Literal["hybrid", "vector", "keyword"]
Names = Sequence[str] | None
Numbers = Sequence[int] | None
Surroundings = int | Literal["section"]
Day = date | str | None
Conditions = Mapping[str, object] | None

_Mode = Annotated[Mode, Option("By meaning (vector), by words (keyword), or both (hybrid).", "hybrid")]
_Workspaces = Annotated[Names, Option("Only records in any of these workspaces.", flag="--workspace")]
_MinSimilarity = Annotated[
    float | None, Option("Drop what is neither this near to the query nor holds all its words.", least=-1, most=1)
]
_CONTEXT = (
    'Give each hit a `context`: up to 10 passages on each side, or its whole "section". Where contexts overlap, the '
    "first of those hits has them all."
)
_WHERE = (
    'Conditions on metadata, which must all hold: {"product": "router", "version": {"gte": 3}, "tags": {"in": ["a", '
    '"b"]}}. A plain value also matches a list that holds it. The operators are in, not, exists, gt, gte, lt and lte.'
)


class Filters(TypedDict, total=False):
    """All must hold. None is no filter, and an empty list matches nothing."""

    workspaces: _Workspaces
    sources: Annotated[Names, Option("Only records from any of these sources.", flag="--source")]
    ids: Annotated[Numbers, Option("Only the records with these numbers, as in a hit's `id`.", flag="--id")]
    since: Annotated[Day, Option("Only documents dated on or after this day (UTC).")]
    until: Annotated[Day, Option("Only documents dated on or before this day (UTC).")]
    where: Annotated[Conditions, Option(_WHERE)]
    path: Annotated[str | None, Option("Only documents whose key starts so.")]
    content_type: Annotated[str | None, Option("Only records that enrichment gave this type.")]
    primary_domain: Annotated[str | None, Option("Only records that enrichment gave this domain.", flag="--domain")]
    primary_subtopic: Annotated[
        str | None, Option("Only records that enrichment gave this subtopic.", flag="--subtopic")
    ]
    include_superseded: Annotated[bool, Option("Also records that have expired, or that a newer one replaces.", False)]


class QueryOptions(Filters, total=False):
    """Each of these is an argument of the SQL function `search`, or for `generation` of `head`, under the same name."""

    k: Annotated[int, Option("How many passages.", 10, least=1, most=MAX_K, flag="-k")]
    mode: _Mode
    offset: Annotated[int, Option("How many passages to skip, for the next page.", 0, least=0, most=MAX_RANK - 1)]
    order: Annotated[Literal["relevance", "newest"], Option("Best first, or those that match by date.", "relevance")]
    per_document: Annotated[
        int | None,
        Option("The most passages from one document. By default 3, or more if few match.", least=1, most=MAX_RANK),
    ]
    context: Annotated[Surroundings, Option(_CONTEXT, 0)]
    min_similarity: _MinSimilarity
    generation: Annotated[int | None, Option("Try a built generation in place of the active one.", least=1)]


class ListOptions(Filters, total=False):
    """For a list of documents."""

    order: Annotated[
        Literal["arrival", "newest"], Option("As they arrived, or by date with the newest first.", "arrival")
    ]


class QuestionOptions(TypedDict, total=False):
    """For a search of the promoted answers."""

    k: Annotated[int, Option("How many answers.", 5, least=1, most=MAX_K, flag="-k")]
    passages: Annotated[int, Option("How many passages to give if there is no answer.", 3, least=0, most=MAX_K)]
    mode: _Mode
    workspaces: _Workspaces
    min_similarity: _MinSimilarity


def declared(options: type) -> Iterator[tuple[str, Any, Option]]:
    """Gives the name, the type and the description of each option in one of the classes above."""
    for name, annotated in options.__annotations__.items():
        kind, option = get_args(annotated)
        yield name, kind, option


@cache
def defaults(options: type) -> Mapping[str, Any]:
    return {name: option.default for name, _, option in declared(options)}
