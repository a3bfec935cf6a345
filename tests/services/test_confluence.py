import re

import pytest

from kh_core.convert.formats.html.reader import read_html
from kh_core.sources.services.confluence_pages import as_html
from tests.support.services.confluence import Confluence
from tests.support.services.server import SECRET
from tests.support.traces import traces


def mention(account):
    return f'<ac:link><ri:user ri:account-id="{account}" /></ac:link>'


def macro(name, /, **parameters):
    given = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items())
    return f'<ac:structured-macro ac:name="{name}">{given}</ac:structured-macro>'


def read(storage):
    return read_html(as_html("Plan", storage, str.title).encode()).parts[0][1]


def test_what_is_restricted_or_lies_under_a_restriction_is_hidden_at_the_next_poll(company, hub):
    with Confluence() as server:
        firm, folder = company(server), server.add("Teams")
        firm.settings["workspaces"] = ["staff"]
        pay = server.add("Pay", f"{mention('557058:ann')}, {mention('gone')}: {firm.text('pay')}", folder)
        server.add("bands.md", firm.text("bands"), pay, is_attachment=True)
        pages = [server.add(f"Page {number}", firm.text(number)) for number in range(4)]
        server.add("notes.md", firm.text("notes"), pages[2], is_attachment=True)
        server.change(pages[0], parent=pages[2])
        server.throttled = 1
        assert firm.sync() == 7
        assert firm.hits()["Home/Teams/Pay.html"].url == f"{server.url}/wiki/spaces/ENG/pages/{pay}"
        assert re.search(r"@Ann \\?<Lee\\?>, @unknown user", firm.hits()["Home/Teams/Pay.html"].text)

        server.change(folder, name="Groups")
        assert (firm.sync(), server.reads) == (0, [])
        assert firm.found()[:2] == ["Home/Groups/Pay.html", "Home/Groups/Pay/bands.md"]

        number = firm.numbers()["Home/Page 1.html"]
        server.change(folder, grants=["people"])
        server.change(pages[0], grants=["others"])
        server.forbidden = f"/{pages[1]}/restriction|/{pages[2]}/attachments"
        firm.sync()
        assert firm.found() == ["Home/Page 2.html", "Home/Page 2/notes.md", "Home/Page 3.html"]
        firm.sync()
        assert "under a page or folder that is restricted" in hub.documents()["Home/(restricted)/Pay.html"]["reason"]
        assert not [key for key in hub.documents() if "Groups" in key]
        assert "restrictions that cannot be read" in hub.kh("explain", "Home/Page 1.html").out

        for id_ in (folder, pages[0]):
            server.change(id_, grants=None)
        server.forbidden = None
        assert (firm.sync(), len(firm.found())) == (0, 7)
        assert firm.numbers()["Home/Page 1.html"] == number, "an error hides a page, and does not delete it"


@pytest.mark.slow
def test_nothing_is_served_that_was_written_after_its_page_was_restricted(company):
    with Confluence() as server:
        firm = company(server)
        edited, attached = (server.add(name, firm.text(name)) for name in ("Edited", "Attached"))

        def meanwhile(path):
            if path.endswith(f"/pages/{edited}") and not server.nodes[edited].grants:
                server.change(edited, grants=["board"])
                server.change(edited, data=firm.text("secret"))
            if path.endswith(f"/{attached}/attachments"):
                server.change(attached, grants=["board"])
                server.add("secret.md", firm.text("secret"), attached, is_attachment=True)

        server.on_request = meanwhile
        firm.sync()
        assert firm.found() == []


@pytest.mark.slow
def test_a_withdrawn_pages_title_leaves_the_paths_below_it_and_their_patterns_still_hold(company, hub):
    with Confluence() as server:
        firm = company(server)
        page = server.add("Narwhal", firm.text("parent"))
        child, _ = (server.add(name, firm.text(name), page) for name in ("Child", "Private"))
        server.add("notes.md", firm.text("notes"), page, is_attachment=True)
        old = server.add("old.md", firm.text("old"), child, is_attachment=True)
        firm.settings["exclude"] = ["Home/Nar*/Private.html"]
        firm.sync()
        hub.kh("withdraw", "Home/Narwhal/Child/old.md", "--yes")
        hub.kh("withdraw", "Home/Narwhal.html", "--yes")
        left = ["Home/(withdrawn)/Child.html", "Home/(withdrawn)/notes.md"]
        assert (firm.found(), traces(hub, "narwhal")) == (left, [])
        server.change(old, is_deleted=True)
        server.add("old.md", firm.text("uploaded again"), child, is_attachment=True)
        assert (firm.sync(), firm.found(), traces(hub, "narwhal", SECRET)) == (0, left, [])


