import unicodedata

import pytest

from kh_core.search.evaluation import _read_judgements

CLEAN = "query-id\tcorpus-id\tscore\nq1\tblåbær\t1\n"


@pytest.mark.parametrize("text", [CLEAN.replace("\n", "\r"), unicodedata.normalize("NFD", CLEAN)])
def test_judgements_as_a_mac_saves_them_read_like_clean_ones(tmp_path, text):
    (tmp_path / "qrels.tsv").write_bytes(text.encode())
    assert _read_judgements(tmp_path) == {"q1": {"blåbær": 1}}
