-- name: departures
-- Served texts that their source no longer holds under that key. Those of other sources matter only to their readers.
select id, source, key, key_is_url, conversion_id, missing_listings > 0 as missing, last_seen_at, missing_since
from source_documents
where dataset = %(dataset)s and conversion_id is not null
  and (missing_listings > 0 or rewritten or (failed_stage is not null and served_input <> input_hash))
  and (served_workspaces <> '{}' or (source = %(lane)s and missing_listings > 0 and not key_is_url))
order by id

-- name: arrivals
-- This source's new texts that are not published yet, and whatever arrived anywhere while its departed ones left.
select id, source, key, coalesce(next_conversion_id, conversion_id) as conversion_id, conversion_id is null as is_new
from source_documents
where dataset = %(dataset)s and missing_listings = 0 and coalesce(next_conversion_id, conversion_id) is not null
  and ((source = %(lane)s and next_conversion_id is not null and (conversion_id is null or rewritten))
       or (source <> %(lane)s and arrived_at between %(since)s::timestamptz and %(until)s::timestamptz))
order by id

-- name: neighbours
-- A few texts that lie beside the departed ones, and show which of their words are only a template's.
select conversion_id from source_documents
where dataset = %(dataset)s and source = %(lane)s and conversion_id is not null and state = 'indexed' and not rewritten
order by abs(id - %(document)s::bigint) limit 10

-- name: narrow
-- A text that has turned up elsewhere stays only with the readers whom it has there.
update source_documents d set served_workspaces = apart_from(d.served_workspaces, lost.workspaces)
from (select m.departure, array_agg(workspace) as workspaces
      from unnest(%(departures)s::bigint[], %(arrivals)s::bigint[]) as m (departure, arrival)
      join source_documents o on o.id = m.departure and o.id = any(%(departures)s::bigint[])
      join source_documents a on a.id = m.arrival and a.id = any(%(arrivals)s::bigint[]),
           unnest(o.served_workspaces) as workspace
      where workspace <> all(a.workspaces) or workspace = any(a.withheld)
      group by m.departure) as lost
where d.id = lost.departure and d.id = any(%(departures)s::bigint[])

-- name: pass_on_unlinks
-- A document stays unlinked in whichever source it turns up, unless it has been linked there since.
insert into unlinks
select a.record_id, u.workspace, u.marks
from unnest(%(departures)s::bigint[], %(arrivals)s::bigint[], %(same)s::boolean[]) as m (departure, arrival, is_same)
join source_documents o on o.id = m.departure
join unlinks u using (record_id)
join source_documents a on a.id = m.arrival
where is_same and u.workspace <> all(a.linked || a.shared_links)
on conflict do nothing

-- name: set_aside
-- The moves that still stand under the lock. Each arrival's row is set aside, so that its key is free.
with taken as (
    delete from source_documents a
    using unnest(%(departures)s::bigint[], %(arrivals)s::bigint[]) as m (departure, arrival)
    where a.id = m.arrival and a.id = any(%(arrivals)s::bigint[]) and a.conversion_id is null and a.todo = 'publish'
      and a.hold is null and a.missing_listings = 0
      and m.departure in (select id from source_documents
                          where id = any(%(departures)s::bigint[]) and missing_listings > 0)
    returning a.*, m.departure
)
insert into arrived select * from taken

-- name: prepare
create temporary table if not exists arrived (like source_documents, departure bigint) on commit delete rows

-- name: follow
-- A text that is only nearly equal may be another document from the same template, so links made by hand go along
-- only where the name and the workspaces are the same.
with moved as (
    update source_documents d
    set (key, key_mark, location, stamp, input_hash, input_mark, converter, size, workspaces, withheld, left_prefix,
         approved_input, url, title, author, dated_at, modified_at, metadata, next_conversion_id, todo, waits, key_is_url,
         kept_conversion_id, place_mark)
      = (a.key, a.key_mark, a.location, a.stamp, a.input_hash, a.input_mark, a.converter, a.size, a.workspaces, a.withheld,
         a.left_prefix, a.approved_input, a.url, a.title, a.author, a.dated_at, a.modified_at, a.metadata,
         a.next_conversion_id, a.todo, a.waits, a.key_is_url, a.kept_conversion_id, a.place_mark),
        linked = a.linked || case when keeps_links then d.linked else '{}' end,
        shared_links = case when keeps_links then d.shared_links else '{}' end,
        missing_listings = 0, missing_since = null, excluded = false, hold = null, approved = false, rewritten = false,
        reconvert = false, payload = null, failed_stage = null, reason = null, attempts = 0, retry_at = null
    from (select a.*, a.workspaces = o.workspaces
                      and substring(a.key from '[^/]*$') = substring(o.key from '[^/]*$') as keeps_links
          from arrived a join source_documents o on o.id = a.departure
          where o.id = any(array(select departure from arrived))) as a
    where d.id = a.departure and d.id = any(array(select departure from arrived))
    returning a.record_id as absorbed, d.record_id as survivor
)
select absorbed, survivor from moved
