"""CocoIndex: one memoised component per file, writing to a table that it manages.

Its own wrapper for remote models imports LiteLLM on every run. Calling the `openai` package from the same kind of
batched, memoised function spares it that.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

import asyncpg
import cocoindex as coco
import numpy as np
from cocoindex.connectors import localfs, postgres
from cocoindex.ops.text import RecursiveSplitter
from cocoindex.resources.file import FileLike, PatternFilePathMatcher
from cocoindex.resources.id import IdGenerator
from cocoindex.resources.schema import VectorSchema
from numpy.typing import NDArray
from settings import CHUNK_SIZE, CORPUS, DATABASE_URL, DIMENSIONS, ENDPOINT, MODEL, STATE

Vector = NDArray[np.float32]
POOL = coco.ContextKey[asyncpg.Pool]("pool")
splitter = RecursiveSplitter()

if ENDPOINT:
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=ENDPOINT, api_key="none")

    @coco.fn.as_async(batching=True, max_batch_size=256)
    async def embed_batch(texts: list[str]) -> list[Vector]:
        reply = await client.embeddings.create(model=MODEL, input=texts)
        return [np.array(item.embedding, dtype=np.float32) for item in reply.data]

    @coco.fn(memo=True)
    async def embed(text: str) -> Vector:
        return await embed_batch(text)
else:
    from cocoindex.ops.sentence_transformers import SentenceTransformerEmbedder

    embed = SentenceTransformerEmbedder("sentence-transformers/all-MiniLM-L6-v2").embed


@dataclass
class Row:
    id: int
    path: str
    text: str
    embedding: Annotated[NDArray, VectorSchema(np.dtype(np.float32), DIMENSIONS)]


@coco.lifespan
async def lifespan(builder: coco.EnvironmentBuilder) -> AsyncIterator[None]:
    builder.settings.db_path = STATE / "cocoindex"
    async with asyncpg.create_pool(DATABASE_URL, min_size=1) as pool:
        builder.provide(POOL, pool)
        yield


@coco.fn
async def store_chunk(text: str, path: str, ids: IdGenerator, table: postgres.TableTarget[Row]) -> None:
    table.declare_row(row=Row(await ids.next_id(text), path, text, await embed(text)))


@coco.fn(memo=True)
async def store_file(file: FileLike, table: postgres.TableTarget[Row]) -> None:
    chunks = splitter.split(await file.read_text(), CHUNK_SIZE, chunk_overlap=0, language="markdown")
    path = file.file_path.path.relative_to(CORPUS).as_posix()
    await coco.map(store_chunk, [chunk.text for chunk in chunks], path, IdGenerator(), table)


@coco.fn
async def store_corpus() -> None:
    table = await postgres.mount_table_target(POOL, "chunks", await postgres.TableSchema.from_class(Row, ["id"]))
    table.declare_vector_index(column="embedding", method="hnsw")
    files = localfs.walk_dir(CORPUS, recursive=True, path_matcher=PatternFilePathMatcher(["**/*.md"]))
    await coco.mount_each(store_file, files.items(), table)


if __name__ == "__main__":
    with coco.runtime():
        coco.App(coco.AppConfig(name="bench"), store_corpus).update_blocking()
