from kh_core.convert.formats.html.reader import read_html
from kh_core.sources.services.confluence import as_html
from tests.support.services.confluence import Confluence


def test_what_is_restricted_or_lies_under_a_restriction_is_hidden_at_the_next_poll(company, hub):
    with Confluence() as server:
        firm, folder = company(server), server.add("Teams")
        firm.settings["workspaces"] = ["staff"]
        pay = server.add("Pay", firm.text("pay"), folder)
        server.add("bands.md", firm.text("bands"), pay, is_attachment=True)
        pages = [server.add(f"Page {number}", firm.text(number)) for number in range(4)]
        server.add("notes.md", firm.text("notes"), pages[2], is_attachment=True)
        server.change(pages[0], parent=pages[2])
        server.throttled = 1
        assert firm.sync() == 7
        assert firm.hits()["Home/Teams/Pay.html"].url == f"{server.url}/wiki/spaces/ENG/pages/{pay}"

        server.change(folder, name="Groups")
        assert (firm.sync(), server.reads) == (0, [])
        assert firm.found()[:2] == ["Home/Groups/Pay.html", "Home/Groups/Pay/bands.md"]

        server.change(folder, grants=["people"])
        server.change(pages[0], grants=["others"])
        server.forbidden = f"/{pages[1]}/restriction|/{pages[2]}/attachments"
        firm.sync()
        assert firm.found() == ["Home/Page 2.html", "Home/Page 2/notes.md", "Home/Page 3.html"]
        firm.sync()
        assert "under a page or folder that is restricted" in hub.documents()["Home/Groups/Pay.html"]["reason"]

        for id_ in (folder, pages[0]):
            server.change(id_, grants=None)
        server.forbidden = None
        assert (firm.sync(), len(firm.found())) == (0, 7)


def test_macros_keep_their_words_and_lose_their_settings():
    storage = (
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">cobol</ac:parameter>'
        "<ac:plain-text-body><![CDATA[if a <b: pass]]></ac:plain-text-body></ac:structured-macro>"
        '<p>See <ac:link><ri:page ri:content-title="Holiday rules" /></ac:link> by <time datetime="2026-03-05" />.</p>'
        "<ac:task-list><ac:task><ac:task-id>77</ac:task-id><ac:task-status>complete</ac:task-status>"
        "<ac:task-body>Book it</ac:task-body></ac:task></ac:task-list>"
    )
    text = read_html(as_html("Plan", storage).encode()).parts[0][1]
    assert all(part in text for part in ("# Plan", "if a <b: pass", "See Holiday rules by 2026-03-05.", "Book it"))
    assert "cobol" not in text and "77" not in text
