"""A withdrawn file is cut out of its container's correction, and the rest of that stays."""

import pytest

import knowledge_hub
from tests.support.access import note
from tests.support.documents import eml, zipped
from tests.support.history import correct, lapsed, shown
from tests.support.hub import prose
from tests.support.traces import traces

FILES = {"cv.md": note("marchbanks"), "plan.md": note("garbled"), "pay.md": note("salary")}


@pytest.mark.longer
def test_a_correction_loses_only_the_withdrawn_files_even_through_a_rebuild(hub, night):
    hub.sources["inbox"] = {"push": True}
    hub.save()
    for name in ("cv.md", "pay.md"):
        hub.write(name, FILES[name])
    hub.write("box.zip", zipped(FILES))
    mail = eml("Papers", "Here they are.", [(name, text.encode()) for name, text in FILES.items()])
    with knowledge_hub.connect(hub.home) as api:
        api.put("inbox", [knowledge_hub.Document("mail.eml", data=mail)])
    hub.synchronise()
    keys = ["box.zip", "mail.eml"]
    numbers = sorted(hub.ids()[key] for key in keys)
    for key in keys:
        mended = shown(hub, key).replace("garbled", "mended").replace("salary", "salary quillfeather")
        correct(hub, key, mended, "--date", "2019-03-05")
    night(hub)

    for name in ("cv.md", "pay.md"):
        receipt = hub.json("withdraw", name, "--yes")
        assert hub.found("marchbanks") == []
        assert (receipt["corrections_cut"], receipt["corrections_erased"]) == (numbers, [])
    for way_back in (lambda: None, lambda: hub.sql("drop schema kh, kh_generations cascade")):
        way_back()
        hub.synchronise()
        assert (hub.found("mended", "--until", "2019-12-31"), hub.found("garbled"), lapsed(hub)) == (keys, [], [])
    night(hub)
    assert traces(hub, "marchbanks", "salary", "quillfeather") == []


@pytest.mark.longer
def test_a_correction_that_cannot_be_told_from_the_withdrawn_file_is_erased_and_the_receipt_says_so(hub):
    quotation = " ".join(prose("marchbanks").split()[3:9])
    edits = {
        "quoted.zip": lambda text: text.replace("garbled", f"mended, as marchbanks says: {quotation},"),
        "merged.zip": lambda text: text.replace("# name.md\n", "More of marchbanks, mended.\n"),
        "removed.zip": lambda text: text[text.index("# name.md") :].replace("garbled", "mended"),
    }
    hub.write("cv.md", FILES["cv.md"])
    for key in edits:
        hub.write(key, zipped(FILES | {"name.md": note(key)}))
    hub.synchronise()
    numbers = hub.ids()
    for key, edit in edits.items():
        correct(hub, key, edit(shown(hub, key)))

    receipt = hub.json("withdraw", "cv.md", "--yes")
    hub.synchronise()
    assert receipt["corrections_erased"] == sorted([numbers["merged.zip"], numbers["quoted.zip"]])
    assert sorted(lapsed(hub)) == hub.found("garbled") == ["merged.zip", "quoted.zip"]
    assert (hub.found("mended"), hub.json("find", "marchbanks")) == (["removed.zip"], [])
