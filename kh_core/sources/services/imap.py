"""A mailbox's folders over IMAP. Nothing in it is changed, and no message is marked as read."""

import hashlib
import re
import ssl
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from email.message import Message
from email.parser import BytesHeaderParser
from functools import cached_property
from ipaddress import ip_address
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from kh_core.base.change_log import CursorExpired, Removed
from kh_core.base.errors import DocumentError
from kh_core.base.keys import lies_under, name_of, shown_key, slot_of
from kh_core.catalog.sources.services import ImapSource
from kh_core.convert.converter import Converter
from kh_core.convert.result import Converted
from kh_core.db.knowledge import services as sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Token as Job
from kh_core.sources.services.api import Token
from kh_core.sources.services.items import Item, path_of
from kh_core.sources.services.quotes import without_quotes
from kh_core.sources.services.reader import Change, ServiceReader
from kh_core.web.fetch.addresses import AddressPolicy
from kh_core.web.fetch.quiet import silence

_NOT_FOLDERS = {b"\\noselect", b"\\nonexistent"}
_UNWANTED = {b"\\trash", b"\\junk", b"\\drafts"}
_STATUS = (b"UIDVALIDITY", b"UIDNEXT", b"MESSAGES")
_HEADER = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID IN-REPLY-TO REFERENCES)]"
_BATCH, _MOST_FOLLOWED = 500, 10


class _Pinned(ssl.SSLContext):
    """Checks the certificate against the server's name, though we connect to the address that the policy passed."""

    name: str

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["server_hostname"] = self.name
        return super().wrap_socket(*arguments, **options)


