"""How a repository is reached: by which protocol, at which addresses, and with which credentials."""

import os
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import httpx

from kh_core.base.git_addresses import SCP_LIKE
from kh_core.base.urls import DEFAULT_PORTS, is_web_url
from kh_core.catalog.file import typed_path
from kh_core.catalog.web import Web
from kh_core.sources.files.git.program import Config, Git, GitError, git_version
from kh_core.web.fetch.addresses import AddressPolicy, is_address
from kh_core.web.fetch.connections import host_name
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import credentials_for
from kh_core.web.fetch.git_refs import repository_at

WITHOUT_FILES = "blob:none"
PARTIAL = (("remote.origin.promisor", "true"), ("remote.origin.partialCloneFilter", WITHOUT_FILES))
"""Tells git that the content of files is left out on purpose."""

_PINS_SINCE = (2, 37)  # an earlier git ignores http.curloptResolve
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
_LOCAL_SERVER = "GIT_NO_LAZY_FETCH=1 git -c 'safe.directory=*' -c uploadpack.allowFilter=true upload-pack"
"""A repository on a disk is only ever served. upload-pack is the one command that is made for those of strangers."""


class Remote:
    def __init__(self, address: str, home: Path, web: Web) -> None:
        self._address, self._home, self._web = address, home, web
        self._seconds = max(1, round(web.timeout.total_seconds()))
        self._moved_to: str | None = None

    def find(self, git: Git, ref: str) -> str:
        """The object that a ref names now. The server lists all its refs for this, which may be megabytes."""
        if _OBJECT_ID.fullmatch(ref):
            return ref
        impatient = self._impatient(git).configured([("protocol.version", "0")])  # which takes one request
        names = [ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}"]
        listed = (line.partition("\t") for line in self._run(impatient, "ls-remote", "origin").split("\n"))
        found = {name: object_id for object_id, _, name in listed if _OBJECT_ID.fullmatch(object_id)}
        for name in filter(found.__contains__, names):
            return found[name]
        raise GitError(f"it has no branch or tag {ref}")

    def fetch_ref(self, git: Git, ref: str) -> str:
        """Fetches what a ref names now, and gives its id. Only a fetch asks the server about that one ref alone."""
        if _OBJECT_ID.fullmatch(ref):
            return ref
        options = ("--write-fetch-head", f"--filter={WITHOUT_FILES}", "--update-shallow", "--stdin")
        try:
            self._run(self._impatient(git).configured(PARTIAL), *_FETCH, *options, "origin", lines=[ref])
            return git.run("rev-parse", "--verify", "FETCH_HEAD").strip()
        finally:
            (git.folder / "FETCH_HEAD").unlink(missing_ok=True)  # it holds the URL

    def fetch(self, git: Git, object_ids: Iterable[str]) -> None:
        """Fetches commits or files. A server that can filter sends no other file's content along with them."""
        options = (f"--filter={WITHOUT_FILES}", "--update-shallow", "--stdin")
        self._run(git.configured(PARTIAL), *_FETCH, *options, "origin", lines=list(object_ids))

    def fetch_snapshot(self, git: Git, ref: str) -> None:
        """Fetches every file of a ref, for a server that will not give single ones."""
        self._run(git, *_FETCH, "--depth=1", "--stdin", "origin", lines=[self.find(git, ref)])

    def _impatient(self, git: Git) -> Git:
        deadline = time.monotonic() + self._seconds

        def checkpoint() -> None:
            git.checkpoint()
            if time.monotonic() > deadline:
                raise GitError("it did not answer in time")

        return replace(git, checkpoint=checkpoint)

    def _run(self, git: Git, *arguments: str, lines: Iterable[str] = ()) -> str:
        try:
            try:
                return self._connected(git).run(*arguments, lines=lines)
            except GitError as error:
                if self._moved_to or not re.search(r"returned error: 30\d", str(error)):
                    raise
            # git would follow a redirect to any address, so the guarded fetcher follows it instead.
            self._moved_to = repository_at(self._address, self._web)
            return self._connected(git).run(*arguments, lines=lines)
        except FetchError as error:
            raise GitError(error.reason) from None

    def _connected(self, git: Git) -> Git:
        address = self._address
        scheme, is_url, place = address.partition("://")
        if is_url and scheme in DEFAULT_PORTS:
            trusted = os.environ.get("SSL_CERT_FILE")
            config = [*self._http_config(), *([("http.sslCAInfo", trusted)] if trusted else [])]
            return git.configured(config, GIT_ALLOW_PROTOCOL="http:https")
        if SCP_LIKE.match(address) or (is_url and scheme in ("ssh", "git")):
            if ":" in place.partition("/")[0].rpartition("@")[0]:
                raise GitError("a password in its URL would reach the command line of ssh: use a key")
            options = (
                "BatchMode=yes", "StrictHostKeyChecking=yes", f"ConnectTimeout={self._seconds}",
                f"ServerAliveInterval={self._seconds}",
            )  # fmt: skip
            ssh = " -o ".join([os.environ.get("GIT_SSH_COMMAND", "ssh"), *options])
            return git.configured([("remote.origin.url", address)], GIT_ALLOW_PROTOCOL="ssh:git", GIT_SSH_COMMAND=ssh)
        if is_url and scheme != "file":
            raise GitError("write a path, or an https://, ssh:// or git:// URL")
        url = address if is_url else (self._home / typed_path(address)).absolute().as_uri()
        config = [("remote.origin.url", url), ("remote.origin.uploadpack", _LOCAL_SERVER)]
        return git.configured(config, GIT_ALLOW_PROTOCOL="file")

    def _http_config(self) -> Config:
        """Holds git to the fetcher's rules: addresses that have been checked, and credentials for this host only."""
        try:
            first, url = httpx.URL(self._address), httpx.URL(self._moved_to or self._address)
            if not is_web_url(self._address) or first.query or first.fragment:
                raise ValueError
            host = host_name(url)
        except (httpx.InvalidURL, ValueError):
            raise GitError("its URL is not well formed: percent-encode any / ? or # in a password") from None
        policy = AddressPolicy(self._web.allow_private_hosts)
        addresses = policy.permitted(host)
        if not is_address(host) and not policy.allows_any_address(host) and git_version() < _PINS_SINCE:
            raise GitError(
                "this git cannot be held to an address that was checked: install git 2.37 or later, "
                f"or trust {host} by naming it in web.allow_private_hosts"
            )
        pinned = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
        pin = f"{url.raw_host.decode()}:{url.port or DEFAULT_PORTS[url.scheme]}:{pinned}"
        headers = credentials_for(self._web, url, first)
        return [
            ("remote.origin.url", str(url.copy_with(userinfo=b""))),
            ("http.followRedirects", "false"),
            ("http.proxy", ""),
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", str(self._seconds)),
            *([] if is_address(host) else [("http.curloptResolve", pin)]),
            *(("http.extraHeader", f"{name}: {value}") for name, value in headers.items()),
        ]
