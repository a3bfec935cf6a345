import pytest

from tests.support.inspector import inspector, read


@pytest.mark.longer
def test_an_expired_answer_is_not_marked_up_as_a_rival(hub):
    hub.sources["docs"]["review"] = True
    hub.save()
    hub.write("old.md", "---\nexpires: 2020-01-01\n---\nQ: How long are backups kept?\nA: For 35 days.\n")
    hub.write("new.md", "Q: How long are backups kept?\nA: For 90 days.\n")
    hub.synchronise()
    with inspector(hub) as http:
        assert sorted(read(http, "/answers", ".rivals article")) == ["For 35 days.", "For 90 days."]
        assert read(http, "/answers", "ins") == []
