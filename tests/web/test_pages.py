"""Routing. A test that takes `service` also runs against a real PullMD when PULLMD_SERVICE_URL is set.

That PullMD has to reach this machine's loopback: start it with PULLMD_ALLOWED_HOSTS=127.0.0.1.
"""

import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from kh_core.base.errors import DocumentError
from kh_core.catalog.conversion import Conversion
from kh_core.catalog.web import PullMDService
from kh_core.convert.converter import Converter
from kh_core.web.pages.pullmd import AT_ONCE, PullMDClient, PullMDUnavailable
from kh_core.web.pages.routing import PageConverter
from tests.support.site import Reply, article, prose

WALLS = {
    "consent": "<h1>Before you continue</h1><p>We use cookies and data to deliver our services.</p><p>Accept all</p>",
    "captcha": "<h1>Just a moment...</h1><p>Verify you are human by completing the action below.</p>",
    "sign-in": '<p>Members area</p><form><input name="user"><input type="password"></form>',
    "shell": '<div id="root"></div><noscript>You need to enable JavaScript to run this app.</noscript>',
    "empty": "",
}


@pytest.fixture
def read(open_fetcher):
    def read(url, service=None, **web):
        with ExitStack() as stack:
            fetcher = open_fetcher(**web)
            client = service and stack.enter_context(PullMDClient(PullMDService(**service)))
            files = stack.enter_context(Converter(Conversion()))
            return PageConverter(fetcher, files, client).convert(fetcher.get(url))

    return read


def test_with_no_service_the_main_text_is_extracted_locally(site, read):
    head = '<meta name="author" content="News Desk"><meta property="article:published_time" content="2020-03-04">'
    page = read(site.serve("/a", article("otters", head)))
    assert (page.method, page.title, page.metadata["author"]) == ("trafilatura", "About otters", "News Desk")
    assert f"{page.date:%F}" == "2020-03-04"
    assert "Part 4 of this report on otters" in page.markdown
    assert "Gift shop" not in page.markdown


def test_a_section_on_authorisation_is_not_the_author(site, read):
    section = '<section id="authorisation"><h2>Authorisation</h2><p>Ask the foreman.</p></section>'
    assert "author" not in read(site.serve("/a", f"<main>{prose('gates')}{section}</main>")).metadata


@pytest.mark.parametrize(("header", "head"), [("; charset=koi8-r", ""), ("", '<meta charset="koi8-r">')])
def test_a_page_is_decoded_as_it_declares(site, read, header, head):
    assert "выдры" in read(site.serve("/a", article("выдры", head).encode("koi8-r"), f"text/html{header}")).markdown


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_page_that_declares_no_encoding_is_decoded_by_its_bytes(site, read, encoding):
    assert "crème brûlée" in read(site.serve("/a", article("crème brûlée").encode(encoding), "text/html")).markdown


@pytest.mark.parametrize("wall", WALLS)
def test_a_wall_is_not_content(site, read, wall):
    with pytest.raises(DocumentError, match="the page is a"):
        read(site.serve("/a", f"<html><head><title>Site</title></head><body>{WALLS[wall]}</body></html>"))


@pytest.mark.parametrize("wall", WALLS)
def test_a_wall_is_not_content_though_pullmd_answers_200(site, read, service, wall):
    with pytest.raises(DocumentError, match="the page is a"):
        read(site.serve("/a", f"<html><head><title>Site</title></head><body>{WALLS[wall]}</body></html>"), service)


@pytest.mark.parametrize("body", [f"<p>Sites say that we use cookies.</p>{prose('otters')}", "<p>Open at nine.</p>"])
def test_a_short_page_or_one_about_walls_is_content(site, read, body):
    assert read(site.serve("/a", f"<html><body><article>{body}</article></body></html>")).markdown


def test_html_goes_to_pullmd_under_its_final_url(site, read, service):
    site.serve("/new", article("otters"))
    page = read(site.serve("/old", status=302, location="/new"), service)
    assert page.method.startswith("pullmd_")
    assert "Part 4 of this report on otters" in page.markdown
    assert 0.6 <= page.metadata["quality"] <= 1
    assert len(page.metadata["pullmd_share_id"]) in (8, 32)
    assert (len(site.hits("/old")), len(site.hits("/new"))) == (1, 2)


def test_an_edit_is_not_hidden_by_pullmds_cache(site, read, service):
    read(site.serve("/a", article("otters")), service)
    assert "herons" in read(site.serve("/a", article("herons")), service).markdown


def test_pullmd_can_be_sent_the_html_so_that_it_keeps_nothing(site, read, service):
    page = read(site.serve("/a", article("blåbær")), service | {"send": "html"})
    assert page.method.startswith("pullmd_")
    assert "blåbær" in page.markdown
    assert (page.metadata["pullmd_share_id"], len(site.requests)) == (None, 1)
    with pytest.raises(DocumentError, match="422"):
        read(site.serve("/b", "<html><body><p>Tiny</p></body></html>"), service | {"send": "html"})


def test_a_page_that_pullmd_refuses_as_private_is_extracted_locally(other_site, read, service):
    assert read(other_site.serve("/a", article("otters")), service).method == "trafilatura"


def test_an_origin_that_fails_pullmd_fails_that_page_and_is_no_outage(site, read, service):
    replies = iter([Reply(article("otters"))])
    site.routes["/a"] = lambda _: next(replies, Reply(status=500))
    with pytest.raises(DocumentError, match="502") as caught:
        read(f"{site.url}/a", service)
    assert caught.value.transient


