-- name: record
select dataset, coalesce(merged_into, id) as id from content_items where id = %(id)s

-- name: by_key
-- A URL that is no key may be the link that led to one.
with named as (select * from source_documents where shown_key(key) = %(key)s or (key_is_url and url = %(key)s))
select id, dataset, source, record_id from named
where shown_key(key) = %(key)s or not exists (select from named where shown_key(key) = %(key)s) order by id

-- name: visible_copy
select id from visible_copies(%(record)s::bigint, %(allowed)s::text[]) where source = %(source)s and key = %(key)s
order by id limit 1

-- name: deleted_by_mark
-- The record that had the key last. It may since have moved, or been deleted.
select null::bigint as id, i.dataset, '' as source, k.record_id
from record_keys k join content_items i on i.id = k.record_id
where k.key_mark = any(%(marks)s::bytea[] || array(select key_mark from released_slots where given_mark = any(%(marks)s::bytea[])))
order by k.record_id desc

-- name: keys
select shown_key(key) as key, record_id from source_documents where dataset = %(dataset)s and record_id is not null order by id desc

-- name: is_attached
select attached from generations where number = %(number)s

-- name: documents
select d.record_id as id, shown_key(d.key) as key, d.source, d.dataset, d.state,
       coalesce(d.reason, case when c.method = 'summary_fallback' then 'only the summary: ' || (c.metadata ->> 'page_error')
                               when quality_of(c.method, c.metadata) < 0.6
                               then 'low extraction quality: ' || quality_of(c.method, c.metadata) end) as reason,
       coalesce(d.corrected_title, d.title, c.title) as title,
       case when d.conversion_id is null then d.workspaces else coalesce(w.workspaces, '{}') end as workspaces,
       c.method as extraction_method, quality_of(c.method, c.metadata)::float8 as quality,
       case when d.key_is_url then c.metadata ->> 'pullmd_share_id' end as pullmd_share_id,
       d.url, coalesce(d.author, c.metadata ->> 'author') as author,
       coalesce(d.corrected_date, d.dated_at, c.dated_at, last_change(d, c.created_at)) as date,
       coalesce(d.corrected_date, d.dated_at, c.dated_at) is null as undated,
       d.conversion_id is not null and d.state in ('failed', 'pending') as stale, d.is_held as held
from source_documents d
left join conversions c on c.id = d.conversion_id
left join (select record_id, array_agg(workspace order by workspace) as workspaces
           from content_item_workspaces group by record_id) as w on w.record_id = d.record_id
where d.dataset = coalesce(%(dataset)s::text, d.dataset) and d.source = coalesce(%(source)s::text, d.source)
  and d.state = coalesce(%(state)s::text, d.state)
order by d.dataset, d.source, d.key collate "C"

-- name: served_markdown
select markdown from publications p join conversions c on c.id = p.conversion_id
where p.generation = %(number)s and p.record_id = %(record)s

-- name: copies
select d.id, d.source, shown_key(d.key) as key, d.url, coalesce(d.corrected_title, d.title, c.title) as title,
       d.author, d.state, d.workspaces, d.conversion_id is not null as served, c.method as extraction_method, c.metadata, d.hold, d.waits,
       d.failed_stage, d.reason, d.attempts, d.retry_at, d.excluded
from source_documents d left join conversions c on c.id = d.conversion_id
where d.record_id = %(record)s::bigint or d.id = %(document)s::bigint order by d.id

-- name: record_status
select coalesce((select chunks from publications where generation = %(number)s and record_id = %(record)s::bigint), 0) as chunks,
       array(select workspace from content_item_workspaces where record_id = %(record)s::bigint order by 1) as workspaces,
       (select count(*) from record_conversions where record_id = %(record)s::bigint) as versions,
       (select max(newer) from near_duplicates where older = %(record)s::bigint and state = 'confirmed') as superseded_by

-- name: find
-- The plain word narrows the scan before the pattern is tried.
with versions as (
    select id from conversions
    where dataset = coalesce(%(dataset)s::text, dataset)
      and (case when strpos(lower(markdown), lower(%(word)s)) > 0 then markdown ~* %(pattern)s end
           or concat_ws(' ', title, metadata::text) ~* %(pattern)s)
), matches as (
    select r.record_id, bool_or(r.conversion_id = i.conversion_id) as current
    from record_conversions r join content_items i on i.id = r.record_id
    where r.conversion_id in (table versions) group by r.record_id
    union all
    select record_id, true from source_documents
    where dataset = coalesce(%(dataset)s::text, dataset) and record_id is not null
      and concat_ws(' ', key, title, corrected_title, author, url, metadata::text, as_text(payload)) ~* %(pattern)s
    union all
    select d.record_id, false from earlier_versions v join source_documents d on d.id = v.document_id
    where d.dataset = coalesce(%(dataset)s::text, d.dataset) and v.title ~* %(pattern)s
    union all
    select r.record_id, false from corrections k
    join conversions c on c.input_mark = any(k.marks) join record_conversions r on r.conversion_id = c.id
    where k.dataset = coalesce(%(dataset)s::text, k.dataset) and k.title ~* %(pattern)s
    union all
    select d.record_id, false from corrections k join source_documents d on d.correction_id = k.id
    where k.dataset = coalesce(%(dataset)s::text, k.dataset) and k.title ~* %(pattern)s
    union all
    select d.record_id, true from feed_articles a
    left join redirects r on r.from_mark = a.key_mark
    join source_documents d on d.key_mark = coalesce(r.to_mark, a.key_mark) and d.source = a.source
    where a.dataset = coalesce(%(dataset)s::text, a.dataset)
      and words_of(a) ~* %(pattern)s
)
select i.id, i.dataset, d.source, shown_key(d.key) as key,
       case when d.id is null then 'removed'
            when exists (select from near_duplicates n where n.older = i.id and n.state = 'confirmed') then 'superseded'
            else d.state end as state,
       case when m.current then 'current version' else 'earlier version' end as found_in
from (select record_id, coalesce(bool_or(current), false) as current from matches group by record_id) as m
join content_items i on i.id = m.record_id
left join lateral (select * from source_documents d where d.record_id = i.id order by d.id limit 1) as d on true
order by i.id

-- name: generation_sizes
select generation, chunks from term_counts
where generation = any(array(select number from generations)) and term = 0

-- name: tokens
select dataset, lane, space, tokens from token_usage

-- name: access
-- Each copy of a record, with all that bears on who may find it.
select source, shown_key(key) as key, conversion_id is not null as served, missing_listings > 0 as missing, excluded, workspaces,
       served_workspaces, withheld, location, linked || shared_links as linked,
       array(select workspace from unlinks u where u.record_id = d.record_id) as unlinked,
       array(select unnest(granted) from near_duplicates n where n.newer = d.record_id) as inherited,
       (select coalesce(jsonb_object_agg(workspace, names), '{}')
        from (select workspace, string_agg(name, ', ' order by name) as names
              from interest_matches m join interests i on i.id = m.interest_id
              where m.document_id = d.id and m.passes and workspace = any(d.by_interest) group by 1) as passed) as interests
from source_documents d where record_id = %(record)s order by id
