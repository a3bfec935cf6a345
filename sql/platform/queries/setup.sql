-- Set-up of either server. {braces} stand for quoted names, which Postgres does not take as parameters.

-- name: whereabouts
-- What the server calls this database, login and session.
select current_database()::text as database, session_user::text as "user", pg_backend_pid() as pid;

-- name: may_grow
-- A worker that waits for its model is idle, but holds a claim.
select 2 * pg_size_bytes(current_setting('shared_buffers')) <= %(megabytes)s::bigint * 1048576
   and not exists (select from pg_stat_activity where backend_type in ('client backend', 'walsender')
                     and pid <> pg_backend_pid() and state <> 'idle')
   and not exists (select from pg_locks where locktype = 'advisory');

-- name: apply_settings
-- Those that this version of Postgres has, for the session or the transaction.
select set_config(name, value, %(is_local)s) from unnest(%(names)s::text[], %(values)s::text[]) as wanted (name, value)
where current_setting(name, true) is not null;

-- name: enter_schema
-- Put our schema and pgvector's on the transaction's search path, and read the stamp of the last migration.
select set_config('search_path', concat_ws(', ', 'kh', quote_ident(vector_schema), 'pg_temp'), true) as search_path,
       vector_schema,
       (select obj_description(oid, 'pg_namespace') from pg_namespace where nspname = 'kh') as stamp
from (
    select (
        select nspname::text from pg_extension join pg_namespace n on n.oid = extnamespace where extname = 'vector'
    ) as vector_schema
) found;

-- name: versions
-- The versions of Postgres and, where it is installed, pgvector.
select split_part(current_setting('server_version'), ' ', 1) as postgres,
       (select extversion from pg_extension where extname = 'vector') as pgvector;

-- name: lock_setup
-- Keep other set-ups out until the session ends, for work that cannot be in a transaction.
select pg_advisory_lock(hashtextextended('kh setup', 0));

-- name: lock_setup_for_transaction
-- Keep other set-ups out until the commit.
select pg_advisory_xact_lock(hashtextextended('kh setup', 0));

-- name: create_pgvector
-- Needs no right where the provider has created it already.
create extension if not exists vector schema public;

-- name: tables
-- Every read starts at `binding`. Taken first, it keeps new readers from holding a table that is yet to be taken.
select oid::regclass::text from pg_class
where relnamespace = to_regnamespace('kh') and relkind in ('r', 'p', 'v') order by relname <> 'binding', oid;

-- name: create_ledger
-- Our schema, and the record of the migrations that have run in it.
create schema if not exists kh;
grant usage on schema kh to {worker}, {reader};
create table if not exists kh.migrations (name text primary key, applied_at timestamptz not null default now());

-- name: let_worker_own_tables
-- The worker makes each generation's partitions.
grant create on schema kh to {worker};

-- name: may_share_schema
-- A row if we can let others use the schema.
select true where has_schema_privilege(%(schema)s, 'usage with grant option');

-- name: share_schema
-- Let both roles use pgvector's types and operators.
grant usage on schema {schema} to {worker}, {reader};

-- name: applied_migrations
-- The files that have run.
select name from kh.migrations;

-- name: record_migration
-- Note that a file has run.
insert into kh.migrations (name) values (%(name)s);

-- name: stamp_schema
-- Mark the schema as current, and take back any right on the ledger that a blanket grant gave.
revoke all on kh.migrations from public, {worker}, {reader};
comment on schema kh is {stamp};

-- name: find_role
-- A row if the role exists.
select true from pg_roles where rolname = %(role)s;

-- name: inherits_role
-- A row if the member has the role's rights.
select true where pg_has_role(%(member)s::name, %(role)s::name, 'usage');

-- name: may_alter_role
-- A row unless the role is an administrator's to change. Before Postgres 16, CREATEROLE reached every role.
select true from pg_roles
where rolname = current_user
  and (rolsuper or rolcreaterole and (
      current_setting('server_version_num')::int < 160000 or pg_has_role(%(role)s::name, 'member with admin option')
  ));

-- name: create_role
-- A role that cannot log in yet.
create role {role};

-- name: allow_login
-- Let a role log in, given its password or that one's hash, or null where the provider checks tokens.
alter role {role} login password {secret};

-- name: grant_role
-- Add a member to a group role.
grant {role} to {member} {options};

-- name: set_role_search_path
-- Let people who connect with psql call our functions by their short names.
alter role {role} in database {database} set search_path = {path};

-- name: owns_database
-- A row if we may decide who connects to this database.
select true from pg_database where datname = current_database() and pg_has_role(datdba, 'usage');

-- name: close_database
-- Keep out the cluster's other users.
revoke all on database {database} from public;

-- name: open_database
-- Let our own roles in. Only the worker stages rows in temporary tables.
grant connect on database {database} to {worker}, {reader};
grant temporary on database {database} to {worker};

-- name: dagster_storage
-- Where Dagster's tables are already, and whether we could make a database for them.
select exists (select from pg_database where datname = %(database)s) as has_database,
       exists (select from pg_namespace where nspname = %(schema)s) as has_schema,
       (select rolcreatedb or rolsuper from pg_roles where rolname = current_user) as may_create_database;

-- name: current_schema
-- Where new tables go.
select current_schema()::text;

-- name: create_database
-- A database for Dagster.
create database {database};

-- name: create_schema
-- A schema for Dagster.
create schema {schema};

-- name: room
-- How many connections this login may have to this database, and how many more it could open now. The server, the
-- login and the database each have a limit. Background processes lack a user or a database, and count towards none.
with sessions as (select usename, datname from pg_stat_activity where usename is not null and datname is not null),
limits (allowed, used) as (
    select current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
               - coalesce(current_setting('reserved_connections', true)::int, 0),
           (select count(*) from sessions)
    union all
    select rolconnlimit, (select count(*) from sessions where usename = rolname)
    from pg_roles where rolname = session_user and rolconnlimit >= 0
    union all
    select datconnlimit, (select count(*) from sessions where datname = current_database())
    from pg_database where datname = current_database() and datconnlimit >= 0
)
select min(allowed) as allowed, min(allowed - used) as free from limits;

-- name: take_seat
-- Whether this session holds one of so many locks, or can take one. It keeps it until it ends.
select case
    when exists (
        select from pg_locks
        where locktype = 'advisory' and pid = pg_backend_pid() and classid = hashtext('kh seat')::oid and objsubid = 2
    ) then true
    else exists (select from generate_series(1, %(seats)s::int) as seat where pg_try_advisory_lock(hashtext('kh seat'), seat))
end;
