"""LlamaIndex's IngestionPipeline with a document store, which gives it upserts and deletion."""

from pathlib import Path

from llama_index.core import SimpleDirectoryReader
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.embeddings.openai_like import OpenAILikeEmbedding
from llama_index.vector_stores.postgres import PGVectorStore
from settings import CHUNK_SIZE, CORPUS, DIMENSIONS, ENDPOINT, MODEL, STATE, sqlalchemy_url


def vector_store(hybrid: bool = False, ef_search: int = 40) -> PGVectorStore:
    return PGVectorStore.from_params(
        connection_string=sqlalchemy_url("psycopg2"),
        async_connection_string=sqlalchemy_url("asyncpg"),
        table_name="chunks",
        embed_dim=DIMENSIONS,
        hybrid_search=hybrid,
        cache_ok=True,
        hnsw_kwargs={"hnsw_m": 16, "hnsw_ef_construction": 64, "hnsw_ef_search": ef_search},
    )


def embedding_model() -> OpenAILikeEmbedding:
    return OpenAILikeEmbedding(model_name=MODEL, api_base=ENDPOINT, embed_batch_size=256)


def main() -> None:
    documents = SimpleDirectoryReader(
        CORPUS,
        recursive=True,
        filename_as_id=True,
        file_metadata=lambda name: {"path": Path(name).relative_to(CORPUS).as_posix()},
    ).load_data()
    for document in documents:
        # Otherwise the path is embedded too, and takes room from every chunk.
        document.excluded_embed_metadata_keys = document.excluded_llm_metadata_keys = ["path"]
    # The splitter measures the length of what the tokenizer returns, so `str` makes it count characters.
    splitter = SentenceSplitter(chunk_size=CHUNK_SIZE, chunk_overlap=0, tokenizer=str)
    pipeline = IngestionPipeline(
        transformations=[splitter, embedding_model()],
        vector_store=vector_store(),
        docstore=SimpleDocumentStore(),
        docstore_strategy=DocstoreStrategy.UPSERTS_AND_DELETE,
        # Its cache is keyed by a run's whole input: here it would never hit, yet be read and written on every run.
        disable_cache=True,
    )
    saved = STATE / "pipeline"
    if saved.exists():
        pipeline.load(str(saved))
    pipeline.run(documents=documents)
    pipeline.persist(str(saved))


if __name__ == "__main__":
    main()
