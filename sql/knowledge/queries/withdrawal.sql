-- name: be_impatient
select set_config('lock_timeout', %(milliseconds)s, true)

-- name: generations
select number from generations where dataset = %(dataset)s order by number

-- name: cancel_index_work
select pg_cancel_backend(pid)
from (select pid, relid from pg_stat_progress_create_index where command = 'CREATE INDEX'
      union all select pid, relid from pg_stat_progress_vacuum) as busy
join pg_stat_activity using (pid)
where datname = current_database() and backend_type = 'client backend'
  and relid in (select oid from pg_class where relnamespace = 'kh_generations'::regnamespace)

-- name: lock_log
select pg_advisory_xact_lock(hashtextextended('withdrawals', 0))

-- name: apply
-- Numbered in the order of arrival, so that the last number reaches the platform's only when none is missing.
insert into withdrawals
select (select coalesce(max(number), 0) + 1 from withdrawals), %(dataset)s, %(withdrawn_on)s, %(marks)s::bytea[],
       %(curation)s::jsonb
where not exists (select from withdrawals where dataset = %(dataset)s and marks = %(marks)s::bytea[]
                                            and curation is not distinct from %(curation)s::jsonb)

-- name: block
-- The marks, and the links that are known to lead to them.
insert into blocked_marks
select unnest(%(marks)s::bytea[]) union select from_mark from redirects where to_mark = any(%(marks)s::bytea[])
on conflict do nothing

-- name: marked_records
-- A live record is matched by what it is now, since its past may be another's. A deleted one is matched by its last key.
with marked as (
    select id from conversions
    where dataset = %(dataset)s and (content_mark = any(%(marks)s::bytea[]) or input_mark = any(%(marks)s::bytea[])
                                     or original_mark = any(%(marks)s::bytea[]))
)
select record_id from source_documents
where dataset = %(dataset)s and record_id is not null
  and (key_mark = any(%(marks)s::bytea[]) or place_mark = any(%(marks)s::bytea[])
       or coalesce(conversion_id, next_conversion_id) in (table marked)
       or (conversion_id is null and input_mark = any(%(marks)s::bytea[])))
union
select record_id from record_keys past
where key_mark = any(%(marks)s::bytea[]) and was_last
  and not exists (select from source_documents d where d.record_id = past.record_id)

-- name: release_documents
update source_documents set hold = null, approved = true
where record_id = any(%(records)s::bigint[]) or key_mark = any(%(marks)s::bytea[])
returning id

-- name: spare_pushes
-- A server from before the withdrawal may have a pushed document in the same record, which was no longer a copy by then.
-- It keeps its text, and the next listing makes a record of it again.
with spared as (
    update pushed_documents p set recovered_conversion_id = d.kept_conversion_id
    from source_documents d
    where d.record_id = any(%(records)s::bigint[]) and p.data is null and p.recovered_conversion_id is null
      and p.key_mark = any(array(select key_mark from source_documents where record_id = any(%(records)s::bigint[])))
      and (p.key_mark, p.source, p.input_hash) = (d.key_mark, d.source, d.input_hash)
    returning p.dataset, p.source
)
update sources set listed_at = null where (dataset, name) in (table spared)

-- name: stop_arrivals
-- Another document was about to take the withdrawn content. The next listing finds it blocked.
update source_documents d
set todo = null, next_conversion_id = null, payload = null, stamp = null, rewritten = false, hold = null
where dataset = %(dataset)s and todo is not null
  and (input_mark = any(%(marks)s::bytea[])
       or (select content_mark from conversions c where c.id = d.next_conversion_id) = any(%(marks)s::bytea[]))

-- name: erase_addresses
with pages as (delete from watched_pages where url_mark = any(%(marks)s::bytea[]))
delete from redirects where to_mark = any(%(marks)s::bytea[])

