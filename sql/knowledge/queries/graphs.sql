-- name: plan
-- Building takes about this much memory for each chunk. A graph is split where it would not fit, since Postgres then
-- builds a hundred times more slowly, and at two million chunks, which is the most that an interruption should cost.
select bits, chunks, g.parts, refined,
       greatest(1, ceil(chunks / least(2e6, allowed / bytes)))::integer as parts_needed, bytes
from graphs g
join generations on number = generation
join vector_spaces using (dataset, space),
lateral (select code_bits(dimensions) as bits, code_bits(dimensions) / 8 + 32 * %(links)s::integer + 205 as bytes,
                coalesce((select chunks from term_counts t where t.generation = number and term = 0), 0) as chunks,
                (select 0.9 * 1024 * setting::bigint from pg_settings where name = 'maintenance_work_mem') as allowed) as s
where generation = %(generation)s

-- name: indexes
select c.relname::text from pg_index i join pg_class c on c.oid = i.indexrelid
where indrelid = to_regclass('chunk_vectors_N') and not indisprimary order by 1

-- name: condition
select graph_part(%(part)s, %(parts)s)

-- name: create
create index {index} on chunk_vectors_N using hnsw ((code::bit({bits})) bit_hamming_ops)
with (m = {links}, ef_construction = {beam}) where {condition}

-- name: drop
drop index if exists kh_generations.{index}

-- name: rename
alter index kh_generations.{index} rename to {name}

-- name: note
update graphs set parts = %(parts)s, refined = %(refined)s where generation = %(generation)s
