-- name: languages
select cfgname::text from pg_ts_config order by 1

-- name: has_records
select exists (select from content_items where dataset = %(dataset)s and conversion_id is not null)

-- name: generation
select dataset, fingerprint, attached from generations where number = %(number)s

-- name: register
insert into generations (number, dataset, fingerprint, space, languages)
values (%(number)s, %(dataset)s, %(fingerprint)s, %(space)s, %(languages)s)
on conflict do nothing

-- name: create
-- The check spares ATTACH a scan. Rows stay whole on their page, where a scan reads them fastest.
create table {partition} (like {parent} including all, check (generation = {number})) with (toast_tuple_target = 8160)

-- name: leave_vacuum_to_upkeep
-- Inserts that race a vacuum can damage an HNSW index.
alter table {partition} set (autovacuum_enabled = off)

-- name: set_attached
update generations set attached = %(attached)s where number = %(number)s and attached <> %(attached)s

-- name: attach
alter table {parent} attach partition {partition} for values in ({number})

-- name: missing_indexes
select name from unnest(array['chunk_vectors', 'chunk_terms']) as name
where to_regclass(format('kh_generations.%%s_%%s_search', name, %(number)s::integer)) is null
  and exists (select from publications where generation = %(number)s)

-- name: exists
select to_regclass(%(name)s) is not null

-- name: dimensions
select dimensions, graph_type(dimensions) from vector_spaces join generations using (dataset, space) where number = %(number)s

-- name: fit_build_memory
-- A parallel build claims all that it is allowed, at once, as shared memory. So it is allowed only what it needs.
select set_config('maintenance_work_mem', least(
           setting::bigint,
           131072 + (select chunks::bigint * (4 * %(dimensions)s::integer + 800) / 1024 from term_counts
                     where generation = %(number)s and term = 0))::text, true)
from pg_settings where name = 'maintenance_work_mem'

-- name: index_chunk_vectors
-- A third of the build time of pgvector's defaults. Search makes up the recall with a wider beam.
create index {index} on {partition} using hnsw ((embedding::{type}({dimensions})) {operators})
with (m = 12, ef_construction = 24)

-- name: index_chunk_terms
create index {index} on {partition} using gin (lexemes) with (fastupdate = off)

-- name: drop_index
drop index if exists kh_generations.{index}, kh_generations.{spare}

-- name: adopt_index
drop index if exists kh_generations.{index};
alter index kh_generations.{spare} rename to {index}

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
     counted as (delete from term_counts where generation = %(number)s),
     listed as (delete from long_words where generation = %(number)s),
     marked as (delete from staged_conversions where generation = %(number)s)
delete from staged_chunks where generation = %(number)s

-- name: forget
delete from generations where number = %(number)s
