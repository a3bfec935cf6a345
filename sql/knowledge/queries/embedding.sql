-- name: pending_buckets
-- By way of the conversions, since a large run leaves the table of chunks full of dead rows.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
select bucket, count(*) as texts
from (select distinct bucket, text_hash
      from (select conversion_id from staged_conversions
            where generation = %(generation)s and lane = %(lane)s and conversion_id between %(first)s and %(last)s) as c,
           lateral (select bucket, text_hash from staged_chunks s
                    where s.conversion_id = c.conversion_id and (s.generation + 0, s.lane) = (%(generation)s, %(lane)s)
                    offset 0) as chunks
      offset 0) as s
where (select true from vectors v where (v.text_hash, v.space, v.dataset) = (s.text_hash, %(space)s, %(dataset)s)) is null
group by bucket order by bucket

-- name: lacks_more_than
-- It stops at the first texts that settle the matter. One that recurs counts each time. The plan is forced as above.
select exists (
    select from (select conversion_id from staged_conversions where generation = %(generation)s and lane = %(lane)s) as c,
           lateral (select text_hash from staged_chunks s
                    where s.conversion_id = c.conversion_id and (s.generation + 0, s.lane) = (%(generation)s, %(lane)s)
                    offset 0) as s
    where (select true from vectors v where (v.text_hash, v.space, v.dataset) = (s.text_hash, %(space)s, %(dataset)s)) is null
    offset %(texts)s)

-- name: pending_texts
-- Starting from the first staged conversion passes over the dead rows that a large run has left.
select distinct on (text_hash) text_hash, context || coalesce(embedded, text) as text from staged_chunks s
where generation = %(generation)s and lane = %(lane)s and bucket = any(%(buckets)s::smallint[])
  and conversion_id between (select min(conversion_id) from staged_conversions
                             where generation = %(generation)s and lane = %(lane)s and conversion_id >= %(first)s)
                        and %(last)s
  and (select true from vectors v where (v.text_hash, v.space, v.dataset) = (s.text_hash, %(space)s, %(dataset)s)) is null
order by text_hash limit %(limit)s

-- name: unapproved_texts
select distinct on (text_hash) context || coalesce(embedded, text) as text from staged_chunks s
where generation = %(generation)s and lane = %(lane)s and bucket = any(%(buckets)s::smallint[])
  and (select true from vectors v where (v.text_hash, v.space, v.dataset) = (s.text_hash, %(space)s, %(dataset)s)) is null
  and conversion_id not in (select next_conversion_id from source_documents
                            where dataset = %(dataset)s and source = %(lane)s and approved
                              and next_conversion_id is not null)

-- name: last_withdrawal
select coalesce(max(number), 0) from withdrawals

-- name: remember_probe
insert into vector_spaces (dataset, space, dimensions, probe)
values (%(dataset)s, %(space)s, cardinality(%(probe)s::real[]), %(probe)s::real[])
on conflict do nothing

-- name: probe
select probe from vector_spaces where dataset = %(dataset)s and space = %(space)s

-- name: copy_vectors
copy vectors (text_hash, space, dataset, embedding) from stdin (format binary)

-- name: drop_unstaged
-- Something was withdrawn while these were being embedded.
delete from vectors
where dataset = %(dataset)s and space = %(space)s
  and text_hash = any(array(select unnest(%(hashes)s::bytea[])
                            except select text_hash from staged_chunks
                            where generation = %(generation)s and text_hash = any(%(hashes)s::bytea[])))

-- name: count_tokens
insert into token_usage values (%(dataset)s, %(lane)s, %(texts)s, %(tokens)s, %(space)s)
on conflict (dataset, lane, space) do update
    set texts = token_usage.texts + excluded.texts, tokens = token_usage.tokens + excluded.tokens

-- name: unstage_refused
-- Gives the documents that were waiting on the refused text, and those that are served without its vector.
with refused as (
    select array(select conversion_id from staged_chunks
                 where generation = %(generation)s and lane = %(lane)s
                   and bucket = get_byte(%(text_hash)s, 0) and text_hash = %(text_hash)s) as ids
), chunks as (
    delete from staged_chunks
    where generation = %(generation)s and lane = %(lane)s and conversion_id = any((select ids from refused)::bigint[])
), marks as (
    delete from staged_conversions
    where generation = %(generation)s and lane = %(lane)s and conversion_id = any((select ids from refused)::bigint[])
), served as (
    update unembedded u set waits = 'refused' from publications p
    where u.generation = %(generation)s and (p.generation, p.record_id) = (u.generation, u.record_id)
      and p.conversion_id = any((select ids from refused)::bigint[])
    returning u.record_id
)
select id, input_hash from source_documents
where dataset = %(dataset)s and source = %(lane)s and next_conversion_id = any((select ids from refused)::bigint[])
union
select id, input_hash from source_documents
where record_id = any(array(table served)) and todo is null and failed_stage is null and input_hash is not null

-- name: staged
select conversion_id, chunks from staged_conversions where generation = %(generation)s and lane = %(lane)s order by 1
