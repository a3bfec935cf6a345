import pytest

from kh_core.base.errors import HubError
from kh_core.db.embedded import creation, programs
from tests.support.postgres import managed_cluster

LOADERS = {
    "initdb: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by initdb)": "glibc 2.35",
    "dyld[64003]: Library not loaded: /opt/homebrew/opt/openssl@3/lib/libssl.3.dylib": "brew install openssl@3",
    "initdb: error while loading shared libraries: libgssapi_krb5.so.2: cannot open shared object file": "krb5.so.2",
}


def test_compression_is_set_only_if_the_build_has_it(tmp_path, monkeypatch):
    monkeypatch.setitem(creation.PREFERRED_SETTINGS, "default_toast_compression", "in-no-build")
    monkeypatch.setitem(creation.PREFERRED_SETTINGS, "wal_compression", "pglz")
    with managed_cluster(tmp_path) as cluster, cluster.superuser() as connection:
        assert connection.execute("show default_toast_compression").fetchone() == ("pglz",)
        assert connection.execute("show wal_compression").fetchone() == ("pglz",)


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        *((f"#!/bin/sh\ncat >&2 <<'END'\n{words}\nEND\nexit 1", remedy) for words, remedy in LOADERS.items()),
        ("#!/lib/ld-absent.so.1", "glibc 2.35"),  # as on Alpine, whose C library has another loader
    ],
)
def test_a_machine_that_cannot_run_postgres_is_told_why_and_what_to_do(tmp_path, monkeypatch, script, remedy):
    monkeypatch.setattr(programs, "installation", lambda: tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/initdb").write_text(script)
    (tmp_path / "bin/initdb").chmod(0o755)
    with pytest.raises(HubError, match=f"cannot run on this machine.*{remedy}.*servers: managed"):
        programs.run("initdb", data=tmp_path)
