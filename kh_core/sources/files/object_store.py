"""A folder in S3, Azure Blob Storage or Google Cloud Storage."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from obstore.exceptions import BaseError

from kh_core.base.buckets import open_bucket
from kh_core.base.errors import DocumentError, HubError
from kh_core.base.extras import needs_extra
from kh_core.catalog.sources.files import FolderSource
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.reader import FileReader, path_of
from kh_core.sources.files.workspace_map import MAP_FILE, WorkspaceMap
from kh_core.sources.reader import Entry, Located
from kh_core.web.fetch.quiet import silence

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

_FAILURES = (BaseError, OSError, ValueError)
_NO_PATH = re.compile(r"(^|/)\.{0,2}(/|$)|[\x00-\x1f\x7f]")
"""The keys that obstore refuses, along with every other on their page of a listing."""
_RENAME = "its key has an empty part, a part that is only dots, or a control character: rename it"


def _cause(error: Exception) -> str:
    """The service's own code where it gave one. A request's query may hold a signature."""
    text = str(error).partition("\n\nDebug source")[0]
    code = re.search(r"<Code>(\w+)</Code>", text)
    return code[1] if code else re.sub(r"\?\S+", "", " ".join(text.split()))[:300]


def _met_a_bad_key(error: Exception) -> bool:
    return "object with invalid path" in str(error)


class ObjectStoreReader(FileReader):
    """Credentials come from the environment, under the names that each cloud's own tools use."""

    inspects_at_once = 16

    def __init__(self, hub: Hub, ref: SourceRef, source: FolderSource) -> None:
        super().__init__(hub, ref, source)
        # No URL parser would do, since `#` and `?` are part of a prefix.
        self._scheme, _, place = source.folder.partition("://")
        self._bucket, _, prefix = place.partition("/")
        self._prefix = unquote(prefix).strip("/")
        self._has_begun = False

    @cached_property
    def _store(self) -> "ObjectStore":
        return open_bucket(f"{self._scheme}://{self._bucket}/{quote(self._prefix)}", {"max_retries": 4})

    def entries(self) -> Iterator[Entry]:
        try:
            workspaces = self.read_map(self._map_object)
            yield from self.flat_entries(self._files(), lambda key, item: self._entry(key, item, workspaces))
        except _FAILURES as error:
            if _met_a_bad_key(error):
                remedy = f" {needs_extra('Listing past it', 'aws')}." if self._scheme.startswith("s3") else ""
                self.could_not_list(f"The listing stops at an object, since {_RENAME}. {_cause(error)}.{remedy}")
            elif self._has_begun:
                self.could_not_list(f"A page of the bucket's listing failed: {_cause(error)}.")
            else:
                raise HubError(
                    f"The bucket of source {self.ref.name} cannot be listed, so nothing was changed: "
                    "check its URL, and the credentials in the environment.",
                    _cause(error),
                ) from None
        else:
            self.notes += workspaces.notes(self.unseen)

    def _map_object(self) -> bytes | None:
        try:
            return bytes(self._store.get(MAP_FILE).bytes())
        except FileNotFoundError:
            return None

    def _files(self) -> Iterator[tuple[str, "ObjectMeta"]]:
        accented: set[str] = set()
        for item in self._objects():
            self._has_begun = True
            # A folder's marker is listed without its last slash, and so looks just like an empty file.
            if not item["size"]:
                continue
            key = path = item["path"]
            if not path.isascii():
                composed = unicodedata.normalize("NFC", path)
                key = unicodedata.normalize("NFD", path) if composed in accented else composed
                accented.add(key)
            yield key, item

    def _objects(self) -> Iterator["ObjectMeta"]:
        last = ""
        try:
            for objects in self._store.list(chunk_size=100):
                yield from objects
                last = objects[-1]["path"]
        except _FAILURES as error:
            if not (_met_a_bad_key(error) and self._scheme.startswith("s3") and find_spec("botocore")):
                raise
            yield from self._s3_objects(after=last)

    def _s3_objects(self, after: str) -> Iterator["ObjectMeta"]:
        """The rest of a listing from S3's own client, which is slower but takes any key."""
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import get_session

        silence("botocore", "urllib3")
        prefix = self._prefix and f"{self._prefix}/"
        try:
            client = get_session().create_client("s3", os.environ.get("AWS_REGION"))
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, StartAfter=prefix + after):
                for found in page.get("Contents", ()):
                    yield {
                        "path": found["Key"].removeprefix(prefix),
                        "size": found["Size"],
                        "e_tag": found["ETag"],
                        "last_modified": found["LastModified"],
                        "version": None,
                    }
        except (BotoCoreError, ClientError) as error:
            raise OSError(str(error)) from None

    def _entry(self, key: str, item: "ObjectMeta", workspaces: WorkspaceMap) -> Entry:
        if _NO_PATH.search(key):
            return Entry(key.replace("\0", "\\0"), skipped=_RENAME)
        stamp = f"{item['size']}:{item['e_tag']}:{item['last_modified'].timestamp()}"
        location = None if key == item["path"] else item["path"].encode()
        return self.file_entry(key, stamp, item["size"], item["last_modified"], workspaces, location)

    def blocks(self, document: Located) -> Iterator[bytes]:
        try:
            found = self._store.get(path_of(document))
            self.refuse_if_large(found.meta["size"])
            yield from map(bytes, found.stream(min_chunk_size=1 << 20))
        except _FAILURES as error:
            raise DocumentError(f"it cannot be read: {_cause(error)}", transient=True) from None
