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

-- name: conversions
select id, markdown, pages, title, keywords from conversions where id = any(%(conversions)s::bigint[]) order by id

-- name: prepare
create temporary table if not exists split (
    conversion_id bigint, chunk_key bigint, ordinal integer, start_offset integer, end_offset integer, text_hash bytea,
    page jsonb, headings text[], context text, text text, title text, language text, embedded text
) with (toast_tuple_target = 8160) on commit delete rows

-- name: average_terms
select average_terms from generations where number = %(generation)s

-- name: freeze_average
-- Blended with a guess from the chunk size, so that a first batch of one short note does not skew every later score.
update generations g
set average_terms = (
    select (coalesce(sum(cardinality(positions)), 0) + 20 * %(size)s / 14.0) / (cardinality(%(texts)s::text[]) + 20)
    from unnest(%(texts)s::text[]) as sample,
         unnest(chunk_lexemes(index_version(g.fingerprint), g.languages[1]::regconfig, sample, '{}')))
where number = %(generation)s and average_terms is null

-- name: copy_split
copy split from stdin (format binary)

-- name: stage
-- The vectors are referenced before they exist, so that a withdrawal finds them and upkeep spares them.
with generation as (
    select * from generations where number = %(generation)s
), standing as (
    select conversion_id, count(*) as chunks, array_agg(text_hash) as text_hashes from split
    where conversion_id = any(array(select id from conversions where id = any(%(conversions)s::bigint[])))
      and exists (select from generation)
    group by conversion_id
), marked as (
    insert into staged_conversions (generation, lane, conversion_id, chunks)
    select %(generation)s, %(lane)s, conversion_id, chunks from standing
    on conflict do nothing
    returning conversion_id
), referenced as (
    insert into conversion_vectors (conversion_id, fingerprint, dataset, space, text_hashes)
    select conversion_id, (select fingerprint from generation), (select dataset from generation),
           (select space from generation), text_hashes
    from standing order by conversion_id
    on conflict (conversion_id, fingerprint) do update
        set text_hashes = array(select unnest(conversion_vectors.text_hashes) union select unnest(excluded.text_hashes))
        where conversion_vectors.text_hashes <> excluded.text_hashes
)
insert into staged_chunks (generation, lane, conversion_id, chunk_key, ordinal, start_offset, end_offset, bucket,
                           text_hash, page, headings, context, text, embedded, lexemes, weights)
select %(generation)s, %(lane)s, conversion_id, chunk_key, ordinal, start_offset, end_offset, get_byte(text_hash, 0),
       text_hash, page, headings, context, text, embedded, lexemes, weights
from (select *, chunk_lexemes(version, language::regconfig, body, headings) as parsed
      from (select *, title || ' ' || context || text as body, (select average_terms from generation),
                   (select index_version(fingerprint) from generation) as version
            from split where conversion_id in (select conversion_id from marked) offset 0) as joined
      offset 0) as parsed,
     weigh(version, parsed, average_terms)