@pytest.mark.slow
def test_a_space_is_checked_and_the_doctor_names_the_right_that_is_lacking(company, hub):
    with Confluence() as server:
        firm = company(server)
        server.add("Open", firm.text("open"))
        server.add("Closed", firm.text("closed"), grants=["board"])
        report = hub.json("check", firm.settings["confluence"])
        assert (report["found"], report["skipped"], len(server.reads)) == (2, 1, 1)
        assert "can be read, with its restrictions" in hub.kh("doctor").out
        for server.forbidden, right in (
            ("/spaces", "view the space"),
            ("/restriction", "restrictions"),
            ("/attach", "attachments"),
        ):
            assert re.search(f"needs the right to .*{right}", hub.kh("doctor", status=1).out)


def test_macros_keep_their_words_and_lose_their_settings():
    storage = (
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">cobol</ac:parameter>'
        "<ac:plain-text-body><![CDATA[if a <b: pass]]></ac:plain-text-body></ac:structured-macro>"
        '<p>See <ac:link><ri:page ri:content-title="Holiday rules" /></ac:link> by <time datetime="2026-03-05" />.</p>'
        "<ac:task-list><ac:task><ac:task-id>77</ac:task-id><ac:task-status>complete</ac:task-status>"
        "<ac:task-body>Book it</ac:task-body></ac:task></ac:task-list>"
    )
    text = read(storage)
    assert all(part in text for part in ("# Plan", "if a <b: pass", "See Holiday rules by 2026-03-05.", "Book it"))
    assert "cobol" not in text and "77" not in text


def test_a_page_keeps_what_its_reader_sees_and_that_once():
    def extension(content, fallback):
        node = f'<ac:adf-attribute key="local-id">d1</ac:adf-attribute><ac:adf-content>{content}</ac:adf-content>'
        both = f"<ac:adf-node>{node}</ac:adf-node><ac:adf-fallback>{fallback}</ac:adf-fallback>"
        return f"<ac:adf-extension>{both}</ac:adf-extension>"

    def task(status, body):
        return f"<ac:task><ac:task-status>{status}</ac:task-status><ac:task-body>{body}</ac:task-body></ac:task>"

    tick, cross = '<ac:emoticon ac:name="tick" ac:emoji-fallback=":check_mark:" />', '<ac:emoticon ac:name="cross"/>'
    page, file = '<ri:page ri:content-title="R&amp;D" />', '<ri:attachment ri:filename="a.pdf" />'
    seen = {
        f"<table><tr><th>A</th><th>B</th></tr><tr><td>{tick}</td><td>{cross}</td></tr></table>": "| ✓ | ✗ |",
        '<ac:emoticon ac:name="blue-star" ac:emoji-fallback="👎" /> <ac:emoticon ac:name="minus" />': "👎 :minus:",
        f"<p>Fixed in {macro('jira', server='Jira', key='ENG-42')}.</p>": "Fixed in **ENG-42**.",
        macro("status", colour="Green", title="Done") + macro("status", colour="Red"): "**Done** **Red**",
        macro("chart", key="setting") + macro("view-file", name=file): "a.pdf",
        f"<p>Ask&nbsp;{mention('ann')}{mention('bob')}</p>": "Ask @Ann @Bob",
        f'<ac:link><ri:attachment ri:filename="a.pdf">{page}</ri:attachment></ac:link>': "a.pdf",
        f"<ac:link>{page}\n<ac:link-body>the lab</ac:link-body></ac:link>": "the lab",
        f'<ac:link>{page}<ac:link-body /></ac:link><ac:link ac:anchor="Costs" />': "R&D Costs",
        f'<ac:image ac:alt="A map">{file}<ac:caption>Sites</ac:caption></ac:image>': "A map Sites",
        '<span style="text-decoration: line-through;">40</span> 45': "~~40~~ 45",
        "<ac:layout-cell>Left</ac:layout-cell><ac:layout-cell>Right</ac:layout-cell>": "Left Right",
        f"<ac:task-list>{task('complete', 'Book')}<ac:task-list>{task('incomplete', 'Pay')}</ac:task-list>"
        "</ac:task-list>": "- [x] Book * [ ] Pay",
        extension("Ship it", "<ul><li>Ship it</li></ul>"): "- Ship it",
        extension("<p>Ship it</p>", "<p>This cannot be shown</p>"): "Ship it",
    }
    written = {storage: " ".join(read(storage).removeprefix("# Plan").split()) for storage in seen}
    assert {storage: text.removeprefix("| A | B | | --- | --- | ") for storage, text in written.items()} == seen
