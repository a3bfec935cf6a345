"""Checks a recipe's languages. Only the knowledge server knows which it can stem, since an owner may add some."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from kh_core.catalog.file import Raw, as_list, expand
from kh_core.catalog.problems import problem_at
from kh_core.catalog.recipe import AUTO
from kh_core.db.knowledge import partitions as sql
from kh_core.db.queries import Connection
from kh_core.db.servers import Servers


def check(knowledge: Connection, dataset: str, languages: Iterable[str], path: Path | None = None) -> None:
    known = sql.languages.all(knowledge)
    for language in languages:
        if language not in (AUTO, *known):
            nearest = get_close_matches(language.lower(), known, 1, 0.7)
            remedy = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}"
            where = "datasets", dataset, "recipe", "language"
            raise problem_at(where, f"Postgres cannot stem '{language}'; {remedy}", path)


def check_edit(servers: Servers, before: Raw, after: Raw, path: Path) -> None:
    """Takes two catalogs that parse, and contacts the server only if the second names a language anew."""
    named = {AUTO}.union(*_written(before).values())
    for dataset, languages in _written(after).items():
        if new := [language for language in languages if language not in named]:
            with servers.connect("knowledge") as knowledge:
                check(knowledge, dataset, expand(new), path)


def _written(raw: Raw) -> dict[str, list[str]]:
    recipes = {name: (dataset or {}).get("recipe") or {} for name, dataset in (raw.get("datasets") or {}).items()}
    return {name: as_list(recipe.get("language")) for name, recipe in recipes.items()}
