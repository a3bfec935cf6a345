-- name: tables
-- The tables to archive, with their stored columns and the tables that they refer to.
select c.relname::text as name,
       array_agg(a.attname::text order by a.attnum) as columns,
       array_agg(format_type(a.atttypid, a.atttypmod) order by a.attnum) as types,
       coalesce(array_agg(a.attname::text)
                filter (where pg_get_serial_sequence(c.oid::regclass::text, a.attname) is not null), '{}') as numbered,
       array(select p.relname::text from pg_constraint k join pg_class p on p.oid = k.confrelid
             where k.conrelid = c.oid and k.confrelid <> c.oid) as parents
from pg_class c
join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
where c.relnamespace = 'kh'::regnamespace and c.relkind in ('r', 'p') and c.relpersistence = 'p'
  and not c.relispartition and c.relname <> all(%(derived)s::text[])
group by c.oid, c.relname order by 1

-- name: see_one_moment
set transaction isolation level repeatable read;
set local datestyle = 'ISO';
set local timezone = 'UTC';
set local statement_timeout = 0;
set local idle_in_transaction_session_timeout = 0

-- name: state
-- A server that was emptied on purpose has tombstones.
select (select id::text from lineage) as lineage,
       not exists (select from content_items) and not exists (select from tombstones) as is_empty,
       coalesce(pg_sequence_last_value('content_items_id_seq'), 0) as last_record

-- name: prepare_plan
drop table if exists pg_temp.planned;
create temporary table planned (part text, place tid, hash bigint) on commit drop;
create index on planned (part)

-- name: plan
-- A day's rows are dealt by hash into a power of two of packs, so a row stays in its pack while others come and go.
insert into planned
select day || '/' || (hash & ((2 ^ ceil(log(2, greatest(sum(size) over (partition by day) / {pack_bytes}::numeric, 1))))::bigint - 1)),
       place, hash
from (select ctid as place, created_at::date as day, {size} as size, hashtextextended(({columns})::text, 0) as hash
      from {table}) as rows

-- name: planned_packs
-- The digest changes when a row joins or leaves the pack.
select part, left(encode(sha256(convert_to((%(columns)s::text[], count(*), sum(hash))::text, 'UTF8')), 'hex'), 32) as digest
from planned group by part order by part

-- name: copy_part
copy (select {columns} from {table} where ctid = any(array(select place from planned where part = {part})))
to stdout (format {encoding})

-- name: copy_whole
copy (select {columns} from {table}) to stdout

-- name: forget_lineage
delete from lineage

-- name: prepare_unpacked
drop table if exists pg_temp.unpacked;
create temporary table unpacked ({definitions})

-- name: copy_unpacked
copy unpacked from stdin (format {encoding})

-- name: keep_unpacked
-- A column that the archive lacks takes its default.
insert into {table} ({columns}) overriding system value select {columns} from unpacked on conflict do nothing;
drop table unpacked

-- name: resume_numbering
select setval(pg_get_serial_sequence({name}, {column}), max({columns})) from {table}

-- name: rebuild
select unfinished as is_unfinished, archived_at from lineage

-- name: note_loaded
update lineage set unfinished = true, archived_at = %(archived_at)s::timestamptz

-- name: note_finished
update lineage set unfinished = false

-- name: hold_records_and_pushes
-- Until the connection ends.
begin;
lock table push_log, content_items in exclusive mode

-- name: analyse_all
-- A dump holds no statistics.
analyze

-- name: upgrade_format_1
select upgrade_format_1()

-- name: unseen_kept
select unnest(%(names)s::text[]) except select name from kept_objects

-- name: note_kept
insert into kept_objects select unnest(%(names)s::text[]) on conflict do nothing

-- name: forget_kept
delete from kept_objects where name = any(%(names)s::text[])

-- name: kept_changes
select folder, array_agg(transaction) as transactions from kept_changes group by folder

-- name: forget_kept_changes
delete from kept_changes where folder = %(folder)s and transaction = any(%(transactions)s::bigint[])

-- name: kept_stamp
select stamp::text from kept_stamp

-- name: note_kept_stamp
update kept_stamp set stamp = %(stamp)s::uuid where stamp is distinct from %(stamp)s::uuid
