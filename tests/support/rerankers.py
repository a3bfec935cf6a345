"""Stand-ins for the /rerank route of three servers, as routes of a Site. A text's score is the number that ends it."""

import json

from tests.support.site import Reply

WINDOW = 512  # words stand for tokens


def _reply(body, status=200):
    return Reply(json.dumps(body), status, "application/json")


def _ranked(texts, field):
    results = [{"index": index, field: int(text.split()[-1]) / 100} for index, text in enumerate(texts)]
    return sorted(results, key=lambda result: -result[field])


def _is_too_long(query, texts):
    return any(len(f"{query} {text}".split()) > WINDOW for text in texts)


def cohere(request):
    """It cuts long texts by itself, and refuses a field that it does not know."""
    asked = json.loads(request.body)
    if asked.keys() - {"model", "query", "documents", "top_n", "max_tokens_per_doc"}:
        return _reply({"message": "unknown field"}, 422)
    return _reply({"results": _ranked(asked["documents"], "relevance_score")[: asked["top_n"]]})


def vllm(request):
    """It ignores a field that it does not know, and cuts a long pair only when it is asked to."""
    asked = json.loads(request.body)
    cut = asked.get("truncate_prompt_tokens")
    fits = cut == -1 or 0 < (cut or 0) <= WINDOW
    if "documents" not in asked or (_is_too_long(asked["query"], asked["documents"]) and not fits):
        return _reply({"error": {"type": "BadRequestError", "code": 400}}, 400)
    return _reply({"results": _ranked(asked["documents"], "relevance_score")[: asked.get("top_n") or None]})


def tei(request):
    """Text Embeddings Inference, started without --auto-truncate. It takes 32 `texts`, and answers with a list."""
    asked = json.loads(request.body)
    if "texts" not in asked:
        return Reply("Failed to deserialize the JSON body: missing field `texts`", 422, "text/plain")
    if len(asked["texts"]) > 32 or (_is_too_long(asked["query"], asked["texts"]) and not asked.get("truncate")):
        return _reply({"error": "The input is too large", "error_type": "Validation"}, 422)
    return _reply(_ranked(asked["texts"], "score"))
