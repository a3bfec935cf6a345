"""Running Postgres's own programs on a data folder, as a user that they accept."""

import os
import pwd
import re
import subprocess
from pathlib import Path
from typing import Any

from kh_core.base.errors import HubError
from kh_core.db.embedded.installation import installation

# Through this name the server reaches its folder without passing through the folders above it, which may be closed
# to its user, and keeps reaching it when the hub is moved.
WORKING_FOLDER = Path("/proc/self/cwd")
_NEEDS_GLIBC = "it needs Linux with glibc 2.35 or later, such as Ubuntu 22.04 or Debian 12. Move to one"
# What the system's loader says, and what that means.
_LOADER_ERRORS = {
    r"version `(GLIBC|GLIBCXX|CXXABI)_[\d.]+' not found": _NEEDS_GLIBC,
    r"Library not loaded: \S*openssl": "it needs Homebrew's OpenSSL. Run `brew install openssl@3`",
    r"error while loading shared libraries: ([^:]+)": r"it needs the library \1. Install the package that holds it",
}


def hand_over(data: Path) -> None:
    """Give a new or copied data folder the owner and mode that Postgres insists on."""
    data.chmod(0o700)
    if data.stat().st_uid == 0:
        nobody = pwd.getpwnam("nobody")
        # The top folder goes last, so that an interrupted hand-over is done again.
        for path in (*data.rglob("*"), data):
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)


def accepts(name: str, value: str, data: Path) -> bool:
    """Ask the server's program whether it can take a setting, without starting it."""
    return _finished("postgres", "-C", name, "-c", f"{name}={value}", data=data).returncode == 0


def run(program: str, *arguments: str, data: Path, **options: Any) -> None:
    """Run a Postgres program, and explain it if it fails."""
    result = _finished(program, *arguments, data=data, **options)
    if result.returncode:
        cause = " ".join((result.stderr or f"status {result.returncode}").split())
        for pattern, advice in _LOADER_ERRORS.items():
            if found := re.search(pattern, cause):
                raise _cannot_run(found.expand(advice))
        raise HubError(f"Postgres's {program} failed in {data} ({cause}): mend that, or use managed servers.")


def _finished(program: str, *arguments: str, data: Path, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a Postgres program and wait for it. It gets neither the terminal's signals nor our environment."""
    home = installation()
    environment = {
        "PATH": os.defpath,
        "TZ": "UTC",
        "LD_LIBRARY_PATH": str(home / "lib"),
        "PGDATA": str(WORKING_FOLDER if WORKING_FOLDER.exists() else data),
    }
    if os.geteuid() == 0:
        owner = data.stat()
        options |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    options = {"input": "", "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    command = [str(home / "bin" / program), *arguments]
    try:
        return subprocess.run(command, cwd=data, env=environment, start_new_session=True, text=True, **options)
    except FileNotFoundError as error:
        if error.filename == command[0] and Path(command[0]).exists():  # so what is missing is glibc's loader
            raise _cannot_run(_NEEDS_GLIBC) from None
        raise


def _cannot_run(advice: str) -> HubError:
    return HubError(f"Embedded Postgres cannot run on this machine: {advice}, or set `servers: managed` in kh.yaml.")
