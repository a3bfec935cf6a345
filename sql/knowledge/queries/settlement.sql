-- name: copies
select id, source, case when key_is_url then page_of(key) end as url, record_id as record, coming as conversion,
       case when may_be_corrected(coming, correction_id) then served_content(coming, correction_id)
            else (select c.content_hash from conversions c where c.id = coming) end as content,
       case when key_is_url then (
           select case when starts_with(c.converter, 'page/') then 'page' when c.method = 'summary_fallback' then 'excerpt'
                       when c.method = 'rss_content' then 'entry' end
           from conversions c where c.id = coming) end as role,
       missing_listings > 0 as missing, changing, changing and (served_input <> input_hash) is true as edited, shared_links
from (select *, case when changing then next_conversion_id else conversion_id end as coming
      from (select *, source = %(lane)s and todo is not distinct from 'publish' and missing_listings = 0 and hold is null
                      and not excluded and (waits is null or waits = any(%(takes)s::text[])) as changing
            from source_documents
            where id = any(%(documents)s::bigint[]) or record_id = any(%(records)s::bigint[])) as d) as d

-- name: related_records
select id from content_items where content_hash = any(%(contents)s::bytea[]) and dataset = %(dataset)s
union
select record_id from source_documents
where key_is_url and page_of(key) = any(%(urls)s::text[]) and dataset = %(dataset)s and conversion_id is not null

-- name: new_records
insert into content_items (dataset) select %(dataset)s from generate_series(1, %(count)s::integer) returning id

-- name: inherit
with lineage as (
    select * from unnest(%(parents)s::bigint[], %(heirs)s::bigint[]) as l (record_id, heir)
), unlinked as (
    insert into unlinks select heir, workspace, marks from unlinks join lineage using (record_id) on conflict do nothing
), keys as (
    insert into record_keys
    select heir, key_mark from record_keys join lineage using (record_id) where record_id = any(%(parents)s::bigint[])
    on conflict do nothing
)
insert into record_conversions
select heir, conversion_id from record_conversions join lineage using (record_id)
where record_id = any(%(parents)s::bigint[])
on conflict do nothing

-- name: merge
with merges as (
    select * from unnest(%(absorbed)s::bigint[], %(survivors)s::bigint[]) as m (absorbed, survivor)
), keys as (
    delete from record_keys where record_id = any(%(absorbed)s::bigint[])
), history as (
    delete from record_conversions where record_id = any(%(absorbed)s::bigint[])
)
update content_items i set merged_into = m.survivor from merges m
where m.absorbed = coalesce(i.merged_into, i.id)
  and (i.id = any(%(absorbed)s::bigint[]) or i.merged_into = any(%(absorbed)s::bigint[]))

-- name: excuse_moved
update source_documents set hold = null, approved = true where id = any(%(documents)s::bigint[])

-- name: remove_documents
-- Every deletion leaves the same tombstone. The brake remembers those that no one approved.
with removed as (
    delete from source_documents where id = any(%(documents)s::bigint[]) returning *
), buried as (
    insert into tombstones (dataset, marks)
    select dataset, array_remove(array[key_mark, (select content_mark from conversions where id = conversion_id)], null)
    from removed where record_id is not null
), last_keys as (
    update record_keys k set was_last = (k.record_id, k.key_mark) in (select record_id, key_mark from removed)
    where record_id = any(array(select record_id from removed))
), lost as (
    insert into source_losses (document_id, dataset, source, removed)
    select id, dataset, source, true from removed where conversion_id is not null and not approved
    on conflict (document_id) do update set removed = true, lost_at = now()
)
select distinct record_id from removed where record_id is not null

-- name: release_overtaken
-- Another source has published this URL's held text, so there is nothing left to hold.
update source_documents d set hold = null
from unnest(%(documents)s::bigint[], %(conversions)s::bigint[]) as u (id, conversion_id)
where d.id = any(%(documents)s::bigint[]) and d.id = u.id and d.hold is not null and d.next_conversion_id = u.conversion_id

-- name: update_documents
with updates as (
    select * from unnest(%(documents)s::bigint[], %(records)s::bigint[], %(conversions)s::bigint[], %(changing)s::boolean[])
             as u (id, record_id, conversion_id, changing)
), lost as (
    insert into source_losses (document_id, dataset, source, removed)
    select id, dataset, source, false from source_documents d join updates u using (id)
    where id = any(%(documents)s::bigint[]) and changing and rewritten and not approved
    on conflict (document_id) do update set lost_at = now()
), followers as (
    update source_documents d set record_id = u.record_id, conversion_id = u.conversion_id
    from updates u where d.id = any(%(documents)s::bigint[]) and d.id = u.id and not changing
)
update source_documents d
set record_id = u.record_id, conversion_id = u.conversion_id, served_input = d.input_hash,
    next_conversion_id = null, todo = null, waits = null,
    rewritten = false, reconvert = false, approved = false, failed_stage = null, reason = null,
    attempts = case when d.retry_at is null then 0 else d.attempts end
from updates u where d.id = any(%(documents)s::bigint[]) and d.id = u.id and changing

-- name: update_records
-- A record whose copies have a corrected text serves that.
update content_items i set conversion_id = u.conversion_id, content_hash = u.content_hash
from (select id, content_hash,
             coalesce((select max(corrected_conversion_id) from source_documents d
                       where d.record_id = u.id and d.correction_id is not null), conversion_id) as conversion_id
      from unnest(%(records)s::bigint[], %(conversions)s::bigint[], %(contents)s::bytea[])
           as u (id, conversion_id, content_hash) offset 0) as u
where i.id = any(%(records)s::bigint[]) and i.id = u.id
  and (i.conversion_id, i.content_hash) is distinct from (u.conversion_id, u.content_hash)

-- name: empty_records
with absorbed as (delete from unlinks where record_id = any(array(
         select id from content_items where id = any(%(records)s::bigint[]) and merged_into is not null))),
     classes as (delete from classifications where record_id = any(%(records)s::bigint[])),
     pairs as (delete from near_duplicates where older = any(%(records)s::bigint[]) or newer = any(%(records)s::bigint[]))
update content_items set conversion_id = null, content_hash = null where id = any(%(records)s::bigint[])

-- name: titled_texts
select id, concat_ws(' ', title, markdown) as markdown from conversions where id = any(%(conversions)s::bigint[])

-- name: drop_shared_links
update source_documents d set shared_links = array_remove(shared_links, %(workspace)s)
where id = any(%(documents)s::bigint[])

-- name: hand_over_links
-- A copy that has moved onto another's name takes its links along.
update source_documents d set linked = d.linked || apart_from(o.linked, d.linked), shared_links = d.shared_links || o.shared_links
from unnest(%(departures)s::bigint[], %(arrivals)s::bigint[]) as m (departure, arrival)
join source_documents o on o.id = m.departure and o.id = any(%(departures)s::bigint[])
where d.id = m.arrival and d.id = any(%(arrivals)s::bigint[]) and o.linked || o.shared_links <> '{}'

-- name: hand_over_versions
select carry_on(array_agg(o), array_agg(m.arrival))
from unnest(%(departures)s::bigint[], %(arrivals)s::bigint[]) as m (departure, arrival)
join source_documents o on o.id = m.departure and o.id = any(%(departures)s::bigint[])
