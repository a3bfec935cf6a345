-- name: languages
select cfgname::text from pg_ts_config order by 1

-- name: has_records
select exists (select from content_items where dataset = %(dataset)s and conversion_id is not null)

-- name: generation
select dataset, fingerprint, attached from generations where number = %(number)s

-- name: register
with registered as (
    insert into generations (number, dataset, fingerprint, space, languages)
    values (%(number)s, %(dataset)s, %(fingerprint)s, %(space)s, %(languages)s)
    on conflict do nothing returning number
)
insert into graphs table registered

-- name: has_vectors
-- Whether the model of a generation has ever answered.
select exists (select from vector_spaces where dataset = %(dataset)s and space = %(space)s)

-- name: create
-- The check spares ATTACH a scan. Rows stay whole on their page, where a scan reads them fastest.
create table {partition} (like {parent} including all, check (generation = {number})) with (toast_tuple_target = 8160)

-- name: leave_vacuum_to_upkeep
-- Inserts that race a vacuum can damage an HNSW index. The planner's samples would outlive a withdrawal.
alter table {partition} set (autovacuum_enabled = off), alter text_hash set statistics 0, alter code set statistics 0

-- name: set_attached
update generations set attached = %(attached)s where number = %(number)s and attached <> %(attached)s

-- name: attach
alter table {parent} attach partition {partition} for values in ({number})

-- name: missing_indexes
select missing_indexes(%(number)s)

-- name: is_indexed
select to_regclass(format('kh_generations.chunk_terms_%%s_search', %(number)s::integer)) is not null

-- name: fit_build_memory
-- A parallel build claims all that it is allowed, at once, as shared memory. So it is allowed only what it needs.
-- Postgres gives workers by a table's size, and a table of codes is far more work to index than its size suggests.
select set_config('maintenance_work_mem', least(setting::bigint, 131072 + %(bytes)s::bigint / 1024)::text, true) as memory,
       set_config('min_parallel_table_scan_size', '1MB', true) as workers
from pg_settings where name = 'maintenance_work_mem'

-- name: index_chunk_terms
create index {index} on {partition} using gin (lexemes) with (fastupdate = off)

-- name: drop_index
drop index if exists kh_generations.{index}

-- name: dead_share
select n_dead_tup::real / greatest(n_live_tup + n_dead_tup, 1) from pg_stat_user_tables
where schemaname = 'kh_generations' and relname = 'chunk_vectors_' || %(number)s::integer

-- name: hold_writers
-- The corpus lock, for a session: a vacuum cannot run in a transaction.
select pg_advisory_lock(hashtextextended('corpus/' || %(dataset)s, 0))

-- name: release_writers
select pg_advisory_unlock(hashtextextended('corpus/' || %(dataset)s, 0))

-- name: analyse
analyze {partition} (record_id, chunk_key)

-- name: vacuum
vacuum {partition}

-- name: detach_pending
select inhdetachpending from pg_inherits where inhrelid = to_regclass(%(partition)s)

-- name: detach
alter table {parent} detach partition {partition} concurrently

-- name: finish_detach
alter table {parent} detach partition {partition} finalize

-- name: drop
drop table {partition}

-- name: empty
delete from {partition}

-- name: forget_contents
with published as (delete from publications where generation = %(number)s),
     centred as (update graphs set centre = null where generation = %(number)s),
     counted as (delete from term_counts where generation = %(number)s),
     listed as (delete from long_words where generation = %(number)s),
     marked as (delete from staged_conversions where generation = %(number)s)
delete from staged_chunks where generation = %(number)s

-- name: forget
with graph as (delete from graphs where generation = %(number)s)
delete from generations where number = %(number)s
