"""LangChain's own hybrid search: PGVectorStore, fusing by reciprocal rank, over the table that its ingest filled."""

from langchain_openai import OpenAIEmbeddings
from langchain_postgres import PGEngine, PGVectorStore
from langchain_postgres.v2.hybrid_search_config import HybridSearchConfig, reciprocal_rank_fusion
from langchain_postgres.v2.indexes import HNSWQueryOptions
from search_loop import CANDIDATES, add_keywords, answer
from settings import ENDPOINT, MODEL, sqlalchemy_url

TABLE = "langchain_pg_embedding"


def main() -> None:
    add_keywords(TABLE, "document", "keywords")
    store = PGVectorStore.create_sync(
        PGEngine.from_connection_string(sqlalchemy_url("asyncpg")),
        OpenAIEmbeddings(model=MODEL, base_url=ENDPOINT, api_key="none"),
        TABLE,
        id_column="id",
        content_column="document",
        metadata_json_column="cmetadata",
        index_query_options=HNSWQueryOptions(ef_search=CANDIDATES),
    )

    def search(text: str, vector: list[float], k: int) -> list[str]:
        hybrid = HybridSearchConfig(
            tsv_column="keywords",
            fts_query=text,
            fusion_function=reciprocal_rank_fusion,
            primary_top_k=CANDIDATES,
            secondary_top_k=CANDIDATES,
        )
        found = store.similarity_search_by_vector(vector, k=k, hybrid_search_config=hybrid)
        return [document.metadata["path"] for document in found]

    answer(search)


if __name__ == "__main__":
    main()
