"""A stand-in for a cloud provider: one real Postgres cluster that hands out databases to owners who are no superusers.

with managed_cluster(tmp_path_factory.mktemp("postgres")) as cluster:    # once a session
    with cluster.fresh_databases() as environment:                       # once a test
        ...
"""

import secrets
from contextlib import contextmanager

from kh_core.db import control
from kh_core.db.cluster import HOST, Cluster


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
            connection.execute("select pg_reload_conf()")
            connection.execute("create database with_pgvector")
        with self.superuser("with_pgvector") as connection:
            connection.execute("create schema extensions")
            connection.execute("grant usage on schema extensions to public")
            connection.execute("create extension vector schema extensions")

    def superuser(self, database="postgres"):
        return self.cluster.login("kh_knowledge_owner", database).connect()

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
