"""Debian's Dovecot on loopback, with one mailbox."""

import grp
import os
import pwd
import tempfile
from contextlib import contextmanager
from email.message import EmailMessage
from pathlib import Path
from types import SimpleNamespace

import trustme

from tests.support.file_servers import free_port, program, serving
from tests.support.services.server import SECRET, StandIn


class Provider(StandIn):
    """An OAuth provider, which Dovecot asks whose a token is."""

    routes = {"/token": "token", "/whose": "whose"}  # noqa: RUF012

    def token(self, request):
        assert (request.form["grant_type"], request.form["refresh_token"]) == ("refresh_token", SECRET)
        return {"access_token": "granted", "expires_in": 3599}

    def whose(self, request):
        return {"email": "support"}


def message(name, text, reply_to=None):
    mail = EmailMessage()
    mail["Subject"], mail["From"], mail["Message-ID"] = "A report", "ann@example.org", f"<{name}@example.org>"
    if reply_to:
        mail["In-Reply-To"] = f"<{reply_to}@example.org>"
    mail.set_content(text)
    return mail


@contextmanager
def dovecot():
    """Its `client` is signed in. The hub's process is set to trust its certificate, which is for `localhost`."""
    from imapclient import IMAPClient

    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    port, tls_port, authority = free_port(), free_port(), trustme.CA()
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        home = Path(folder)
        home.chmod(0o755)
        (home / "mail").mkdir()
        os.chown(home / "mail", user.pw_uid, user.pw_gid)
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(home / "tls.pem")
        authority.cert_pem.write_to_path(home / "authority.pem")
        os.environ["SSL_CERT_FILE"] = str(home / "authority.pem")
        (home / "users").write_text(f"support:{{PLAIN}}{SECRET}\n")
        (home / "oauth.conf").write_text(f"introspection_mode = auth\nintrospection_url = {provider.url}/whose\n")
        (home / "dovecot.conf").write_text(
            f"base_dir = {home}/run\nstate_dir = {home}/state\nlog_path = /dev/stderr\nprotocols = imap\n"
            f"listen = 127.0.0.1\nssl_cert = <{home}/tls.pem\nssl_key = <{home}/tls.pem\nfirst_valid_uid = 1\n"
            f"default_login_user = {user.pw_name}\ndefault_internal_user = {user.pw_name}\n"
            f"default_internal_group = {grp.getgrgid(user.pw_gid).gr_name}\nmail_location = maildir:{home}/mail\n"
            "auth_mechanisms = plain xoauth2\nauth_failure_delay = 0\nmail_fsync = never\n"
            f"passdb {{\ndriver = oauth2\nmechanisms = xoauth2\nargs = {home}/oauth.conf\n}}\n"
            f"passdb {{\ndriver = passwd-file\nmechanisms = plain\nargs = {home}/users\n}}\n"
            f"userdb {{\ndriver = static\nargs = uid={user.pw_uid} gid={user.pw_gid} "
            f"home={home}/mail allow_all_users=yes\n}}\n"
            "namespace inbox {\ninbox = yes\nmailbox Bin {\nspecial_use = \\Trash\nauto = create\n}\n}\n"
            "service anvil {\nchroot =\nunix_listener anvil-auth-penalty {\nmode = 0\n}\n}\n"
            f"service imap-login {{\nchroot =\ninet_listener imap {{\nport = {port}\n}}\n"
            f"inet_listener imaps {{\nport = {tls_port}\n}}\n}}\n"
        )
        with (
            serving([program("dovecot"), "-F", "-c", home / "dovecot.conf"], port, home / "log"),
            IMAPClient("127.0.0.1", port, ssl=False) as client,
        ):
            client.login("support", SECRET)
            settings = {"imap": f"imap://support@127.0.0.1:{port}", "password": SECRET}
            yield SimpleNamespace(client=client, settings=settings, tls_port=tls_port, provider=provider)
