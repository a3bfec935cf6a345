import html
import logging
from email import message_from_bytes, policy
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from kh_core.control.notify import invalid_urls, send
from tests.support.hub import page
from tests.support.slack import TOKEN, Slack
from tests.support.ui import free_port
from tests.support.webhook import Webhook


def test_an_alert_and_its_recovery_arrive_as_plain_text():
    with Webhook() as hook:
        assert send([hook.url], "Failed", "a <b> & *c*", recovered=False)
        assert send([hook.url], "Well again", "fine", recovered=True)
    assert [(alert["title"], alert["message"], alert["type"]) for alert in hook.received] == [
        ("Failed", "a <b> & *c*", "failure"),
        ("Well again", "fine", "success"),
    ]


def fail_and_recover(hub, url, meanwhile=lambda: None):
    """Two syncs fail, with `meanwhile` between them, and a third succeeds. Gives the error."""
    hub.catalog["alerts"] = [url]
    hub.sources["docs"]["folder"] = "later"
    hub.save()
    hub.ingest(status=1)
    meanwhile()
    error = hub.ingest(status=1)["error"]
    hub.write("a.md", page("a"), "later")
    hub.ingest()
    return error


def test_a_mail_server_gets_a_fault_once_and_then_its_recovery(hub):
    mails = []

    async def keep(server, session, envelope):
        mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=keep), hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    server.start()
    try:
        error = fail_and_recover(hub, f"mailto://127.0.0.1:{server.port}?from=hub@example.org&to=team@example.org")
    finally:
        server.stop()
    assert [(to, mail["Subject"]) for to, mail in mails] == [
        (["team@example.org"], "A run of default/docs failed"),
        (["team@example.org"], "Recovered: A run of default/docs failed"),
    ]
    assert error in html.unescape(mails[0][1].get_body().get_content()).replace("\xa0", " ")


def test_an_alert_that_slack_refuses_is_sent_again_and_its_token_is_printed_nowhere(hub, monkeypatch, caplog):
    from apprise.plugins.slack import NotifySlack

    def reopen():
        assert slack.messages == []
        slack.is_archived = False

    caplog.set_level(logging.DEBUG)
    with Slack() as slack:
        monkeypatch.setattr(NotifySlack, "webhook_url", slack.url)
        slack.is_archived = True
        error = fail_and_recover(hub, f"https://hooks.slack.com/services/{TOKEN}", reopen)
    fault, recovery = (message["attachments"][0] for message in slack.messages)
    assert (fault["title"], error in fault["text"]) == ("A run of default/docs failed", True)
    assert recovery["title"] == "Recovered: A run of default/docs failed"
    assert "s3cret" not in caplog.text + hub.kh("status").out


def test_a_broken_destination_stops_no_other_and_no_url_is_logged(caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with Webhook(status=500) as broken, Webhook() as hook:
        urls = ["nonsense://s3cret", broken.url + "/s3cret", hook.url]
        assert invalid_urls(urls) == [0]
        assert not send(urls[:2], "t", "b", recovered=False)
        assert send(urls, "t", "b", recovered=False)
    assert len(hook.received) == 1
    assert "s3cret" not in caplog.text + "".join(capfd.readouterr())
