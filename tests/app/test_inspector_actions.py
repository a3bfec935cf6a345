import html
import random
import re
import subprocess

import httpx
import pytest

from kh_app.inspector import desk, paging
from kh_app.inspector.differences import compared
from kh_app.server.background import BackgroundSyncs
from kh_core.base.errors import Outdated
from kh_core.db.knowledge import answers as answers_sql
from kh_core.operations import curation, reviews
from tests.support.hub import eventually, page, prose
from tests.support.inspector import decide, inspector, link, press, read, texts

DOCS, INBOX = "/sources/default/docs", "/sources/default/inbox"


@pytest.fixture(autouse=True)
def syncs(monkeypatch):
    """The sources that the inspector asks to sync. The tests sync them without starting a process."""
    asked = []
    monkeypatch.setattr(BackgroundSyncs, "ask", lambda _, ref: asked.append(str(ref)))
    return asked


def hold(hub, removed):
    for number in removed:
        (hub.docs / f"{number}.md").unlink()
    hub.ingest(status=3)


@pytest.mark.longer
def test_a_hold_is_approved_once_by_a_named_person_from_a_current_page_of_our_own(hub, syncs):
    hub.write_pages(14)
    hub.synchronise()
    hold(hub, range(12))
    with inspector(hub) as http:
        assert not read(http, DOCS, "form[method=post]") and read(http, DOCS, ".notice code")[0].startswith(
            "kh approve"
        )
        assert "put the files back. The hold then ends by itself" in read(http, DOCS, ".notice")[0]
        assert "--curate" in http.post("/actions/approve").text

    with inspector(hub, curate=True) as http:
        assert "remove 12 documents" in read(http, "/", ".waiting")[0] and link(http, "/", ".waiting") == DOCS
        shown = http.get(DOCS)
        assert "frame-ancestors 'none'" in shown.headers["Content-Security-Policy"]
        proposal = press(http, shown, "Approve")
        assert texts(proposal, ".effects li")[0] == "The hub will remove 12 documents."

        for form in (shown, proposal):
            for headers in (
                {"Origin": "https://other.example"},
                {"Origin": "http://127.0.0.1:1"},
                {"Origin": "null"},
                {"Sec-Fetch-Site": "same-site"},
                {"Host": "other.example", "Origin": "http://other.example"},
            ):
                assert press(http, form, "Approve", headers).status_code == 403
            assert press(http, form, "Approve", token="").status_code == 403
        assert http.get("/confirm").status_code == http.get("/actions/approve").status_code == 404

        hold(hub, [12])
        assert [press(http, form, "Approve").status_code for form in (shown, proposal, proposal)] == [409] * 3
        assert (syncs, read(http, "/decisions", "td")) == ([], [])

        proposal = press(http, http.get(DOCS), "Approve", back="//other.example")
        assert press(http, proposal, "Approve", by="x" * 201).status_code == 400
        for _ in range(2):
            done = press(http, proposal, "Approve", by="<b>Zoë")
            assert done.url.path == "/" and "remove 13 documents" in texts(done, ".done")[0]
        summary, _, by, when = read(http, "/decisions", "td")
        assert (summary, by) == ("Approved a change to docs, to remove 13 documents", "<b>Zoë")
        assert re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d", when) and syncs == ["default/docs"]
        hub.synchronise()
        assert hub.found("13", "--mode", "vector") == ["13.md"] and not read(http, "/", ".waiting")


