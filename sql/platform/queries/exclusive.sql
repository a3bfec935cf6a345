-- name: holders
-- Autovacuum is left out, since it makes way by itself. It is the only such process that has no user.
select distinct l.pid, virtualtransaction as transaction
from pg_locks l join pg_database d on d.oid = l.database
where datname = current_database() and granted and l.pid <> pg_backend_pid()
  and relation in (select to_regclass(name) from unnest(%(tables)s::text[]) as name)
  and l.pid not in (select pid from pg_stat_get_activity(null) where usesysid is null)

-- name: swap_lock_timeout
-- Gives the value that it replaces.
with usual as materialized (select current_setting('lock_timeout') as wait)
select wait from usual where set_config('lock_timeout', %(wait)s, false) is not null

-- name: lock
lock table {tables} in access exclusive mode