def test_a_working_service_is_known_without_naming_a_page(service):
    with PullMDClient(PullMDService(**service)) as client:
        assert client.is_ready()
        assert client.takes_requests()


def test_a_wrong_token_is_the_services_fault(site, read, service):
    if not service["token"]:
        pytest.skip("this PullMD takes no token")
    with pytest.raises(PullMDUnavailable, match="token"):
        read(site.serve("/a", article("otters")), service | {"token": "pmd_wrong", "patience": "0s"})


def test_files_and_pages_behind_credentials_never_reach_pullmd(site, read, pullmd):
    service = {"url": pullmd.url, "token": pullmd.token}
    credentials = [{"host": "127.0.0.1", "headers": {"Cookie": "id=1"}}]
    assert read(site.serve("/a", article("otters")), service, credentials=credentials).method == "trafilatura"
    assert read(site.serve("/b.md", "# Otters", "application/octet-stream"), service).title == "Otters"
    with pytest.raises(DocumentError, match="PDF"):
        read(site.serve("/c", b"%PDF-1.7 damaged", "text/html"), service)
    with pytest.raises(DocumentError, match="audio/mpeg is not supported"):
        read(site.serve("/d", b"ID3", "audio/mpeg"), service)
    assert not pullmd.requests


def test_an_outage_is_waited_out_and_never_changes_the_extractor(site, read, pullmd):
    url, service = site.serve("/a", article("otters")), {"url": pullmd.url, "token": pullmd.token}
    pullmd.outage = [502]
    assert read(url, service).method == "pullmd_readability"
    pullmd.outage = [503]
    with pytest.raises(PullMDUnavailable):
        read(url, service | {"patience": "0s"})
    pullmd.__exit__()
    with pytest.raises(PullMDUnavailable, match="cannot be reached"):
        read(url, service | {"patience": "0s"})


def test_the_fetch_time_in_the_body_is_no_change(site, read, pullmd):
    url, service = site.serve("/a", article("otters")), {"url": pullmd.url, "token": pullmd.token}
    plain = read(url, service).markdown
    pullmd.writes_fetch_time = True
    assert read(url, service).markdown == plain


def test_the_page_is_read_locally_when_pullmd_gives_much_less_than_it_has(site, read, pullmd):
    terms = "".join(f"<dt>Valve {n}</dt><dd>Feeds bench {n} from the header tank.</dd>" for n in range(20))
    service = {"url": pullmd.url, "token": pullmd.token}
    page = read(site.serve("/a", article("otters").replace("</article>", f"<dl>{terms}</dl></article>")), service)
    assert (page.method, "Feeds bench 19" in page.markdown) == ("trafilatura", True)
    assert page.metadata["pullmd_share_id"] and "quality" not in page.metadata
    assert "bench 19" in read(site.serve("/b", f"<main><dl>{terms}</dl></main>"), service | {"send": "html"}).markdown


def test_what_pullmd_renders_replaces_the_shell_that_we_fetched(site, read, pullmd):
    replies = iter([Reply("<main><h1>Wildlife desk</h1><p>Fetching the latest bulletin</p></main>")])
    site.routes["/a"] = lambda _: next(replies, Reply(article("otters")))
    assert read(f"{site.url}/a", {"url": pullmd.url, "token": pullmd.token}).method == "pullmd_readability"


def test_pullmd_is_sent_no_more_at_once_than_its_renderer_takes_by_all_processes_together(site, pullmd):
    in_hand, most = [], []

    def slowly(_):
        in_hand.append(None)
        most.append(len(in_hand))
        time.sleep(0.2)
        in_hand.pop()
        return Reply(article("otters"))

    site.routes["/a"] = slowly
    holder = f"with one_of({AT_ONCE}, {pullmd.url!r}): print(flush=True); input()"
    command = [sys.executable, "-c", f"from kh_core.web.fetch.shared_files import one_of\n{holder}"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other,
        PullMDClient(PullMDService(url=pullmd.url, token=pullmd.token)) as client,
        ThreadPoolExecutor(12) as pool,
    ):
        other.stdout.readline()
        assert len(list(pool.map(client.convert, [f"{site.url}/a"] * 12, [""] * 12))) == 12
        other.kill()
    assert 1 < max(most) <= AT_ONCE - 1


def test_a_help_page_about_passwords_is_no_sign_in_form(site, read):
    question = f"<h1>Forgot your password?</h1>{prose('resets', 2)}"
    assert "Part 2" in read(site.serve("/a", f"<main>{question}</main>")).markdown
    with pytest.raises(DocumentError, match="sign-in form"):
        read(site.serve("/b", f"<main>{question}<input type=password></main>"))


def test_extraction_logs_no_url(site, read, pullmd, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    for service in (None, {"url": pullmd.url, "token": pullmd.token}):
        with pytest.raises(DocumentError):
            read(site.serve("/confidential", "<html></html>"), service)
    assert "confidential" not in caplog.text + capfd.readouterr().err


def test_a_long_page_is_read_under_a_conversions_limits(site, fetcher, read):
    url = site.serve("/long", article("otters", f"<style>{' ' * 100_000}</style>"))
    assert read(url) == read(site.serve("/short", article("otters")))
    with Converter(Conversion(timeout="0.001s")) as files, pytest.raises(DocumentError, match="took longer"):
        PageConverter(fetcher, files, None).convert(fetcher.get(url))
