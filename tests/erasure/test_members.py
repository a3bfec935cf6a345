"""The files inside an archive or a message are withdrawn with it."""

from tests.support import documents
from tests.support.access import note
from tests.support.documents import zipped


def test_the_files_of_a_withdrawn_message_stay_out_unless_another_record_holds_them(hub):
    terms, scan = note("terms").encode(), note("passport").encode()
    inner = zipped({"pay.md": note("salary"), "empty.txt": ""})
    mail = documents.eml("Case", "A grievance.", [("terms.txt", terms), ("scan.txt", scan), ("in.zip", inner)])
    hub.write("case.eml", mail)
    hub.write("terms.txt", terms)
    hub.write("box.zip", zipped({"case.eml": mail, "menu.md": note("soup")}))
    hub.write("draft.zip", zipped({"plan.md": note("budget")}))
    hub.synchronise()
    assert hub.json("withdraw", "case.eml", "--yes")["shared_with"] == [hub.ids()["terms.txt"]]
    hub.kh("withdraw", "draft.zip", "--yes", "--allow-replacement")

    saved_again = b"X-Saved: again\n" + mail
    hub.write("scan.txt", scan)
    hub.write("pay.md", note("salary").replace("\n", "\r\n"))
    hub.write("again.eml", saved_again)
    hub.write("new.zip", zipped({"a.txt": scan, "b.eml": saved_again, "c.md": note("otter")}))
    hub.write("draft.zip", zipped({"renamed.md": note("budget")}))
    hub.write("empty.txt", "")
    hub.synchronise()
    assert hub.found("grievance passport salary") == []
    assert hub.found("terms soup otter budget") == ["box.zip", "draft.zip", "new.zip", "terms.txt"]
    assert {key: row["state"] for key, row in hub.documents().items() if row["state"] != "indexed"} == {
        "empty.txt": "skipped"
    }
