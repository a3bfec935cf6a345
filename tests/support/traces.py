"""Everything that a hub has stored, as text, to search for what should be gone."""

import gzip
import os
import subprocess

from kh_core.db.embedded.installation import installation
from kh_core.db.servers import Servers


def unpacked(name, content):
    return gzip.decompress(content) if name.endswith(".gz") else content


def archive_of(hub):
    folder = hub.home / ".kh" / "archive"
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): unpacked(path.name, path.read_bytes()) for path in files}


def dumps_of(hub):
    servers = Servers(hub.home / ".kh", hub.mode)
    urls = {server: servers.url(server, "owner") for server in ("platform", "knowledge")}
    urls["dagster"] = servers.dagster_url().replace("+psycopg2", "")
    environment = os.environ | {"LD_LIBRARY_PATH": str(installation() / "lib")}
    pg_dump = installation() / "bin" / "pg_dump"
    return {
        name: subprocess.check_output([pg_dump, "--exclude-schema=extensions", url], env=environment)
        for name, url in urls.items()
    }


def logs_of(hub):
    state = hub.home / ".kh"
    files = [*state.glob("*.log"), *(state / "dagster").rglob("*")]
    return {str(path.relative_to(state)): path.read_bytes() for path in files if path.is_file()}


def holding(places, *words):
    """The places that hold a word, plainly or as the hexadecimal digits of a bytea."""
    forms = [form.lower().encode() for word in words for form in (word, word.encode().hex())]
    return sorted(name for name, content in places.items() if any(form in content.lower() for form in forms))


def traces(hub, *words):
    hub.dagster()  # so that Dagster holds what the syncs have reported
    return holding(dumps_of(hub) | logs_of(hub) | archive_of(hub), *words)