-- name: unshared_conversions
select id from conversions c
where dataset = %(dataset)s
  and (content_mark = any(%(marks)s::bytea[]) or input_mark = any(%(marks)s::bytea[])
       or original_mark = any(%(marks)s::bytea[])
       or exists (select from unnest(member_marks) as mark where mark = any(%(marks)s::bytea[]))
       or id = any(%(corrected)s::bigint[])
       or id = any(array(select conversion_id from record_conversions where record_id = any(%(records)s::bigint[])
                         except select recovered_conversion_id from pushed_documents
                                where recovered_conversion_id is not null)))
  and not exists (select from source_documents d where d.conversion_id = c.id)
  and not exists (select from source_documents d where d.next_conversion_id = c.id)
  and not exists (select from corrections k where k.conversion_id = c.id)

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
     expired as (delete from record_marks where record_id = any(%(records)s::bigint[])),
     history as (delete from record_conversions
                 where record_id = any(%(records)s::bigint[]) or conversion_id = any(%(conversions)s::bigint[])),
     quoted as (update sources set problems = '{}', error_detail = null where dataset = %(dataset)s)
delete from conversions where id = any(%(conversions)s::bigint[])

-- name: survivor
select coalesce(merged_into, id) from content_items where id = %(record)s::bigint

-- name: with_forerunners
-- The record, and the deleted ones that it took over from: under the key that it has, or with the text that they had last.
with texts as (
    select content_mark from conversions
    where id = any(array(select conversion_id from record_conversions where record_id = %(record)s::bigint))
), namesakes as (
    select record_id from record_keys
    where was_last and key_mark = any(%(link)s::bytea || array(select present_keys(%(record)s::bigint)))
), twins as (
    select record_id from record_conversions r
    where conversion_id = any(array(select id from conversions
                                    where dataset = %(dataset)s and content_mark = any(array(table texts))))
      and conversion_id = (select max(conversion_id) from record_conversions l where l.record_id = r.record_id)
)
select %(record)s::bigint where %(record)s::bigint is not null
union
select record_id from (table namesakes union table twins) as past
where not exists (select from source_documents d where d.record_id = past.record_id)

-- name: marks_of
-- The record's present keys and every text that it or its forerunners have had, but for what another record has now.
-- A record that one of its unconverted puts would have been a copy of is no other.
with others as (
    select d.key_mark, d.place_mark, case when d.key_is_url then page_of(d.key) end as page, c.content_mark, c.input_mark,
           c.original_mark, c.content_hash
    from source_documents d left join conversions c on c.id = d.conversion_id
    where d.dataset = %(dataset)s and d.record_id is not null and d.record_id <> all(%(records)s::bigint[])
      and (c.content_hash = any(%(put_contents)s::bytea[])) is not true
    union all
    -- A corrected text counts only where a fork has left it. Any other correction that repeats a text goes with it.
    select null, null, null, c.content_mark, c.input_mark, c.original_mark, c.content_hash
    from source_documents d join conversions c on c.id = d.corrected_conversion_id
    where d.correction_id is not null and d.record_id <> all(%(records)s::bigint[])
      and c.id in (select conversion_id from record_conversions where record_id = any(%(records)s::bigint[]))
), versions as (
    select content_mark, input_mark, original_mark, content_hash from conversions
    where dataset = %(dataset)s and content_mark = any(array(
        select content_mark from conversions
        where id = any(array(select conversion_id from record_conversions where record_id = any(%(records)s::bigint[])))))
), shared as (
    select * from versions where content_hash in (select content_hash from others)
), own as (
    select present_keys(%(record)s::bigint) as mark, true as is_key
    union select unnest(array[key_mark, place_mark]), true from source_documents d
          where (record_id = %(record)s::bigint and not has_left(d)) or id = %(skipped)s::bigint
    union select place_mark, true from released_slots where key_mark in (select present_keys(%(record)s::bigint))
    union select unnest(%(link)s::bytea || %(put_places)s::bytea[]), true
    union select unnest(%(put_texts)s::bytea[]), false
    union select input_mark, false from source_documents where record_id = %(record)s::bigint
    union select a.input_mark, false from feed_articles a join source_documents d using (dataset, source)
          where d.id = %(skipped)s::bigint and d.location = int8send(a.id)
    union select unnest(array[content_mark, input_mark, original_mark]), false from versions
    union select mark, false from record_marks
          where record_id = any(%(records)s::bigint[]
                                || array(select id from content_items where merged_into = any(%(records)s::bigint[])))
), kept as (
    select unnest(array[key_mark, place_mark, content_mark, input_mark, original_mark]) as mark from others
    union all select key_mark from source_documents where record_id = %(record)s::bigint and key in (select page from others)
    union all select unnest(array[input_mark, original_mark]) from shared
)
select mark, is_key from own where mark is not null and not exists (select from kept where kept.mark = own.mark)

