import unicodedata

import pytest

from kh_core.search.judgements import judged_queries

CLEAN = "query-id\tcorpus-id\tscore\nq1\tblåbær\t1\n"


@pytest.mark.parametrize("text", [CLEAN.replace("\n", "\r"), unicodedata.normalize("NFD", CLEAN)])
def test_judgements_as_a_mac_saves_them_read_like_clean_ones(tmp_path, text):
    (tmp_path / "qrels.tsv").write_bytes(text.encode())
    (tmp_path / "queries.jsonl").write_text('{"_id": "q1", "text": "berries"}')
    assert judged_queries(tmp_path) == [("berries", {"blåbær": 1})]
