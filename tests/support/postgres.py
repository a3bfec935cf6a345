"""A stand-in for a cloud provider: one real Postgres cluster that hands out databases to owners who are no superusers.

with managed_cluster(tmp_path_factory.mktemp("postgres")) as cluster:    # once a session
    with cluster.fresh_databases() as environment:                       # once a test
        ...
"""

import secrets
import shutil
from contextlib import contextmanager

import trustme
from dagster_postgres import DagsterPostgresStorage

from kh_core.db.embedded import control
from kh_core.db.embedded.cluster import HOST, Cluster


@contextmanager
def managed_cluster(folder):
    folder.mkdir(parents=True, exist_ok=True)
    cluster = Cluster(folder, "knowledge")
    control.start(cluster)
    try:
        yield ManagedCluster(cluster)
    finally:
        control.stop(cluster)


class ManagedCluster:
    def __init__(self, cluster):
        self.cluster = cluster
        with self.superuser() as connection:
            self.port = connection.info.port
            # Tests kill processes, never the machine.
            connection.execute("alter system set fsync = off")
            connection.execute("alter system set scram_iterations = 1")  # a test opens dozens of connections
            connection.execute("select pg_reload_conf()")
            connection.execute("create database with_pgvector")
        with self.superuser("with_pgvector") as connection:
            connection.execute("create schema extensions")
            connection.execute("grant usage on schema extensions to public")
            connection.execute("create extension vector schema extensions")

    def superuser(self, database="postgres"):
        return self.cluster.login("kh_knowledge_owner", database).connect()

    def preinstall_dagster(self):
        """Puts Dagster's empty tables in the default template, since making them takes longer than a small ingest."""
        DagsterPostgresStorage(self.cluster.login("kh_knowledge_owner", "template1").url("postgresql+psycopg2"))
        with self.superuser("template1") as connection:
            connection.execute("grant all on all tables in schema public to public")
            connection.execute("grant all on all sequences in schema public to public")

    def restart_with(self, setting):
        with self.superuser() as connection:
            connection.execute(f"alter system set {setting}")
        control.stop(self.cluster)
        control.start(self.cluster)

    def offer_tls(self, folder, only=False):
        """Return the URL parameters that verify this server. With `only`, a plain connection is refused."""
        authority, data = trustme.CA(), self.cluster.data
        authority.cert_pem.write_to_path(folder / f"{self.port}.pem")
        certificate = authority.issue_cert(HOST)
        certificate.cert_chain_pems[0].write_to_path(data / "server.crt")
        certificate.private_key_pem.write_to_path(data / "server.key")
        for file in data.glob("server.*"):
            file.chmod(0o600)
            shutil.chown(file, data.stat().st_uid)
        if only:
            rules = data / "pg_hba.conf"
            rules.write_text(f"hostnossl all /^hub_ all reject\n{rules.read_text()}")
        self.restart_with("ssl = on")
        return f"sslmode=verify-full&sslrootcert={folder}/{self.port}.pem"

    def url(self, user, password, database):
        return f"postgresql://{user}:{password}@{HOST}:{self.port}/{database}"

    def create_databases(self, rights="createrole createdb", pgvector=True):
        """Return the environment variables of a new hub, whose databases last as long as the cluster."""
        owner, password = f"hub_{secrets.token_hex(4)}", secrets.token_hex(12)
        templates = {"platform": "template0", "knowledge": "with_pgvector" if pgvector else "template0"}
        environment = {"KH_ID_KEY": secrets.token_hex(32)}
        with self.superuser() as connection:
            connection.execute(f"create role {owner} login {rights} password '{password}'")
            for server, template in templates.items():
                database = f"{owner}_{server}"
                connection.execute(f"create database {database} owner {owner} template {template} strategy file_copy")
                environment[f"KH_{server.upper()}_URL"] = self.url(owner, password, database)
        return environment

    @contextmanager
    def fresh_databases(self, **options):
        """Like `create_databases`, but drop them afterwards, and Dagster's too."""
        environment = self.create_databases(**options)
        platform, knowledge = (environment[name].rpartition("/")[2] for name in ("KH_PLATFORM_URL", "KH_KNOWLEDGE_URL"))
        try:
            yield environment
        finally:
            with self.superuser() as connection:
                for database in (platform, knowledge, f"{platform}_dagster"):
                    connection.execute(f"drop database if exists {database} with (force)")
