"""What stands between a hub and a provider's Postgres: a real PgBouncer, and stand-ins for two providers' own rules."""

import os
import shutil
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.hub import eventually


@contextmanager
def pgbouncer(server_port, mode, logins, aliases=()):
    """Gives its port. `logins` has each user's password, and `aliases` other names for databases."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), f"host=127.0.0.1 port={server_port}"
        databases = "".join(f"{alias} = {server} dbname={real}\n" for alias, real in dict(aliases).items())
        (folder / "users").write_text("".join(f'"{user}" "{password}"\n' for user, password in logins.items()))
        (folder / "ini").write_text(
            f"[databases]\n{databases}* = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\npool_mode = {mode}\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        with subprocess.Popen([program, "--quiet", folder / "ini"], user=user) as process:
            try:
                eventually(lambda: _listens(port))
                yield port
            finally:
                process.kill()


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


_REFUSE_AT_COMMIT = b"""
create or replace function pg_temp.refuse() returns trigger language plpgsql as $$ begin
    raise 'Received HTTP code 400 from control plane: %',
        '{"error":"Neon only supports being given plaintext passwords"}' using errcode = 'XX000';
end $$;
do $$ begin
    create temporary table hashes ();
    create constraint trigger refuse after insert on hashes initially deferred
        for each row execute function pg_temp.refuse();
    insert into hashes default values;
exception when duplicate_table then null;
end $$\0"""


@contextmanager
def gateway(server_port, tenant="", refuses_hashes=False):
    """Gives the port of a relay, for connections without TLS.

    With a `tenant` it knows each role as `role.tenant`, as Supabase's pooler does. If it `refuses_hashes`, a
    transaction that sets a hashed password fails at its commit, as on Neon.
    """

    class Relay(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            start = self.body()
            if tenant and f".{tenant}\0".encode() not in start:
                return
            with socket.create_connection(("127.0.0.1", server_port)) as server, suppress(OSError):
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.answer, args=(server,), daemon=True).start()
                send(server, b"", start.replace(f".{tenant}\0".encode(), b"\0") if tenant else start)
                while kind := self.rfile.read(1):
                    body = self.body()
                    is_refused = refuses_hashes and b"password 'SCRAM-SHA-256$" in body
                    send(server, kind, _REFUSE_AT_COMMIT if is_refused else body)

        def body(self):
            return self.rfile.read(struct.unpack("!I", self.rfile.read(4))[0] - 4)

        def answer(self, server):
            with suppress(OSError):
                while data := server.recv(65536):
                    self.request.sendall(data)
                self.request.shutdown(socket.SHUT_RDWR)

    def send(server, kind, body):
        server.sendall(kind + struct.pack("!I", len(body) + 4) + body)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()
