"""The three databases of an embedded hub, and Postgres's programs for copying them."""

import os
import subprocess

from kh_core.base.errors import HubError, UsageError
from kh_core.db.embedded.installation import installation
from kh_core.db.embedded.servers import Embedded
from kh_core.db.login import Login
from kh_core.hub.hub import Hub

_VARIABLES = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "password": "PGPASSWORD", "sslmode": "PGSSLMODE"}


def require_embedded(hub: Hub) -> None:
    if hub.servers.mode != "embedded":
        raise UsageError("The servers are managed, so use their provider's backups, and run `kh up` after a restore.")


def logins(servers: Embedded) -> dict[str, Login]:
    """Each dump's login. The knowledge server is first, since it catches up with a platform server that is ahead."""
    return {
        "knowledge.dump": servers.login("knowledge", "owner"),
        "platform.dump": servers.login("platform", "owner"),
        "dagster.dump": servers.dagster_login(),
    }


def run(program: str, login: Login, *arguments: str) -> None:
    environment = {variable: login.parameters[name] for name, variable in _VARIABLES.items()}
    environment |= {"PATH": os.defpath, "LD_LIBRARY_PATH": str(installation() / "lib")}
    command = [str(installation() / "bin" / program), "--no-password", f"--dbname={login.database}", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise HubError(
            f"{program} failed for {login.database}, so nothing was changed: check the disk and the backup.",
            result.stderr.partition("\n")[0],
        )
