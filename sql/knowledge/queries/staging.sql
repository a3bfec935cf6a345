-- name: unstaged
select id, characters from conversions c
where id = any(%(conversions)s::bigint[])
  and (select true from staged_conversions s
       where (s.generation, s.lane, s.conversion_id) = (%(generation)s, %(lane)s, c.id)) is null
order by id

-- name: unstage
with unwanted as (
    delete from staged_conversions
    where generation = %(generation)s and lane = %(lane)s and conversion_id <> all(%(keep)s::bigint[])
    returning conversion_id
)
delete from staged_chunks
where generation = %(generation)s and lane = %(lane)s and conversion_id = any(array(select conversion_id from unwanted))

-- name: holds_any
select exists (select from staged_conversions)

-- name: truncate
truncate staged_conversions, staged_chunks

-- name: conversions
select id, markdown, pages, title, keywords from conversions where id = any(%(conversions)s::bigint[]) order by id

-- name: lexemes
-- Each word is parsed after a space, as it would be within a text.
-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
select coalesce(array_agg(place), '{}') as places, coalesce(array_agg((found).lexeme), '{}') as lexemes,
       coalesce(array_agg(cardinality((found).positions)), '{}') as repeats,
       coalesce(array_agg(term((found).lexeme)), '{}') as terms,
       coalesce(array_agg(prominent((found).lexeme)), '{}') as prominent
from (select place, unnest(chunk_lexemes(%(version)s, %(language)s::regconfig, word)) as found
      from (select place, ' ' || word as word
            from string_to_table(%(words)s, chr(10)) with ordinality as w (word, place) offset 0) as spaced) as parsed

-- name: stored_terms
-- In the binary forms that `copy_chunks` takes. `+ 0` keeps Postgres from probing the index for each record and each key.
select chunk_key, tsvectorsend(lexemes) as lexemes, sparsevec_send(weights) as weights from chunk_terms
where generation = %(generation)s and record_id = any(%(records)s::bigint[])
  and chunk_key + 0 in (select unnest(%(keys)b::bigint[]))

-- name: weighing
select index_version(fingerprint) as version, average_terms from generations where number = %(generation)s

-- name: freeze_average
-- Blended with a guess from the chunk size, so that a first batch of one short note does not skew every later score.
update generations g
set average_terms = (
    select (coalesce(sum(cardinality(positions)), 0) + 20 * %(size)s / 14.0) / (cardinality(%(texts)s::text[]) + 20)
    from unnest(%(texts)s::text[]) as sample,
         unnest(chunk_lexemes(index_version(g.fingerprint), g.languages[1]::regconfig, sample)))
where number = %(generation)s and average_terms is null

-- name: stage
-- Gives the conversions that are still there, and that no one else has staged. Their vectors are referenced before
-- they exist, so that a withdrawal finds them and upkeep spares them.
with generation as (
    select * from generations where number = %(generation)s
), standing as (
    select conversion_id, length(hashes) / 16 as chunks,
           array(select substr(hashes, at, 16) from generate_series(1, length(hashes), 16) as at) as text_hashes
    from unnest(%(conversions)s::bigint[], %(hashes)b::bytea[]) as split (conversion_id, hashes)
    where conversion_id = any(array(select id from conversions where id = any(%(conversions)s::bigint[])))
      and exists (select from generation)
), referenced as (
    insert into conversion_vectors (conversion_id, fingerprint, dataset, space, text_hashes)
    select conversion_id, (select fingerprint from generation), (select dataset from generation),
           (select space from generation), text_hashes
    from standing order by conversion_id
    on conflict (conversion_id, fingerprint) do update
        set text_hashes = array(select unnest(conversion_vectors.text_hashes) union select unnest(excluded.text_hashes))
        where conversion_vectors.text_hashes <> excluded.text_hashes
)
insert into staged_conversions (generation, lane, conversion_id, chunks)
select %(generation)s, %(lane)s, conversion_id, chunks from standing
on conflict do nothing
returning conversion_id

-- name: copy_chunks
copy staged_chunks (generation, lane, conversion_id, chunk_key, ordinal, start_offset, end_offset, bucket, text_hash,
                    page, headings, context, text, embedded, lexemes, weights) from stdin (format binary)

-- name: store_outlines
-- The lock keeps a withdrawal from deleting a text between the join and the insert.
insert into outlines
select o.* from jsonb_populate_recordset(null::outlines, %(outlines)s) as o,
     lateral (select from conversions c where c.id = o.conversion_id for key share) as standing
order by o.conversion_id
on conflict (conversion_id) do update
    set starts = excluded.starts, ends = excluded.ends, levels = excluded.levels, titles = excluded.titles
    where outlines is distinct from excluded

-- name: without_outline
select conversion_id as id, (select characters from conversions where id = conversion_id) as characters
from outlines where starts is null order by 1
