import pytest

from kh_core.pipeline import sync
from tests.support.hub import STAGES


@pytest.mark.parametrize("change", ["disabled", "dataset gone"])
def test_a_run_stops_before_its_next_step_when_the_catalog_no_longer_wants_its_source(hub, change):
    def extract_then_edit(run):
        counts = sync.extract_markdown(run)
        if change == "disabled":
            hub.sources["docs"]["enabled"] = False
        else:
            hub.catalog["datasets"] = {}
        hub.save()
        return counts

    hub.write_pages(2)
    hub.synchronise((STAGES[0], extract_then_edit, *STAGES[2:]))
    ((put_off,),) = hub.sql("select steps -> 'chunks' ->> 'put_off' from run_reports", server="platform")
    assert "disabled or taken out of the catalog" in put_off
    assert hub.embedder.texts == []
    assert hub.sql("select state from runs", server="platform") == [("succeeded",)]
    assert hub.sql("select count(*) from source_documents") == [(2,)]
