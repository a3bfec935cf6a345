"""LangChain's indexing API with full clean-up, the only mode that deletes what has left the folder.

It writes through PGVector, which inserts a batch at a time; the newer PGVectorStore commits each row alone.
"""

from collections.abc import Iterator

from langchain_classic.indexes import SQLRecordManager
from langchain_core.documents import Document
from langchain_core.indexing import index
from langchain_openai import OpenAIEmbeddings
from langchain_postgres import PGVector
from langchain_text_splitters import MarkdownTextSplitter
from settings import CHUNK_SIZE, CORPUS, DIMENSIONS, ENDPOINT, MODEL, sqlalchemy_url
from sqlalchemy import create_engine, text


def chunks() -> Iterator[Document]:
    splitter = MarkdownTextSplitter(chunk_size=CHUNK_SIZE, chunk_overlap=0)
    for path in sorted(CORPUS.rglob("*.md")):
        metadata = {"path": path.relative_to(CORPUS).as_posix()}
        yield from splitter.create_documents([path.read_text(encoding="utf-8")], [metadata])


def main() -> None:
    engine = create_engine(sqlalchemy_url("psycopg"))
    # With the length check on, it would send OpenAI's token numbers, which other endpoints do not take.
    embeddings = OpenAIEmbeddings(model=MODEL, base_url=ENDPOINT, api_key="none", check_embedding_ctx_length=False)
    store = PGVector(embeddings, connection=engine, embedding_length=DIMENSIONS)
    records = SQLRecordManager("bench", engine=engine)
    records.create_schema()
    index(chunks(), records, store, cleanup="full", source_id_key="path", key_encoder="sha256", batch_size=500)
    # PGVector leaves the index to its user, and building it after the load is the quickest way.
    with engine.begin() as connection:
        connection.execute(
            text(
                "create index if not exists nearest on langchain_pg_embedding using hnsw (embedding vector_cosine_ops)"
            )
        )


if __name__ == "__main__":
    main()
