import json
import unicodedata

import pytest

from kh_core.base.errors import UsageError
from kh_core.search import judgements

BROKEN = ("q1\ta\tnan", "q1\ta\tinf", "q1\t\t1")
CLEAN = "query-id\tcorpus-id\tscore\nq1\tblåbær\t1\n"


@pytest.mark.parametrize("text", [CLEAN.replace("\n", "\r"), unicodedata.normalize("NFD", CLEAN)])
def test_judgements_as_a_mac_saves_them_read_like_clean_ones(tmp_path, text):
    (tmp_path / "qrels.tsv").write_bytes(text.encode())
    (tmp_path / "queries.jsonl").write_text('{"_id": "q1", "text": "berries"}')
    assert judgements.read(tmp_path) == [("q1", "berries", {"blåbær": 1}, None)]


@pytest.mark.parametrize(
    ("query", "judgement", "place"),
    [("null", "q1\ta\t1", "queries.jsonl, line 1"), *(('"a"', row, "qrels.tsv, line 3") for row in BROKEN)],
)
def test_a_broken_line_is_refused_by_number(tmp_path, query, judgement, place):
    (tmp_path / "queries.jsonl").write_text(f'{{"_id": "q1", "text": {query}}}')
    (tmp_path / "qrels.tsv").write_text(CLEAN + judgement, encoding="utf-8")
    with pytest.raises(UsageError, match=place):
        judgements.read(tmp_path)


def test_eval_names_the_judgements_that_match_no_document(hub):
    hub.write("walrus.md", "The walrus has tusks.")
    hub.synchronise()
    hub.write("queries.jsonl", '{"_id": "q", "text": "walrus"}', "judged")
    hub.write("qrels.tsv", "q\twalrus\t1\nq\twalruss\t1\n", "judged")
    result = hub.kh("eval", hub.home / "judged", "--json")
    assert "match no document, so no search finds them: walruss." in result.err
    assert json.loads(result.out).items() >= {"recall_at_10": 0.5, "unmatched": ["walruss"]}.items()