@pytest.mark.longer
def test_an_upload_says_what_it_replaces_and_who_will_see_it_and_leaves_no_name_in_the_log(hub, sources, monkeypatch):
    def files(**contents):
        return [("files", (f"{name}.md", content.encode())) for name, content in contents.items()]

    sources(inbox={"push": True, "workspaces": ["staff"], "max_document_mb": 0.01})
    hub.synchronise()
    with inspector(hub, curate=True) as http:
        said, _ = decide(http, INBOX, "Upload", files=files(zymurgy=page("walrus")), workspaces="board, ")
        assert "Readers in board and staff will find them" in said
        hub.synchronise()
        assert hub.found("walrus", "--workspace", "board") == ["zymurgy.md"]

        proposal = press(http, http.get(INBOX), "Upload", files=files(zymurgy=page("otter"), new=page("new")))
        assert "What they replace leaves board." in texts(proposal, "li")
        assert texts(proposal, ".label, .quoted") == ["New", "new.md", "Replaced", "zymurgy.md"]
        decide(http, INBOX, "Upload", files=files(zymurgy=page("quince")), workspaces="board")
        assert press(http, proposal, "Upload").status_code == 409

        for wrong, words in (
            (files(good=page("good"), blank=""), "blank.md is empty"),
            (files(large="word " * 3000), "limit of 0.01 MB"),
            ([("files", ("a.xyz", b"\0"))], "a.xyz cannot be read"),
            (None, "at least one file"),
        ):
            refusal = press(http, http.get(INBOX), "Upload", files=wrong)
            assert refusal.status_code == 400 and words in texts(refusal, ".notice")[0]

        hub.synchronise()
        hub.kh("withdraw", "zymurgy.md", "--yes")
        _, done = decide(http, INBOX, "Upload", files=files(zymurgy=page("again"), new=page("new")))
        assert re.match(
            "Uploaded 1 file to inbox. zymurgy.md was not stored: it has been withdr", texts(done, ".done")[0]
        )
        hub.synchronise()
        assert list(hub.ids()) == ["new.md"]
        assert len(log := hub.sql("select * from kh.decision_log")) == 3 and "zymurgy" not in str(log)

        monkeypatch.setattr(desk, "MOST_MEGABYTES", 0)
        assert press(http, http.get(INBOX), "Upload", files=files(a="a")).status_code == 413


@pytest.mark.longer
def test_the_log_keeps_a_decision_that_was_cut_short_and_outlasts_a_rebuild(hub, night, monkeypatch):
    def review_and_die(*arguments, review=reviews.mark_reviewed, **options):
        review(*arguments, **options)
        raise RuntimeError("killed")

    def refuse(*_, **__):
        raise Outdated("Not now.")

    hub.sources["docs"]["review"] = {"every": "365d"}
    hub.save()
    hub.write_pages(1)
    hub.synchronise()
    night(hub)
    with inspector(hub, curate=True) as http:
        decide(http, "/records/1", "Mark as reviewed", by="Ada")
        for stand_in, status in ((refuse, 409), (review_and_die, 500)):
            monkeypatch.setattr(reviews, "mark_reviewed", stand_in)
            proposal = press(http, http.get("/records/1"), "Mark as reviewed")
            assert press(http, proposal, "", by="Bo").status_code == status
    hub.sql("drop schema kh, kh_generations cascade")
    hub.kh("up")
    with inspector(hub) as http:
        cells = read(http, "/decisions", "td")
    assert list(zip(cells[::4], cells[2::4], strict=True)) == [
        ("Marked record 1 as reviewed (begun, and not known to have ended)", "Bo"),
        ("Marked record 1 as reviewed", "Ada"),
    ]


