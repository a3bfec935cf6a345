-- name: applied
select * from withdrawals order by number

-- name: be_impatient
select set_config('lock_timeout', '500ms', true)

-- name: cancel_index_builds
select pg_cancel_backend(pid) from pg_stat_progress_create_index
where datname = current_database() and command = 'CREATE INDEX'
  and relid in (select oid from pg_class where relnamespace = 'kh_generations'::regnamespace)

-- name: apply
insert into withdrawals values (%(number)s, %(dataset)s, %(withdrawn_on)s, %(marks)s) on conflict do nothing

-- name: block
insert into blocked_marks select unnest(%(marks)s::bytea[]) on conflict do nothing

-- name: marked_records
-- A live record is matched by what it is now, since its past may be another's. A deleted one has only a past.
with marked as (
    select id from conversions
    where dataset = %(dataset)s and (content_mark = any(%(marks)s::bytea[]) or input_mark = any(%(marks)s::bytea[]))
)
select record_id from source_documents
where dataset = %(dataset)s and record_id is not null
  and (key_mark = any(%(marks)s::bytea[]) or coalesce(conversion_id, next_conversion_id) in (table marked)
       or (conversion_id is null and input_mark = any(%(marks)s::bytea[])))
union
select record_id
from (select record_id from record_keys where key_mark = any(%(marks)s::bytea[])
      union select record_id from record_conversions where conversion_id in (table marked)) as past
where not exists (select from source_documents d where d.record_id = past.record_id)

-- name: release_documents
update source_documents set hold = null, approved = true
where record_id = any(%(records)s::bigint[]) or key_mark = any(%(marks)s::bytea[])
returning id

-- name: stop_arrivals
-- Another document was about to take the withdrawn content. The next listing finds it blocked.
update source_documents d
set todo = null, next_conversion_id = null, payload = null, stamp = null, rewritten = false, hold = null
where dataset = %(dataset)s and todo is not null
  and (input_mark = any(%(marks)s::bytea[])
       or (select content_mark from conversions c where c.id = d.next_conversion_id) = any(%(marks)s::bytea[]))

-- name: unshared_conversions
select id from conversions c
where dataset = %(dataset)s
  and (content_mark = any(%(marks)s::bytea[]) or input_mark = any(%(marks)s::bytea[])
       or id = any(array(select conversion_id from record_conversions where record_id = any(%(records)s::bigint[]))))
  and not exists (select from source_documents d where d.conversion_id = c.id)
  and not exists (select from source_documents d where d.next_conversion_id = c.id)

-- name: holding_generations
-- A generation that lags may hold an erased version under another record. That record is written again later.
select generation as number, array_agg(record_id) as records from publications
where generation in (select number from generations where dataset = %(dataset)s)
  and (record_id = any(%(records)s::bigint[]) or conversion_id = any(%(conversions)s::bigint[]))
group by generation order by generation

-- name: erase_vectors
with own as (
    delete from conversion_vectors where conversion_id = any(%(conversions)s::bigint[]) returning space, text_hashes
), used as (
    select distinct space, unnest(text_hashes) as text_hash from own
), unshared as (
    select * from used
    where not exists (
        select from (select space, unnest(text_hashes) as text_hash from conversion_vectors
                     where dataset = %(dataset)s and conversion_id <> all(%(conversions)s::bigint[])) as other
        where (other.space, other.text_hash) = (used.space, used.text_hash))
)
delete from vectors v using unshared u
where v.dataset = %(dataset)s and v.text_hash = any(array(select text_hash from unshared))
  and (v.space, v.text_hash) = (u.space, u.text_hash)

-- name: erase_conversions
-- Listing problems and error details may quote the document. The next run writes those that still hold.
with marked as (delete from staged_conversions where conversion_id = any(%(conversions)s::bigint[])),
     staged as (delete from staged_chunks where conversion_id = any(%(conversions)s::bigint[])),
     keys as (delete from record_keys where record_id = any(%(records)s::bigint[])),
     history as (delete from record_conversions
                 where record_id = any(%(records)s::bigint[]) or conversion_id = any(%(conversions)s::bigint[])),
     quoted as (update sources set problems = '{}', error_detail = null where dataset = %(dataset)s)
delete from conversions where id = any(%(conversions)s::bigint[])

-- name: marks_of
-- Every mark that the records have had, but for those that another record has now.
with others as (
    select key_mark, input_mark, conversion_id, next_conversion_id from source_documents
    where dataset = %(dataset)s and record_id <> all(%(records)s::bigint[]) and conversion_id is not null
), versions as (
    select * from conversions
    where id = any(array(select conversion_id from record_conversions where record_id = any(%(records)s::bigint[])))
), shared as (
    select c.content_mark, c.input_mark from conversions c
    where c.content_mark in (select content_mark from versions) and c.id in (select conversion_id from others)
), own as (
    select key_mark as mark, true as is_key from record_keys where record_id = any(%(records)s::bigint[])
    union select key_mark, true from source_documents where record_id = any(%(records)s::bigint[])
    union select input_mark, false from source_documents where record_id = any(%(records)s::bigint[])
    union select unnest(array[content_mark, input_mark]), false from versions
          where content_mark not in (select content_mark from shared)
)
select mark, is_key from own
where mark is not null and mark not in (select input_mark from shared)
  and not exists (select from source_documents d where d.key_mark = own.mark and d.record_id <> all(%(records)s::bigint[]))

-- name: extent
select (select count(*) from source_documents where record_id = any(%(records)s::bigint[])) as copies,
       (select count(distinct conversion_id) from record_conversions where record_id = any(%(records)s::bigint[])) as versions,
       (select coalesce(sum(chunks), 0) from publications where record_id = any(%(records)s::bigint[])) as chunks
