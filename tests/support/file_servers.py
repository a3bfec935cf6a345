"""Real file servers on loopback, each serving one folder: WsgiDAV, OpenSSH and Samba."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from werkzeug.serving import make_server
from wsgidav.wsgidav_app import WsgiDAVApp

from tests.support.hub import eventually
from tests.support.s3 import QuietHandler

PASSWORD = "p@ss#w0rd"


@contextmanager
def webdav_server(root):
    """`answer` may be set to a WSGI application, which then answers in the server's place."""
    dav = WsgiDAVApp(
        {
            "provider_mapping": {"/files": {"root": str(root), "readonly": True}},
            "simple_dc": {"user_mapping": {"*": {"reader": {"password": PASSWORD}}}},
            "http_authenticator": {"accept_digest": False, "default_to_digest": False},
            "logging": {"enable": False},
        }
    )

    def application(request, respond):
        return state.answer(request, respond)

    server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=QuietHandler)
    url = f"dav://reader:{PASSWORD}@127.0.0.1:{server.server_port}/files"
    state = SimpleNamespace(url=url, answer=dav)
    thread = threading.Thread(target=server.serve_forever, args=(0.05,))
    thread.start()
    try:
        yield state
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"These tests need {name}: install Debian's openssh-server, samba and dovecot-imapd."
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, log):
    def is_listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with log.open("a") as output:
        # Samba ends when its input does.
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True)
    with process:
        try:
            eventually(is_listening)
            yield
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def ssh_server(root, home):
    """Lets this user in with a key, and makes `home` theirs, with the server among its known hosts."""
    keys, port, log = home / ".ssh", free_port(), home / "sshd.log"
    keys.mkdir(parents=True)
    for name in ("host", "id_ed25519"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    known = f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}"
    (keys / "known_hosts").write_text(f"# ours\n@cert-authority *.example.org ssh-ed25519 AAAA\n{known}")
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/id_ed25519.pub\n"
        "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
        "Subsystem sftp internal-sftp\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    os.environ["HOME"] = str(home)
    os.environ.pop("SSH_AUTH_SOCK", None)
    os.environ["GIT_SSH_COMMAND"] = f"ssh -F none -i {keys}/id_ed25519 -o UserKnownHostsFile={keys}/known_hosts"
    with serving([program("sshd"), "-D", "-e", "-f", home / "sshd_config"], port, log):
        yield SimpleNamespace(url=f"sftp://{getpass.getuser()}@127.0.0.1:{port}{root}", keys=keys)


@contextmanager
def smb_server(root, home):
    port, user, settings = free_port(), getpass.getuser(), home / "smb.conf"
    home.mkdir()
    folders = ("private dir", "lock directory", "state directory", "cache directory", "pid directory", "ncalrpc dir")
    settings.write_text(
        f"[global]\nsmb ports = {port}\ninterfaces = 127.0.0.1\nbind interfaces only = yes\nload printers = no\n"
        f"disable netbios = yes\nmulticast dns register = no\nlog file = {home}/log\n"
        + "".join(f"{folder} = {home}\n" for folder in folders)
        + f"[files]\npath = {root}\nread only = yes\nmsdfs root = yes\n"
    )
    add_user = [program("pdbedit"), "--configfile", settings, "--create", "--password-from-stdin", "--user", user]
    subprocess.run(add_user, input=f"{PASSWORD}\n" * 2, text=True, check=True, capture_output=True)
    command = [program("smbd"), "--foreground", "--no-process-group", "--debug-stdout", "--configfile", settings]
    with serving(command, port, home / "smbd.log"):
        yield SimpleNamespace(url=f"smb://{user}:{PASSWORD}@127.0.0.1:{port}/files")
