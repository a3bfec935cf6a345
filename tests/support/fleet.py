"""A real Redis and Celery workers for a hub. Each process has an empty folder of its own, and no kh.yaml."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

from kh_app.dagster_setup.instance import shipped
from tests.support.hub import eventually
from tests.support.ui import free_port


class Processes(ExitStack):
    """Starts programs in groups of their own, and kills them all at the end."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, name, command, environment):
        home = self.folder / name
        home.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                command, cwd=home, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        self.callback(self.kill, process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def await_line(self, name, process, text):
        def is_there():
            assert process.poll() is None, self.log(name)
            return text in self.log(name)

        eventually(is_there, 240)

    @staticmethod
    def kill(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Fleet(Processes):
    def __init__(self, folder, environment, executor="celery", shards=2):
        """`environment` names the hub's managed servers and Dagster's storage."""
        super().__init__(folder)
        self.password = secrets.token_hex(12)
        self._environment = environment | {"KH_EXECUTOR": executor, "KH_SHARDS": str(shards)}

    def start_redis(self):
        assert shutil.which("redis-server"), "This needs redis-server on PATH: install Redis first."
        port, settings = free_port(), self.folder / "redis.conf"
        self.folder.mkdir(parents=True, exist_ok=True)
        settings.write_text(f'bind 127.0.0.1\nport {port}\nsave ""\nrequirepass {self.password}\n')
        self.await_line("redis", self.start("redis", ["redis-server", settings], None), "Ready to accept")
        self._environment["KH_CELERY_URL"] = f"redis://:{self.password}@127.0.0.1:{port}/0"

    def start_workers(self, *names):
        command = ["celery", "-A", "kh_app.celery_worker", "worker", "--concurrency", "1", "--loglevel", "info"]
        workers = {name: self._python(name, [*command, "--hostname", name]) for name in names}
        for name, process in workers.items():
            self.await_line(name, process, " ready.")
        return workers

    def launch(self, partition):
        """Starts a run of the ingest job, whose log is named `run`."""
        tags = json.dumps({"dagster/partition": partition})
        return self._python(
            "run", ["dagster", "job", "execute", "-m", "kh_app.definitions", "-j", "ingest", "--tags", tags]
        )

    def _python(self, name, arguments):
        home = self.folder / name
        home.mkdir(parents=True, exist_ok=True)
        shutil.copy(shipped("dagster.yaml"), home)
        environment = self._environment | {"KH_HOME": str(home), "DAGSTER_HOME": str(home)}
        return self.start(name, [sys.executable, "-m", *arguments], environment)
