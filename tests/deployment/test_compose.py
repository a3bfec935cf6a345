"""No container engine is assumed: the stack's own commands, variables and health checks run as plain processes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from kh_core.db.embedded.installation import installation
from tests.support.fleet import Processes
from tests.support.hub import eventually, page, prose
from tests.support.postgres import managed_cluster
from tests.support.ui import free_port

ROOT = Path(__file__).parents[2]
COMPOSE = ROOT / "deploy" / "compose"
STACK = yaml.safe_load((COMPOSE / "compose.yaml").read_text())
SERVICES = STACK["services"]
VARIABLE = re.compile(r"\$\{(\w+):[?-](.*?)\}")


def variables_in(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines() if not line.startswith("#"))


@pytest.fixture
def stack(tmp_path):
    folder = shutil.copytree(COMPOSE, tmp_path / "compose", ignore=shutil.ignore_patterns("*.env"))
    subprocess.run([folder / "make-env", tmp_path], check=True)
    return folder


def test_the_stack_has_no_default_password_and_publishes_only_on_loopback(stack):
    made = variables_in(stack / ".env")
    for name, service in SERVICES.items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        assert re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert "healthcheck" in service or name == "setup"
        for variable, value in service.get("environment", {}).items():
            if re.search("PASSWORD|TOKEN|KEY", variable) or "postgresql" in value:
                (secret,) = re.findall(r"\$\{(\w+):\?", value)
                assert len(made[secret]) == 64
    assert (stack / ".env").stat().st_mode & 0o077 == 0
    assert subprocess.run([stack / "make-env", stack], capture_output=True).returncode == 1
    assert variables_in(stack / ".env") == made


def neighbours(name):
    networks = set(SERVICES[name]["networks"])
    return {other for other, service in SERVICES.items() if other != name and networks & set(service["networks"])}


def resolve(client, host):
    """The services that answer to a host name, on the networks that they share with the client."""
    return {
        name
        for name, service in SERVICES.items()
        for network in set(service["networks"]) & set(SERVICES[client]["networks"])
        if host == name
        or (isinstance(service["networks"], dict) and host in service["networks"][network].get("aliases", ()))
    }


def test_what_reads_strangers_files_can_reach_nothing_of_the_hub():
    assert neighbours("pullmd") == {"pullmd-relay", "trafilatura", "playwright"}
    assert neighbours("trafilatura") | neighbours("playwright") == {"pullmd", "trafilatura", "playwright"}
    assert neighbours("docling") == {"docling-relay"}
    assert all(STACK["networks"][network]["internal"] for network in SERVICES["docling"]["networks"])


@pytest.mark.parametrize(("name", "port"), [("pullmd", 3000), ("docling", 5001)])
def test_a_relay_leads_from_the_code_location_to_its_service_and_nowhere_else(name, port):
    (relay,) = resolve("code", name)
    _, listening, target = SERVICES[relay]["command"]
    assert listening.startswith(f"TCP-LISTEN:{port},") and target.endswith(f":{port}")
    assert resolve(relay, target.split(":")[1]) == {name}
    assert neighbours(relay) <= {"code", name, "pullmd-relay", "docling-relay"}
    assert "environment" not in SERVICES[relay] and "env_file" not in SERVICES[relay]


def test_docling_is_healthy_only_once_it_is_ready():
    assert ":5001/ready" in SERVICES["docling"]["healthcheck"]["test"][-1]


class Containers(Processes):
    """Gives each service a folder for /hub, and puts its hosts and ports on loopback."""

    def __init__(self, folder, stack, postgres_port):
        super().__init__(folder)
        self.stack, self.secrets = stack, variables_in(stack / ".env")
        self.ports = {port: str(free_port()) for port in ("3000", "3001", "4000", "8000")} | {
            "5432": str(postgres_port)
        }

    def local(self, text):
        text = re.sub(r"\b(3000|3001|4000|8000|5432)\b", lambda port: self.ports[port[0]], text)
        text = re.sub(r"0\.0\.0\.0|(?<=@)(platform|knowledge)|(?<=host: )code", "127.0.0.1", text)
        return VARIABLE.sub(lambda found: self.secrets.get(found[1], found[2]), text).replace("/hub/", "")

    def environment(self, name):
        service, home = SERVICES[name], self.folder / name
        given = {key: self.local(value) for key, value in service["environment"].items()}
        from_file = variables_in(self.stack / service["env_file"]) if "env_file" in service else {}
        image = {"KH_HOME": str(home), "DAGSTER_HOME": str(self.folder / "dagster_home")}
        return os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"} | image | from_file | given

    def up(self, name):
        home = self.folder / name
        home.mkdir(parents=True)
        for volume in SERVICES[name]["volumes"]:
            if mounted := re.fullmatch(r"\./(.+):/hub/(.+):ro", volume):
                (home / mounted[2]).write_text(self.local((self.stack / mounted[1]).read_text()))
            elif ":/hub/documents" in volume:
                (home / "documents").symlink_to(self.stack / "documents")
            elif ":/hub/.kh" in volume:
                (home / ".kh").mkdir()
        return self.start(name, [self.local(word) for word in SERVICES[name]["command"]], self.environment(name))

    def await_health(self, name, process):
        check = [self.local(word) for word in SERVICES[name]["healthcheck"]["test"][1:]]

        def is_healthy():
            assert process.poll() is None, self.log(name)
            return subprocess.run(check, env=self.environment(name), capture_output=True).returncode == 0

        eventually(is_healthy, 240)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_stacks_commands_make_a_dropped_file_searchable(stack, tmp_path, embedder):
    catalog = yaml.safe_load((stack / "kh.yaml").read_text())
    catalog["datasets"]["default"]["recipe"] = {
        "embedding": {"provider": "openai", "model": "test-model", "base_url": embedder.url}
    }
    (stack / "kh.yaml").write_text(yaml.safe_dump(catalog))
    (stack / "documents").mkdir()
    with managed_cluster(tmp_path / "postgres") as cluster, Containers(tmp_path / "run", stack, cluster.port) as run:
        (run.folder / "dagster_home").mkdir(parents=True)
        shutil.copy(ROOT / "dagster.yaml", run.folder / "dagster_home")
        with cluster.superuser() as connection:  # what the Postgres image does with its variables
            connection.execute(f"create role kh_owner login superuser password '{run.secrets['OWNER_PASSWORD']}'")
            for database in ("platform", "knowledge"):
                connection.execute(f"create database {database} owner kh_owner")
        owner = cluster.url("kh_owner", run.secrets["OWNER_PASSWORD"], "platform")
        psql = [installation() / "bin" / "psql", owner, "-v", "ON_ERROR_STOP=1", "-f", stack / "dagster-storage.sql"]
        subprocess.run(psql, env=run.environment("platform"), check=True)

        assert run.up("setup").wait() == 0, run.log("setup")
        for names in (("code", "serve", "inspector"), ("webserver", "daemon")):
            for name, process in {name: run.up(name) for name in names}.items():
                run.await_health(name, process)

        (stack / "documents" / "dropped.md").write_text(page("dropped"))
        token = variables_in(stack / "serve.env")["KH_SERVE_TOKENS"]
        with httpx.Client(base_url=f"http://127.0.0.1:{run.ports['8000']}", trust_env=False, timeout=60) as http:
            asked = {"url": "/search", "params": {"query": prose("dropped")}}
            assert http.get(**asked).status_code == 401
            eventually(
                lambda: "dropped.md" in http.get(**asked, headers={"authorization": f"Bearer {token}"}).text, 300
            )

        with httpx.Client(base_url=run.environment("code")["KH_INSPECTOR_URL"], trust_env=False, timeout=60) as http:
            assert http.get("/records/1").status_code == 401
            for path in ("/records/1", "/sources/default/documents", "/?q=page"):
                assert "dropped.md" in http.get(path, auth=("kh", run.secrets["INSPECTOR_PASSWORD"])).text