class ImapReader(ServiceReader):
    """A message's id is UIDVALIDITY:UID:FOLDER. One that has moved has a new id, and is known by its content.

    The cursor holds each folder's status and UIDs, under a mark of its name.
    Mail cannot arrive or leave without changing that status.
    """

    source: ImapSource

    def __init__(self, hub: Hub, ref: SourceRef, source: ImapSource) -> None:
        super().__init__(hub, ref, source)
        self._turn = threading.Lock()
        self._server: Any = None
        self._selected: tuple[str, int] | None = None
        self._refusal: str | None = None

    @cached_property
    def _library(self) -> Any:
        silence("imapclient")
        return self.import_extra("imapclient", "imap")

    def _connect(self) -> Any:
        host, is_tls, web = self.address.hostname or "", self.address.scheme == "imaps", self.hub.catalog.web
        tls = _Pinned(ssl.PROTOCOL_TLS_CLIENT)
        tls.name = host
        tls.load_default_certs()
        *others, last = AddressPolicy(web.allow_private_hosts).permitted(host)
        options = {"port": self.address.port, "ssl": is_tls, "ssl_context": tls, "timeout": web.timeout.total_seconds()}
        for address in others:
            with suppress(OSError):
                server = self._library.IMAPClient(address, **options)
                break
        else:
            server = self._library.IMAPClient(address := last, **options)
        self.held.callback(_hang_up, server)
        server.normalise_times = False
        if not is_tls and not ip_address(address).is_loopback:  # a password never crosses a network in the clear
            server.starttls(tls)
        user = unquote(self.address.username or "")
        try:
            if self.source.oauth:
                server.oauth2_login(user, Token(self.client, self._login)().removeprefix("Bearer "))
            elif (password := self.needed("password")).isascii():
                server.login(user, password)
            else:
                server.plain_login(user, password)
        except self._library.exceptions.LoginError:
            # To try again for each message could lock the account.
            self._refusal = "the login was refused: check the user and the credential, and that IMAP is turned on"
            raise DocumentError(self._refusal, transient=True) from None
        return server

    def _login(self) -> tuple[str, dict[str, str]]:
        oauth = self.source.oauth
        assert oauth
        form = oauth.model_dump(exclude={"token_url"}, exclude_none=True)
        return oauth.token_url, form | {"grant_type": "refresh_token" if oauth.refresh_token else "client_credentials"}

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        """The server, for one thread at a time. After an error, the next use connects afresh."""
        failures = (OSError, self._library.exceptions.IMAPClientError)
        with self._turn:
            if self._refusal:
                raise DocumentError(self._refusal, transient=True)
            try:
                self._server = self._server or self._connect()
                yield self._server
            except failures as error:
                _hang_up(self._server)
                self._server = self._selected = None
                # The server's own words may name a folder.
                cause = str(error) if isinstance(error, OSError) else "it refused a command, or hung up"
                raise DocumentError(f"the mail server cannot be read: {cause}", transient=True) from None

    def _select(self, server: Any, folder: str) -> int:
        """Opens a folder read-only, and gives its UIDVALIDITY."""
        if not self._selected or self._selected[0] != folder:
            self._selected = folder, server.select_folder(folder, readonly=True)[b"UIDVALIDITY"]
        return self._selected[1]

    @cached_property
    def _folders(self) -> dict[str, str]:
        """The path of each folder to read: the URL's and those below it, less the bin, the junk and the drafts."""
        top, folders, unwanted = unquote(self.address.path).strip("/"), dict[str, str](), list[str]()
        top = "INBOX" if top.upper() == "INBOX" else top
        with self._connection() as server:
            listed = server.list_folders()
        for flags, delimiter, name in listed:
            marks = {flag.lower() for flag in flags}
            path = path_of(str(name).split(delimiter.decode()) if delimiter else [str(name)])
            if marks & _UNWANTED and not lies_under(top, path):
                unwanted.append(f"{path}/")
            elif not marks & _NOT_FOLDERS and lies_under(path, top):
                folders[str(name)] = path
        if not folders:
            raise DocumentError("the mailbox has no such folder, or the login needs the right to look it up")
        return {name: path for name, path in folders.items() if not path.startswith(tuple(unwanted))}

    def changes(self, cursor: Any) -> Iterator[Change]:
        if cursor is not None and cursor.keys() - set(map(self.label, self._folders)):
            raise CursorExpired
        self.cursor = {}
        for folder in self._folders:
            self.checkpoint()
            before, ranges = (cursor or {}).get(label := self.label(folder), (None, []))
            with self._connection() as server:
                said = server.folder_status(folder, _STATUS)
                if (status := [said[name] for name in _STATUS]) == before:
                    self.cursor[label] = before, ranges
                    continue
                self._selected = None
                validity, uids = self._select(server, folder), set(server.search("ALL"))
            if before and before[0] != validity:
                raise CursorExpired
            known = {uid for first, last in ranges for uid in range(first, last + 1)}
            yield from (Removed(_id(validity, uid, folder)) for uid in known - uids)
            yield from self._items(folder, validity, sorted(uids - known))
            self.cursor[label] = [validity, status[1], len(uids)], _ranges(uids)

    def look_up(self, ids: list[str]) -> Iterable[Item]:
        wanted = defaultdict[tuple[str, int], list[int]](list)
        for validity, uid, folder in map(_parts, ids):
            if folder in self._folders:
                wanted[folder, validity].append(uid)
        return [item for (folder, validity), uids in wanted.items() for item in self._items(folder, validity, uids)]

    def _items(self, folder: str, validity: int, uids: list[int]) -> Iterator[Item]:
        mailbox = f"imap://{self.address.netloc}/{quote(folder)};UIDVALIDITY={validity}"
        for start in range(0, len(uids), _BATCH):
            self.checkpoint()
            with self._connection() as server:
                if self._select(server, folder) != validity:
                    return
                found = server.fetch(uids[start : start + _BATCH], ["RFC822.SIZE", "INTERNALDATE", _HEADER])
            for uid, said in found.items():
                header = next((value for name, value in said.items() if name.startswith(b"BODY[")), None)
                if header is None:  # it was expunged meanwhile
                    continue
                id_, arrived = _id(validity, uid, folder), said.get(b"INTERNALDATE")
                headers = BytesHeaderParser().parsebytes(header)
                name, thread = _file_name(headers.get("Message-ID") or id_), " ".join(map(self.label, _thread(headers)))
                path, url = f"{self._folders[folder]}/{name}", f"{mailbox}/;UID={uid}"
                yield Item(
                    id_, path, "1", said[b"RFC822.SIZE"], url, arrived and arrived.astimezone(UTC), detail=thread
                )

    def note_listed(self) -> None:
        """When a message goes, its replies are converted again, since they may have left their quotations to it."""
        super().note_listed()
        knowledge = self.hub.knowledge
        if gone := [self.label(_name_in(key)) for key in sql.newly_missing.all(knowledge)]:
            replies = sql.keys_naming.all(knowledge, words=gone, **self.where)
            sql.convert_again.run(knowledge, keys=replies, **self.where)

    def download(self, id_: str, detail: str | None) -> bytes:
        validity, uid, folder = _parts(id_)
        with self._connection() as server:
            found = server.fetch([uid], ["BODY.PEEK[]"]) if self._select(server, folder) == validity else {}
        if not (data := found.get(uid, {}).get(b"BODY[]")):
            raise DocumentError("the message is no longer in its folder", transient=True)
        return bytes(data)

    def converter_for(self, path: str) -> str:
        """What a reply loses depends on what else its source holds, so no other source may share its conversion."""
        return f"{super().converter_for(path)} quotes/1 source={self.ref.name}"

    def convert(
        self, jobs: Iterable[tuple[Job, str, bytes]], converter: Converter
    ) -> Iterator[tuple[Job, Converted | DocumentError]]:
        return super().convert(((job, name, self._unquoted(data)) for job, name, data in jobs), converter)

    def _unquoted(self, data: bytes) -> bytes:
        """A reply loses what it repeats of the latest message of its thread that the source holds.

        That need not be the one that it answers, which often lies among the sent mail.
        """
        for name in _thread(BytesHeaderParser().parsebytes(data[:100_000])):
            if name in self._held_messages:
                with suppress(DocumentError):
                    return without_quotes(data, self.download(self._held_messages[name], None))
        return data

    @cached_property
    def _held_messages(self) -> dict[str, str]:
        """The id of each document, by its file name."""
        keys = sql.present_keys.all(self.hub.knowledge, **self.where)
        return {_name_in(key): slot_of(key) for key in keys}

    def try_rights(self) -> str:
        for folder in self._folders:
            try:
                with self._connection() as server:
                    self._select(server, folder)
            except DocumentError as error:
                raise DocumentError(f"{error}: the login needs the right to read each folder") from None
        return f"Its folders ({len(self._folders)}) can be read."


def _hang_up(server: Any) -> None:
    with suppress(OSError):
        if server:
            server.shutdown()


def _id(validity: int, uid: int, folder: str) -> str:
    return f"{validity}:{uid}:{quote(folder, safe='')}"


def _parts(id_: str) -> tuple[int, int, str]:
    validity, uid, folder = id_.split(":")
    return int(validity), int(uid), unquote(folder)


def _file_name(message_id: object) -> str:
    """Not the subject, which many messages share, and which a transform may be there to hide."""
    return hashlib.sha256(str(message_id).strip().encode(errors="replace")).hexdigest()[:16] + ".eml"


def _name_in(key: str) -> str:
    return name_of(shown_key(key))


def _thread(headers: Message) -> list[str]:
    """The file names of the messages that one follows, the latest first."""
    ids = re.findall(r"<[^<>]+>", f"{headers.get('References', '')} {headers.get('In-Reply-To', '')}")
    own = _file_name(headers.get("Message-ID"))
    return [name for name in dict.fromkeys(map(_file_name, reversed(ids))) if name != own][:_MOST_FOLLOWED]


def _ranges(uids: set[int]) -> list[tuple[int, int]]:
    runs = (list(run) for _, run in groupby(enumerate(sorted(uids)), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
