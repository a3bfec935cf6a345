"""Feeds whose entries are on known subjects, and a mail server, for tests of interests and digests."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from kh_core.search.library import Filters, Library
from tests.support.hub import prose
from tests.support.site import item, rss
from tests.support.ui import free_port

BRIDGES, OTTERS = "bridge repair tender", "otter habitat survey"


def on(subject, seed, words=14):
    """A text that shares enough with its subject to pass it, and too little with another such to be its story."""
    return f"{subject} {prose(seed, words)} {subject}."


def entry(name, subject, title=None, seed=None):
    return item(title or name, f"https://news.invalid/{name}", content=f"<p>{on(subject, seed or name)}</p>")


def feed(site, name, *items):
    return {"feeds": site.serve(f"/{name}.xml", rss(*items))}


def follow(hub, **workspaces):
    hub.dataset["interests"] = workspaces
    hub.save()


def name_of(key):
    return key.rpartition("/")[2]


def held(hub, workspace):
    """What a reader of the workspace is served, without any command that would bring the hub up to date."""
    with Library(hub.home) as library:
        return sorted(name_of(each.key) for each in library.documents(Filters(), allowed=[workspace]))


def told(hub, workspace, *arguments):
    return sorted(name_of(each["key"]) for each in hub.json("digest", workspace, *arguments))


class MailServer:
    """`with MailServer() as server`: `server.url` is its Apprise URL, and `server.mails` what it has taken."""

    refuses = ()
    """The addresses for which it takes no mail."""
    on_mail = None

    def __enter__(self):
        self.mails = []
        self._controller = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        self._controller.start()
        self.url = f"mailto://127.0.0.1:{self._controller.port}?from=hub@example.org&to=hushed-team@example.org"
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        if set(self.refuses) & set(envelope.rcpt_tos):
            return "451 Try again later"
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.on_mail:
            self.on_mail()
        return "250 OK"
