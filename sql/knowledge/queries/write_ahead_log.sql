-- name: is_recycled
select current_setting('wal_recycle')::boolean

-- name: stop_recycling
-- A file that is no longer needed is then deleted, and not kept for its next use.
alter system set wal_recycle = off

-- name: reload_settings
select pg_reload_conf()

-- name: tables
-- The planner's samples are in pg_statistic.
select relname::text from pg_class
where relkind = 'r' and (relnamespace = 'kh'::regnamespace or oid = 'pg_statistic'::regclass)

-- name: vacuum
vacuum (index_cleanup on, truncate off) {table}

-- name: last_file
select max(name) from pg_ls_waldir() where name ~ '^[0-9A-F]{24}$'

-- name: next_file
-- Ends the present file, which Postgres does only if something has been written to it, and names the one that follows.
select pg_walfile_name(pg_switch_wal() + setting::bigint)
from pg_logical_emit_message(false, 'kh', ''), pg_settings where name = 'wal_segment_size'

-- name: checkpoint
checkpoint
