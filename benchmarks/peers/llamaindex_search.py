"""LlamaIndex's own hybrid search, over the table that its ingest filled.

The store's `hybrid` mode only appends the keyword results to the vector results, so its guide advises fusing two
retrievers by relative score.
"""

from llama_index.core import QueryBundle, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import QueryFusionRetriever
from llamaindex_ingest import embedding_model, vector_store
from search_loop import CANDIDATES, add_keywords, answer


def main() -> None:
    add_keywords("data_chunks", "text", "text_search_tsv")
    index = VectorStoreIndex.from_vector_store(vector_store(hybrid=True, ef_search=CANDIDATES), embedding_model())
    sides = [
        index.as_retriever(vector_store_query_mode=mode, similarity_top_k=CANDIDATES) for mode in ("default", "sparse")
    ]
    # With one query it never calls the language model, but it insists on having one.
    fusion = QueryFusionRetriever(sides, llm=MockLLM(), mode="relative_score", num_queries=1, use_async=False)

    def search(text: str, vector: list[float], k: int) -> list[str]:
        fusion.similarity_top_k = k
        return [node.metadata["path"] for node in fusion.retrieve(QueryBundle(text, embedding=vector))]

    answer(search)


if __name__ == "__main__":
    main()
