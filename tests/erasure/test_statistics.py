import pytest

from kh_core.base.errors import HubError
from kh_core.enrichment import stage
from kh_core.runs import queue
from kh_core.runs.run import Run


def test_after_the_night_job_the_planners_samples_hold_no_withdrawn_text(hub, chat, night):
    def sampled():
        rows = hub.sql("select tablename, attname from pg_stats s where schemaname ~ '^kh' and s::text ~* 'zymurg'")
        return sorted(rows)

    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": ["q_a_extractions"]}
    hub.save()
    hub.write("kept.md", "# Leave\n\nHow long is leave? It is 28 days.\n")
    secret = "# Zymurgist\n\nWho is it? It is the zymurgist.\n\nIs it a zymurgist? The zymurgist it is.\n"
    hub.write("secret.md", secret)
    hub.synchronise()
    with hub.core() as core:
        stage.enrich(Run(core, "default", queue.ENRICHMENT), "q_a_extractions")
    hub.write("secret.md", f"{secret}\n## More\n\n{'The zymurgist again. ' * 60}")
    hub.embedder.api_key = "another"  # so that its chunks stay staged
    with pytest.raises(HubError):
        hub.synchronise()
    hub.sql("analyze")  # as autovacuum does in time, and a restore at once
    assert sampled()

    hub.embedder.api_key = None
    hub.kh("withdraw", "secret.md", "--yes")
    night(hub)
    assert sampled() == []
