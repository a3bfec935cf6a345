import html
import json
import os
import shutil
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest
from bs4 import BeautifulSoup

from kh_app.dagster_setup.factory import build_definitions
from kh_core.digests import sending
from tests.support.news import BRIDGES, MailServer, entry, feed, follow, held, on, told
from tests.support.traces import archive_of, dumps_of, holding, logs_of
from tests.support.webhook import Webhook

SAMPLES = Path(__file__).parents[1] / "samples" / "awkward"
HOSTILE = "Zebra <img src=x onerror=alert(1)> & bids"
ATOM = f"""<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom"><title>Gazette</title><id>urn:gazette</id><updated>2027-01-01T09:00:00Z</updated>
  <entry><id>urn:gazette:1</id><title type="text">{html.escape(HOSTILE)}</title><updated>2027-01-01T09:00:00Z</updated>
    <link href="https://news.invalid/zebra"/><content type="text">{on(BRIDGES, "zebra")}</content></entry>
</feed>"""


def send_to(hub, *urls, at="07:00"):
    hub.dataset["interests"]["bids"]["digest"] = {"at": at, "to": list(urls)}
    hub.save()


def due(hub, now):
    with hub.core() as core:
        return {(day, name) for day, names in sending.due(core, "default", now).items() for name in names}


@pytest.mark.slow
def test_feeds_that_the_sensor_polls_become_one_mail_and_dagster_learns_no_title(news, site, tick):
    quay = {"id": "1", "url": "https://news.invalid/quay", "title": "Quayside", "content_text": on(BRIDGES, "quay")}
    as_json = json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "Notices", "items": [quay]})
    news.sources["news"]["feeds"] = [news.sources["news"]["feeds"], site.serve("/a", ATOM), site.serve("/j", as_json)]
    news.sources["news"]["feeds"].append(
        site.serve("/films.xml", (SAMPLES / "feed-video-description.xml").read_bytes())
    )
    site.serve("/watch-1.htm", (SAMPLES / "watch-1.htm").read_bytes())
    news.dataset["interests"]["bids"]["about"]["turning"] = "Turning a hornbeam bowl on the lathe"
    news.dataset["interests"]["quiet"] = {"sources": ["news"], "about": {"none": "volcano ash"}}

    def run(request):
        job = definitions.resolve_job_def(request.job_name or "send_digests")
        given = {"run_config": request.run_config, "partition_key": request.partition_key, "tags": request.tags}
        assert job.execute_in_process(instance=tick.instance(), **given).success

    def scheduled():
        given = {"instance": tick.instance(), "resources": definitions.resources}
        given |= {"repository_def": definitions.get_repository_def(), "scheduled_execution_time": datetime.now(UTC)}
        with dg.build_schedule_context(**given) as context:
            return definitions.resolve_schedule_def("daily_digests").evaluate_tick(context).run_requests

    with MailServer() as server:
        news.dataset["interests"]["quiet"]["digest"] = {"at": "00:00", "to": server.url}
        send_to(news, server.url, at="00:00")
        definitions = build_definitions(news.home)
        assert scheduled() == []
        (ingest,) = tick("feed_sensor")
        run(ingest)
        (request,) = scheduled()
        for _ in range(2):
            run(request)
        run(dg.RunRequest(partition_key=request.partition_key))
        assert scheduled() == []

    news.dataset["interests"]["wild"]["about"]["otters"] = "football cup final"
    news.save()
    (scoring,) = (request for request in tick("curation_sensor") if request.job_name == "score_interests")
    run(scoring)
    assert held(news, "wild") == ["derby"]

    (mail,) = server.mails
    assert mail["Subject"] == f"Digest for bids, {request.partition_key}: 5 new"
    body = mail.get_body(["html", "plain"])
    shown = (
        BeautifulSoup(body.get_content(), "lxml").text if body.get_content_subtype() == "html" else body.get_content()
    )
    assert all(f"https://news.invalid/{name}" in shown for name in ("mill", "harbour", "zebra", "quay"))
    assert all(each in " ".join(shown.split()) for each in ("spalted hornbeam", f"{site.url}/watch-1.htm"))
    assert ("holt" in shown, HOSTILE in " ".join(shown.split())) == (False, True)
    stored = dumps_of(news)
    assert holding(stored | logs_of(news) | archive_of(news), "hushed-team") == []
    assert holding(stored | logs_of(news), "zebra", "quayside") == ["knowledge"]