-- name: members_of
-- The marks of the files inside the record's versions, each with the other records that hold it now. A container of the
-- record itself does not count, since it is about to lose it.
with members as (
    select unnest(member_marks) as mark from conversions
    where id = any(array(select conversion_id from record_conversions where record_id = any(%(records)s::bigint[])))
    union select unnest(%(put_members)s::bytea[])
), held as (
    select d.record_id, unnest(array[c.input_mark, c.content_mark, c.original_mark] || c.member_marks) as mark
    from source_documents d join conversions c on c.id = coalesce(d.conversion_id, d.kept_conversion_id)
    where d.dataset = %(dataset)s and d.record_id <> all(%(records)s::bigint[]) and exists (select from members)
      and not c.member_marks && %(marks)s::bytea[]
)
select mark, array_remove(array_agg(distinct record_id), null) as held_by from members left join held using (mark) group by 1

-- name: extent
-- What is about to go, and the live records that hold one of its texts and so keep it.
select (select count(*) from source_documents where record_id = %(record)s::bigint or id = %(skipped)s::bigint) as copies,
       (select count(distinct conversion_id) from record_conversions where record_id = any(%(records)s::bigint[])) as versions,
       (select coalesce(sum(chunks), 0) from publications where record_id = any(%(records)s::bigint[])) as chunks,
       array(select i.id from content_items i join conversions c on c.id = i.conversion_id
             where i.dataset = %(dataset)s and i.id <> all(%(records)s::bigint[]) and c.content_hash <> all(%(put_contents)s::bytea[])
               and c.content_mark = any(%(put_texts)s::bytea[] || array(
                 select content_mark from conversions where id = any(array(
                     select conversion_id from record_conversions where record_id = any(%(records)s::bigint[])))))
             order by i.id) as shared_with

-- name: store_private_settings
update sources set private_settings = %(after)s, review = %(review)s::jsonb
where dataset = %(dataset)s and name = %(name)s and private_settings = %(before)s

-- name: find_outside_texts
-- A skipped file's name, a failure's reason, which may quote its document, and an entry that a gate has left out.
select record_id as id, dataset, source, shown_key(key) as key, state, 'name or reason' as found_in
from source_documents
where dataset = coalesce(%(dataset)s::text, dataset)
  and concat_ws(' ', case when record_id is null then key end, reason) ~* %(pattern)s
union
select d.record_id, d.dataset, d.source, d.key, d.state, 'feed entry' from feed_articles a
left join redirects r on r.from_mark = a.key_mark
join source_documents d on d.key_mark = coalesce(r.to_mark, a.key_mark) and d.source = a.source
where a.dataset = coalesce(%(dataset)s::text, a.dataset) and d.record_id is null and d.key !~* %(pattern)s
  and d.reason !~* %(pattern)s and words_of(a) ~* %(pattern)s
order by id, key

-- name: has_namesake
select exists (select from source_documents
               where dataset = %(dataset)s and source = %(source)s and %(name)s = any(string_to_array(key, '/')))

-- name: reopen_containers
-- An archive or a message that holds the withdrawn file serves nothing until it has been converted without it.
-- Both lists of marks may be a mailbox's, and && would compare every pair.
with containers as (
    select array(select id from conversions where dataset = %(dataset)s and member_marks <> '{}'
                   and exists (select from unnest(member_marks) as mark where mark = any(%(marks)s::bytea[]))) as ids
), records as (
    update content_items set conversion_id = null, content_hash = null
    where dataset = %(dataset)s and conversion_id = any((table containers)::bigint[])
)
update source_documents
set conversion_id = case when conversion_id <> all((table containers)::bigint[]) then conversion_id end,
    next_conversion_id = null, todo = 'convert', rewritten = false, hold = case when missing_listings > 0 then hold end
where dataset = %(dataset)s and array[conversion_id, next_conversion_id] && (table containers)