@pytest.mark.slow
def test_served_alone_with_curate_it_syncs_an_upload_and_the_log_outlasts_a_restore(embedded_hub):
    hub = embedded_hub
    hub.sources["inbox"] = {"push": True}
    hub.save()
    hub.write_pages(1)
    hub.ingest()
    hub.kh("backup")
    with hub.spawn("inspector", "--curate", "--port", 0, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://[^/]+", process.stderr.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=60, follow_redirects=True) as http:
                decide(http, INBOX, "Upload", by="Ada", files={"files": ("a.md", page("walrus").encode())})
                eventually(lambda: hub.found("walrus", "--mode", "keyword") == ["a.md"])
                eventually(lambda: not hub.json("status")["runs"])
                hub.kh("restore", "--yes")
                assert read(http, "/decisions", "td")[::2] == ["Uploaded 1 file to inbox", "Ada"]
        finally:
            process.terminate()


def leave(hub, name, days, year, folder="docs"):
    text = f"---\ndate: {year}-01-01\n---\n# Leave\n\nHoliday is {days} days. {prose('leave', 80)}\n"
    hub.write(name, text, folder)


@pytest.mark.slow
def test_a_pair_is_confirmed_undone_and_dismissed_only_as_it_was_seen(hub, sources):
    sources(docs={"folder": "docs", "workspaces": ["staff"]}, drafts={"folder": "drafts", "workspaces": ["board"]})
    leave(hub, "old.md", 25, 2023)
    leave(hub, "new.md", 28, 2025, "drafts")
    for number in range(3):
        for name, ending in ((f"{number}.md", ""), (f"{number}-final.md", "The end.")):
            hub.write(name, f"# Note\n\n{prose(number, 80)} {ending}\n")
    hub.synchronise()
    hub.kh("duplicates")
    with inspector(hub, curate=True) as http:
        assert read(http, "/", ".waiting strong") == ["4 pairs of documents look alike"]
        pair = link(http, "/duplicates?source=drafts", "td a")
        shown = http.get(pair)
        leave(hub, "new.md", 29, 2025, "drafts")
        hub.synchronise()
        assert press(http, shown, "Confirm the newer").status_code == 409

        said, _ = decide(http, pair, "Confirm the newer", by="Ada", share="1")
        assert "Readers in staff will gain new.md" in said and hub.found("holiday", "--workspace", "staff") == [
            "new.md"
        ]
        assert hub.json("duplicates", "--state", "confirmed")[0]["decided_by"] == "Ada"
        assert "Readers in staff will lose new.md" in decide(http, pair, "Undo")[0]
        assert hub.found("holiday", "--workspace", "staff") == ["old.md"]
        decide(http, pair, "Confirm the older")
        assert hub.found("holiday") == ["old.md"]
        decide(http, pair, "Undo")
        hub.kh("duplicates")

        listing = http.get("/duplicates")
        decide(http, pair, "Dismiss")
        assert press(http, listing, "Dismiss all 4").status_code == 409
        with hub.core() as core, pytest.raises(Outdated):
            curation.undo(core, pair.split("/")[2:], seen="proposed")
        assert texts(decide(http, "/duplicates", "Dismiss all 3")[1], ".done") == ["Dismissed 3 pairs."]
        assert not read(http, "/", ".waiting") and hub.found("holiday") == ["new.md", "old.md"]


@pytest.mark.longer
def test_a_record_is_corrected_and_reviewed_and_a_refusal_gives_back_what_was_typed(hub, sources):
    sources(docs={"folder": "docs", "review": {"every": "365d", "owner": "people"}})
    leave(hub, "leave.md", "twenty-flve", 2020)
    hub.synchronise()
    record = f"/records/{hub.ids()['leave.md']}"
    with inspector(hub, curate=True) as http:
        assert read(http, "/", ".waiting strong") == ["1 document is overdue for review"]
        decide(http, "/reviews", "Mark as reviewed", by="Ada")
        assert not hub.search("holiday")[0]["review_overdue"] and not read(http, "/", ".waiting")

        editor, mended = http.get(f"{record}/correct"), "# Leave\r\n\r\nHoliday is umpteen days."
        assert "Nothing differs" in press(http, editor, "Correct").text
        _, done = decide(http, f"{record}/correct", "Correct", markdown=mended, title="Time off")
        assert texts(done, "main > .heading h1") == ["Time off indexed corrected"] and "Ada" in texts(done, "aside")[0]
        assert [(hit["title"], hit["corrected"]) for hit in hub.search("umpteen")] == [("Time off", True)]
        refusal = press(http, editor, "Correct", markdown="A long labour.")
        assert (refusal.status_code, texts(refusal, "textarea")) == (409, ["A long labour."])

        proposal = press(http, http.get(f"{record}/correct"), "Correct", markdown="---\nowner: me\n---\nMine.")
        refusal = press(http, proposal, "Correct")
        assert (refusal.status_code, texts(refusal, "textarea")) == (400, ["--- owner: me --- Mine."])

        shown = http.get(record)
        leave(hub, "leave.md", "thirty", 2020)
        hub.synchronise()
        assert press(http, shown, "Mark as reviewed").status_code == 409
        assert read(http, "/", ".waiting strong") == ["1 correction has lapsed"]
        decide(http, record, "Apply it again")
        assert hub.found("umpteen") == ["leave.md"]
        decide(http, record, "Discard the correction")
        assert (hub.found("umpteen"), hub.found("thirty")) == ([], ["leave.md"])

        proposal = press(http, http.get(f"{record}/correct"), "Correct", title="Too late", markdown=[])
        hub.kh("withdraw", "leave.md", "--yes")
        assert press(http, proposal, "Correct").status_code == 400
        for path in (record, f"{record}/correct", "/reviews?view=all", "/decisions"):
            assert not re.search("leave.md|thirty|umpteen|Time off", http.get(path).text)


@pytest.mark.longer
def test_disagreeing_answers_are_counted_and_compared_and_a_changed_one_shows_what_was_approved(hub, monkeypatch):
    def faq(name, days):
        others = "".join(f"## What is {name} {number}?\n\n{prose((name, number))}\n\n" for number in range(3))
        hub.write(
            f"{name}.md",
            f"# FAQ\n\n{others}## How long are backups kept?\n\n{prose('long', 300)}\n\nFor {days} days.\n",
        )

    def offered():
        return [hit["answer"][-12:] for hit in hub.json("answers", "search", "How long are backups kept?")]

    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    faq("a", 35)
    faq("b", 90)
    hub.synchronise()
    with inspector(hub, curate=True) as http:
        assert read(http, "/answers", ".tabs a")[0] == "Disagreeing 1"
        rivals = link(http, "/", ".waiting")
        assert read(http, rivals, "ins") == ["35", "90"] and len(read(http, rivals, "details:not([open])")) == 2
        assert read(http, link(http, rivals, ".rivals a"), "mark")[-1] == "For 35 days."

        shown = http.get(rivals)
        decide(http, rivals, "Promote")
        assert offered() == ["For 35 days."] and press(http, shown, "Dismiss").status_code == 409
        for days in (36, 37):
            faq("a", days)
            hub.synchronise()
        assert read(http, "/answers?view=review", ".sides :is(del, ins)") == ["35", "37"]
        with hub.core() as core:  # `kh find` needs this once the earlier version has gone
            (held,) = answers_sql.holding.all(core.knowledge, dataset=None, pattern="For 35 days")
        assert held.found_in == "approved answer"

        decide(http, link(http, rivals, ".actions a"), "Reword", answer="About a month.")
        assert offered() == ["out a month."] and not read(http, "/answers?view=promoted", "del")
        decide(http, rivals, "Dismiss")
        assert offered() == [] and read(http, "/answers", ".tabs a")[0] == "Disagreeing 0"
        decide(
            http, "/answers/default/new", "Add", question="How long are backups kept?", answer="Ages.", workspaces=""
        )
        assert offered() == ["Ages."]


@pytest.mark.parametrize("seed", range(3))
def test_compared_texts_stay_whole_and_differ_only_within_their_marks(seed):
    chance = random.Random(seed)
    for _ in range(50):
        pair = ["".join(chance.choices(["a", "bc", " ", "\n", "<i>", "東"], k=chance.randrange(20))) for _ in range(2)]
        marked = list(map(str, compared(*pair)))
        assert [html.unescape(re.sub("</?(del|ins)>", "", each)) for each in marked] == pair
        assert len({re.sub("<(del|ins)>[^<]*</.*?>", "", each) for each in marked}) == 1
