"""`/metrics` and `/docs` of a real `kh serve`, and the alert rules that read the first."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from kh_core.base.errors import HubError
from tests.support.serving import running_server

ADMIN, SALES, OTHER = (name * 8 for name in ("admin", "sales", "other"))
RULES = Path(__file__).parents[2] / "deploy" / "prometheus"


@pytest.mark.longer
def test_metrics_need_a_token_follow_the_hub_and_tell_a_limited_reader_nothing_of_the_rest(divided_hub, site):
    hub = divided_hub
    hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}
    hub.sources["news"] = {"feeds": [site.serve("/hushed", status=500)]}
    hub.save()
    hub.write_pages(12)
    hub.synchronise()
    tokens = [ADMIN, {"token": SALES, "workspaces": ["sales"]}, {"token": OTHER, "datasets": ["other"]}]
    os.environ["KH_SERVE_TOKENS"] = json.dumps(tokens)

    def scrape(token):
        text = server.http.get("/metrics", headers={"Authorization": f"Bearer {token}"}).raise_for_status().text
        assert not re.search(r"hushed|walrus|\.md|127\.0", text)
        families = text_string_to_metric_families(text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    with running_server(hub) as server:
        assert server.http.get("/metrics").status_code == 401
        for path in ("/search?query=walrus", "/citations/hushed", "/hushed"):
            server.http.get(path, headers={"Authorization": f"Bearer {ADMIN}"})
        found = scrape(ADMIN)
        assert found["kh_source_documents", "default", "docs", "indexed"] == 14
        assert found["kh_source_failing_feeds", "default", "news"] == 1
        assert found["kh_source_stale_after_seconds", "default", "docs"] == 6 * 3600
        assert sum(n for (name, *_), n in found.items() if name == "kh_tokens_total") == hub.json("status")["tokens"]
        assert found["kh_request_seconds_count", "/search", "200"] == found["kh_request_seconds_count", "-", "401"] == 1
        assert set(re.findall(r"kh_\w+", (RULES / "alerts.yaml").read_text())) <= {name for name, *_ in found}

        for number in range(12):
            (hub.docs / f"{number}.md").unlink()
        hub.sources["news"]["enabled"] = False
        hub.save()
        hub.kh("reingest", "--source", "minutes")
        hub.sql("update sources set synced_at = now() - interval '1 day'")
        hub.write("new.md", "# New\n\nIt cannot be embedded.")
        hub.embedder.quota = 0
        del hub.sources["news"], hub.sources["minutes"]  # from what the next line syncs, but not from kh.yaml
        with pytest.raises(HubError):
            hub.synchronise()
        found = scrape(ADMIN)
        assert found["kh_source_held_documents", "default", "docs"] == 12
        assert (found["kh_runs", "default", "waiting"], found["kh_source_waiting_documents", "default", "minutes"]) == (
            1,
            2,
        )
        assert found["kh_source_sync_age_seconds", "default", "docs"] > 86_400
        assert found["kh_source_sync_age_seconds", "default", "minutes"] < 3600
        assert ("kh_source_stale_after_seconds", "default", "news") not in found

        names = ("kh_source_sync_age_seconds", "kh_source_stale_after_seconds", "kh_visible_documents")
        assert set(scrape(SALES)) == {(name, "default", "docs") for name in names}
        assert scrape(OTHER) == {}

        page = server.http.get("/docs").raise_for_status().text
        addresses = re.findall(r'(?:src|href)="([^"]+)"', page)
        assert [server.http.get(f"/{address}").status_code for address in addresses] == [200] * 3
        assert server.http.get("/docs/__init__.py").status_code == 401


@pytest.mark.skipif(not shutil.which("promtool"), reason="It needs Prometheus's promtool on PATH.")
def test_each_alert_rule_fires_for_a_lasting_fault_and_for_no_other():
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", RULES / "alerts.yaml"], check=True)
    subprocess.run(["promtool", "test", "rules", RULES / "alerts.test.yaml"], check=True)
