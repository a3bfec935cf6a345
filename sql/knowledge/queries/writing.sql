-- name: behind
select i.id, i.conversion_id, p.record_id is not null as published
from content_items i
left join publications p on p.generation = %(generation)s and p.record_id = any(%(records)s::bigint[]) and p.record_id = i.id
where i.id = any(%(records)s::bigint[]) and i.conversion_id is distinct from p.conversion_id
order by i.id

-- name: progress
-- The last revision that the generation is known to have, if any, and the last that there is.
select (select level_with from generations where number = %(generation)s) as level_with,
       coalesce((select max(revision) from content_items where dataset = %(dataset)s and revision is not null), 0) as latest

-- name: note_level
update generations set level_with = %(revision)s where number = %(generation)s and level_with is distinct from %(revision)s

-- name: revised_and_behind
select id, conversion_id, coalesce((select characters from conversions c where c.id = i.conversion_id), 0) as characters
from content_items i
where dataset = %(dataset)s and revision > %(after)s
  and conversion_id is distinct from (select p.conversion_id from publications p
                                      where (p.generation, p.record_id) = (%(generation)s, i.id))
order by 1

-- name: all_behind
select coalesce(i.id, p.record_id) as id, i.conversion_id,
       coalesce((select characters from conversions c where c.id = i.conversion_id), 0) as characters
from (select * from content_items where dataset = %(dataset)s and conversion_id is not null) as i
full join (select * from publications where generation = %(generation)s) as p on p.record_id = i.id
where i.conversion_id is distinct from p.conversion_id
order by 1

-- name: unembedded
-- Only a record's present version, since writing an earlier one again would lift its `outdated` mark.
select record_id as id, p.conversion_id, true as published from unembedded join publications p using (generation, record_id)
where generation = %(generation)s and record_id = any(%(records)s::bigint[]) and waits is distinct from 'refused'
  and p.conversion_id = (select i.conversion_id from content_items i where i.id = p.record_id)
  and (select true from staged_conversions s
       where (s.generation, s.lane, s.conversion_id) = (%(generation)s, %(lane)s, p.conversion_id))
order by 1

-- name: ready
select conversion_id from staged_conversions
where generation = %(generation)s and lane = %(lane)s and conversion_id = any(%(conversions)s::bigint[])

-- name: lock_partitions
lock table chunk_vectors_N, chunk_terms_N in row exclusive mode

-- name: count_terms
-- A part of other statements: it adds the terms of some chunks to the counts, or with a sign of -1 takes them away.
-- Term 0 counts the chunks themselves.
held as (
    select lexeme, {sign} * count(*) as chunks
    from (select unnest(tsvector_to_array(lexemes)) collate "C" as lexeme from {chunks}) as l group by lexeme
), counted as (
    insert into term_counts
    select %(generation)s, term, sum(chunks)
    from (select term(lexeme), chunks from held union all select 0, {sign} * count(*) from {chunks}) as t
    group by term order by term
    on conflict (generation, term) do update set chunks = term_counts.chunks + excluded.chunks
    returning term, chunks
), listed as (
    insert into long_words
    select %(generation)s, lexeme, chunks from held
    where case when length(lexeme) between (select shortest_long_word(%(generation)s)) and 60
               then lexeme ~ '^[a-z\u00df-\u024f]+$' end
    order by lexeme
    on conflict (generation, lexeme) do update set chunks = long_words.chunks + excluded.chunks
    returning lexeme, chunks
)

-- name: remove_chunks
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
with wanted as (
    select r.id as record_id, s.chunk_key
    from unnest(%(records)s::bigint[], %(conversions)s::bigint[]) as r (id, conversion_id)
    cross join unnest(array(select chunk_key from staged_chunks s where s.conversion_id = r.conversion_id
                            and (s.generation + 0, s.lane) = (%(generation)s, %(lane)s))) as s (chunk_key)
), chunks as (
    delete from content_chunks_N c
    where record_id = any(%(records)s::bigint[])
      and not exists (select from wanted w where (w.record_id, w.chunk_key) = (c.record_id, c.chunk_key))
    returning record_id, chunk_key
), vectors as (
    delete from chunk_vectors_N v using chunks c
    where v.record_id = any(%(records)s::bigint[]) and (v.record_id, v.chunk_key) = (c.record_id, c.chunk_key)
), terms as (
    delete from chunk_terms_N t using chunks c
    where t.record_id = any(%(records)s::bigint[]) and (t.record_id, t.chunk_key) = (c.record_id, c.chunk_key)
    returning lexemes
), {counts}
select (select count(*) from chunks) as chunks, array(select term from counted where chunks <= 0) as terms,
       array(select lexeme from listed where chunks <= 0) as words

-- name: forget_terms
with words as (delete from long_words where generation = %(generation)s and lexeme = any(%(words)s::text[]))
delete from term_counts where generation = %(generation)s and term = any(%(terms)s::integer[])

-- name: shift_chunks
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
update content_chunks_N c
set ordinal = s.ordinal, start_offset = s.start_offset, end_offset = s.end_offset, page = s.page, headings = s.headings
from unnest(%(records)s::bigint[], %(conversions)s::bigint[]) as r (id, conversion_id)
join staged_chunks s using (conversion_id)
where s.conversion_id = any(%(conversions)s::bigint[]) and (s.generation + 0, s.lane) = (%(generation)s, %(lane)s)
  and c.record_id = any(%(records)s::bigint[]) and (c.record_id, c.chunk_key) = (r.id, s.chunk_key)
  and (c.ordinal, c.start_offset, c.end_offset, c.page, c.headings)
      is distinct from (s.ordinal, s.start_offset, s.end_offset, s.page, s.headings)

-- name: add_chunks
-- Rows that arrive in the order of the primary key fill its pages.
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
with arriving as materialized (
    select r.id as record_id, s.*
    from unnest(%(records)s::bigint[], %(conversions)s::bigint[]) as r (id, conversion_id)
    join staged_chunks s using (conversion_id)
    where s.conversion_id = any(%(conversions)s::bigint[]) and (s.generation + 0, s.lane) = (%(generation)s, %(lane)s)
      and not exists (select from content_chunks_N c
                      where c.record_id = any(%(known)s::bigint[]) and (c.record_id, c.chunk_key) = (r.id, s.chunk_key))
    order by r.id, s.chunk_key
), chunks as (
    insert into content_chunks_N
    select generation, record_id, chunk_key, ordinal, start_offset, end_offset, page, headings, text from arriving
), terms as (
    insert into chunk_terms_N select generation, record_id, chunk_key, lexemes, weights from arriving
), {counts}
select count(*) as chunks from arriving

-- name: mark_published
with versions as (
    select * from unnest(%(records)s::bigint[], %(conversions)s::bigint[]) as r (id, conversion_id)
), unpublished as (
    delete from publications
    where generation = %(generation)s and record_id = any(array(select id from versions where conversion_id is null))
)
insert into publications
select %(generation)s, id, conversion_id,
       (select chunks from staged_conversions s
        where (s.generation, s.lane, s.conversion_id) = (%(generation)s, %(lane)s, v.conversion_id))
from versions v where conversion_id is not null
on conflict (generation, record_id) do update
    set conversion_id = excluded.conversion_id, chunks = excluded.chunks, outdated = false
