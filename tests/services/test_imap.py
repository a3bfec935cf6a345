import email
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from kh_core.base.errors import HubError
from kh_core.sources.services.quotes import MARK, without_quotes
from tests.support.hub import STAGES, prose
from tests.support.services.dovecot import dovecot, message
from tests.support.services.server import SECRET
from tests.support.traces import traces

ROOT = Path(__file__).parents[2]


def quoted(text):
    return textwrap.indent(textwrap.fill(text, 50), "> ")


@pytest.mark.servers
def test_a_mailbox_is_followed_and_left_unread(company, hub):
    with dovecot() as server:
        firm, client = company(server), server.client

        def folders():
            return {hit.id: key.partition("/")[0] for key, hit in firm.hits().items()}

        client.create_folder("Études")
        first = message("first", firm.text("first"))
        first.add_attachment(f"narwhal {prose('attached')}", filename="notes.txt")
        client.append("INBOX", first.as_bytes())
        client.append("INBOX", message("second", firm.text("second")).as_bytes())
        client.append("Bin", message("binned", firm.text("binned")).as_bytes())
        assert firm.sync() == 2
        assert len(hub.found("narwhal")) == 1
        one, two = sorted(folders())
        client.select_folder("INBOX")
        assert len(client.search("UNSEEN")) == 2

        client.move([1], "Études")
        assert (firm.sync(), folders()) == (0, {one: "Études", two: "INBOX"})

        validity = client.folder_status("Études")[b"UIDVALIDITY"]
        client.delete_folder("Études")
        client.create_folder("Études")
        client.append("Études", first.as_bytes())
        assert client.folder_status("Études")[b"UIDVALIDITY"] != validity
        assert (firm.sync(), folders()) == (0, {one: "Études", two: "INBOX"})

        reply = f"walrus agreed.\n\nAnn wrote:\n{quoted(firm.text('first'))}"
        answer = message("reply", reply, reply_to="sent")  # which the source does not hold
        answer["References"] = "<first@example.org> <sent@example.org>"
        client.append("INBOX", answer.as_bytes())
        client.append("INBOX", message("stray", quoted(firm.text("unknown")), reply_to="unknown").as_bytes())
        client.delete_messages([2])
        client.expunge()
        cursor = hub.sql("select cursor from source_cursors")
        for step in ("add_new", "keep_cursor"):
            killed = subprocess.run([sys.executable, "-m", "tests.support.killing", "worker", step, "ingest"], cwd=ROOT)
            assert (killed.returncode, hub.sql("select cursor from source_cursors")) == (-9, cursor)
        firm.sync()
        assert len(folders()) == 3 and two not in folders()
        assert len(hub.found(prose("first").split()[5])) == len(hub.found(prose("unknown").split()[5])) == 1
        assert traces(hub, SECRET) == []
        assert "INBOX" not in cursor[0][0]

        client.select_folder("Études")
        client.delete_messages([1])
        client.expunge()
        firm.sync()
        assert one not in folders()
        assert len(hub.found(prose("first").split()[5])) == 1, "the reply now holds the only copy of what it quotes"


@pytest.mark.servers
def test_a_reply_that_is_not_yet_published_regains_its_quotation_when_the_earlier_message_goes(company, hub):
    with dovecot() as server:
        firm, client = company(server), server.client
        client.append("INBOX", message("first", firm.text("first")).as_bytes())
        firm.sync()
        client.append("INBOX", message("reply", f"Agreed.\n\n{quoted(firm.text('first'))}", "first").as_bytes())
        hub.synchronise(STAGES[:2])

        client.select_folder("INBOX")
        client.delete_messages([1])
        client.expunge()
        firm.sync()
        assert len(hub.found(prose("first").split()[5])) == 1


@pytest.mark.servers
def test_it_signs_in_by_oauth_over_tls_and_checks_the_servers_name(company, hub):
    with dovecot() as server:
        firm = company(server)
        server.client.append("INBOX", message("first", firm.text("first")).as_bytes())
        oauth = {"token_url": f"{server.provider.url}/token", "client_id": "hub", "refresh_token": SECRET}
        firm.settings |= {
            "imap": f"imaps://support@localhost:{server.tls_port}/INBOX",
            "password": None,
            "oauth": oauth,
        }
        assert firm.sync() == 1
        assert hub.json("check", firm.settings["imap"])["found"] == 1
        firm.settings["imap"] = firm.settings["imap"].replace("localhost", "127.0.0.1")
        with pytest.raises(HubError):
            firm.sync()
        assert "certificate verify failed" in hub.kh("doctor", status=1).out
        hub.catalog["web"] = {}
        hub.save()
        assert "private address" in hub.kh("doctor", status=1).out


def test_a_reply_loses_only_what_it_repeats_at_length():
    said = prose("said", 60)
    earlier, short = message("earlier", f"Yes\n\n{said}\n"), said[:40]
    earlier.add_alternative(f"<p>Yes</p><p>{said}</p>", subtype="html")
    reply = message("reply", f"> {short}\nNo\n\n{quoted(said)}\nCafé at -5\n", "earlier")
    reply.add_alternative(f"<p>No</p><blockquote><p>{said}</p></blockquote><p>Café at -5</p>", subtype="html")
    plain, html = email.message_from_bytes(without_quotes(reply.as_bytes(), earlier.as_bytes())).get_payload()
    assert plain.get_payload(decode=True).decode() == f"> {short}\nNo\n\n{MARK}\nCafé at -5\n"
    assert (
        html.get_payload(decode=True).decode().startswith(f"<p>No</p><blockquote><p>{MARK}\n</p></blockquote><p>Café")
    )
    assert without_quotes(reply.as_bytes(), message("other", prose("other")).as_bytes()) == reply.as_bytes()


def test_a_quotation_is_found_from_its_first_line_though_that_line_also_stands_earlier():
    said = prose("said", 60)
    earlier, reply = message("earlier", f"Yes\nNo\nYes\n{said}\n"), message("reply", f"> Yes\n{quoted(said)}\nAgreed\n")
    shortened = email.message_from_bytes(without_quotes(reply.as_bytes(), earlier.as_bytes()))
    assert shortened.get_payload(decode=True).decode() == f"{MARK}\nAgreed\n"
