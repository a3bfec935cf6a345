from kh_core.catalog.recipe import ENGLISH_MODEL, Embedding
from kh_core.pipeline.costing import Cost
from kh_core.pipeline.forecast import forecast


def test_a_check_and_a_dry_run_forecast_alike_and_an_unchanged_source_needs_nothing(hub):
    hub.embedding.update(price=1e6, tokens_per_minute=60_000)
    hub.save()
    hub.write_pages(3, sections=2)
    planned = hub.ingest("--dry-run")
    assert planned["forecast"] == hub.json("check", hub.docs)["forecast"]
    assert planned["forecast"]["cost"] == planned["tokens"] > 0
    assert "At 1,536 dimensions, expect about 1 MB of disk" in hub.kh("ingest", "--dry-run").out

    hub.synchronise()
    left = hub.ingest("--dry-run")["forecast"]
    assert (left["dimensions"], left["disk_mb"], left["seconds"], left["cost"]) == (384, 0, 0, 0)


def test_a_forecast_counts_cached_vectors_as_free_and_says_when_the_models_pace_is_unknown():
    local, hosted = Embedding(model=ENGLISH_MODEL), Embedding(provider="openai", model="any", dimensions=384)
    new, cached = (forecast(local, Cost(10**6, texts, 150 * texts)) for texts in (10**6, 0))
    assert 768 < new.disk_mb - cached.disk_mb < 1100 and new.memory_mb == cached.memory_mb
    assert new.seconds - cached.seconds == new.embedding_seconds > 0
    assert "besides the model's time" in str(forecast(hosted, Cost(10**6, 10**6, 1)))