@pytest.mark.longer
def test_a_digest_is_due_at_its_time_and_is_tried_again_only_where_it_failed(news, site):
    news.catalog["night_window"]["timezone"] = "UTC"
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    with Webhook() as hook, Webhook(status=500) as broken:
        send_to(news, hook.url, broken.url)
        news.synchronise()
        assert due(news, today + timedelta(hours=6)) == set()
        assert (today.date(), "bids") in due(news, today + timedelta(hours=7))
        failure = news.kh("digest", "bids", "--send", status=1).err
        assert ("destination 2 of bids" in failure, "127.0.0.1" in failure) == (True, False)
        assert (today.date(), "bids") in due(news, today + timedelta(days=1))
        broken.status = 200
        assert [news.json("digest", "bids", "--send")["sent"] for _ in range(2)] == [1, 0]
        assert (len(hook.received), len(broken.received)) == (1, 2)

        feed(site, "news", entry("canal", BRIDGES))
        news.synchronise()
        assert news.json("digest", "bids", "--send")["sent"] == 0
        tomorrow = today + timedelta(days=1)
        assert [name for _, name in due(news, today + timedelta(hours=23, minutes=59)) if name == "bids"] == []
        assert (tomorrow.date(), "bids") in due(news, tomorrow + timedelta(hours=7))
        news.kh("withdraw", "https://news.invalid/canal", "--yes")
        assert (tomorrow.date(), "bids") not in due(news, tomorrow + timedelta(hours=7))
        assert news.json("digest", "bids", "--send", "--day", tomorrow.date())["sent"] == 0


@pytest.mark.longer
def test_a_refused_mail_goes_out_on_a_later_day_and_only_to_those_who_lack_it(news):
    def recipients():
        return sorted(mail["To"].partition("@")[0] for mail in server.mails)

    with MailServer() as server:
        send_to(news, f"{server.url},away@example.org")
        news.synchronise()
        server.refuses = ["away@example.org"]
        for _ in range(2):
            news.kh("digest", "bids", "--send", status=1)
        assert recipients() == ["hushed-team"]
        for table in ("digests", "digest_items"):
            news.sql(f"update {table} set day = day - 1")
        server.refuses = []
        assert [news.json("digest", "bids", "--send")["sent"] for _ in range(2)] == [1, 0]
        assert recipients() == ["away", "hushed-team"]


@pytest.mark.slow
def test_a_run_that_is_killed_as_its_mail_is_taken_sends_no_second_and_says_so(news):
    with MailServer() as server:
        send_to(news, server.url)
        news.synchronise()
        process = news.spawn("digest", "bids", "--send")
        server.on_mail = lambda: os.kill(process.pid, signal.SIGKILL)
        assert process.wait(120) == -signal.SIGKILL
        server.on_mail = None
        assert (news.json("digest", "bids", "--send")["sent"], len(server.mails)) == (0, 1)
        assert "A digest may not have gone out" in news.kh("status", status=None).out
        assert (news.json("digest", "bids", "--send", "--again")["sent"], len(server.mails)) == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("way_back", ["restore", "rebuild"])
def test_no_restore_or_rebuild_loses_a_mark_gives_back_an_entry_or_sends_again(embedded_hub, site, night, way_back):
    hub, items = embedded_hub, [entry("mill", BRIDGES), entry("harbour", BRIDGES), entry("holt", "otter habitat")]
    hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}
    hub.sources["news"] = feed(site, "news", *items)
    del hub.sources["docs"]
    follow(
        hub,
        **{
            name: {"sources": "news", "about": {"a": about}}
            for name, about in (("bids", BRIDGES), ("wild", "otter habitat"))
        },
    )
    with Webhook() as hook:
        send_to(hub, hook.url)
        hub.synchronise()
        hub.kh("backup")
        night(hub)
        feed(site, "news", *items, entry("canal", BRIDGES), entry("weir", BRIDGES))
        hub.dataset["interests"]["wild"]["sources"] = []
        hub.save()
        hub.synchronise()
        for name in ("mill", "weir"):
            hub.kh("interests", "mark", "bids", f"https://news.invalid/{name}", "--not-relevant")
        hub.kh("digest", "bids", "--send")

        if way_back == "restore":
            hub.kh("restore", "--yes")
        else:
            hub.kh("down")
            shutil.rmtree(hub.home / ".kh/knowledge")
            hub.kh("up")
        assert (held(hub, "bids"), held(hub, "wild")) == (["harbour"], [])
        hub.synchronise()
        assert told(hub, "bids") == held(hub, "bids") == ["canal", "harbour"]
        for days in (0, 1):
            hub.kh("digest", "bids", "--send", "--day", (datetime.now() + timedelta(days=days)).date())
        assert len(hook.received) == 1
