"""Runs a peer's search on the queries given on standard input, and prints each one's time and paths."""

import json
import sys
import time
from collections.abc import Callable

import psycopg
from openai import OpenAI
from settings import DATABASE_URL, ENDPOINT, MODEL

CANDIDATES = 50
"""From each side of the hybrid, as in Knowledge Hub."""
WARM_UP = 20


def add_keywords(table: str, text_column: str, keyword_column: str) -> None:
    """Adds the column and index that hybrid search needs, so that the timed ingest did not have to pay for them."""
    with psycopg.connect(DATABASE_URL, autocommit=True) as connection:
        connection.execute(
            f"alter table {table} add {keyword_column} tsvector"
            f" generated always as (to_tsvector('english', {text_column})) stored"
        )
        connection.execute(f"create index on {table} using gin ({keyword_column})")
        connection.execute(f"vacuum analyze {table}")


def answer(search: Callable[[str, list[float], int], list[str]]) -> None:
    request = json.load(sys.stdin)
    client = OpenAI(base_url=ENDPOINT, api_key="none")
    queries = [
        (text, client.embeddings.create(model=MODEL, input=[text]).data[0].embedding) for text in request["queries"]
    ]
    for text, vector in queries[:WARM_UP]:
        search(text, vector, request["k"])
    answers = []
    for text, vector in queries:
        started = time.perf_counter()
        paths = search(text, vector, request["k"])
        answers.append({"seconds": time.perf_counter() - started, "paths": paths})
    json.dump(answers, sys.stdout)
