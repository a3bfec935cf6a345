import asyncio
import os

import pytest

from kh_app import cli
from kh_app.server import tokens
from kh_app.server.gate import GRANT, Bearers, Gate
from kh_core.base.errors import UsageError

SECRET = "0123456789012345678901"


def grant_for(authorization, listed):
    """The grant that a request with that header reaches the routes with, or None if the gate stops it."""
    scope = {"type": "http", "path": "/search", "headers": [(b"authorization", authorization.encode())]}

    async def ignore(*_):
        pass

    asyncio.run(Gate(ignore, Bearers(listed, None, None), None)(scope, ignore, ignore))
    return scope.get(GRANT)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_tokens_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "tokens.yaml"
    path.write_bytes(f"- token: {SECRET}\r\n  workspaces: [2024, no]\r\n".encode(encoding))
    known = tokens.load(path)
    assert grant_for(f"bearer {SECRET}", known).workspaces == ("2024", "no")
    for wrong in ("", SECRET, f"Basic {SECRET}", f"Bearer {SECRET[:-1]}", "Bearer é"):
        assert grant_for(wrong, known) is None


@pytest.mark.parametrize(
    "written",
    [
        "short",
        "[]",
        f"[{SECRET}, {SECRET}]",
        f"[{{token: {SECRET}",
        f"{SECRET}: [sales]",
        f"{{token: {SECRET}, workspace: [sales]}}",
        f"{{token: {SECRET}, workspaces: []}}",
        f"{{token: {SECRET}, workspaces: null}}",
        f"token: {SECRET}\nworkspaces:",
    ],
)
def test_a_slip_in_the_tokens_is_refused_without_quoting_them(written):
    os.environ[tokens.VARIABLE] = written
    with pytest.raises(UsageError, match=tokens.VARIABLE + "|twice") as refusal:
        tokens.load(None)
    assert SECRET not in str(refusal.value)


def test_tokens_follow_their_file_and_a_broken_one_grants_nothing(tmp_path, capfd):
    path, other = tmp_path / "tokens.yaml", SECRET[::-1]
    path.write_text(f"- {SECRET}")
    known = tokens.load(path)
    path.write_text(f"- {other}")
    assert (known.grant_for(SECRET), known.grant_for(other)) == (None, tokens.Grant())

    for damage in (lambda: path.write_text(f"- [{other}"), lambda: path.write_text(""), path.unlink):
        damage()
        assert known.grant_for(other) is known.grant_for(other) is None
        (warning,) = capfd.readouterr().err.splitlines()
        assert other not in warning
        path.write_text(f"- {{token: {other}, workspaces: [sales]}}")
        assert known.grant_for(other).workspaces == ("sales",)


def test_only_loopback_is_served_without_tokens(capfd):
    assert cli.run(["serve", "--host", "0.0.0.0"]) == 2
    assert tokens.VARIABLE in capfd.readouterr().err
