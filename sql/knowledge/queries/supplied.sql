-- name: is_current
select exists (select from source_documents
               where key_mark = %(mark)s and source = %(source)s and stamp = %(stamp)s and converter = %(converter)s)

-- name: commit_durably
select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'

-- name: has_withdrawals
select exists (select from blocked_marks)

-- name: holders
-- A document that was never pushed is left from when the source was of another kind, or is where a link leads.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select m.mark as given_mark, h.key_mark, h.key, h.stamp, h.workspaces, h.writer, h.is_page, h.is_lost
from (select distinct unnest(%(marks)b::bytea[]) as mark) as m, lateral (
    select id, key_mark, key, stamp, workspaces, writer, is_page,
           data is null and not is_page and exists (
               select from source_documents d
               where (d.key_mark, d.source) = (p.key_mark, p.source) and missing_listings < 2 and failed_stage is not null
               offset 0) as is_lost
    from pushed_documents p where (key_mark = m.mark or given_mark = m.mark) and source = %(source)s
    union all
    select 0, key_mark, key, '', workspaces, '', coalesce(location = 'page', false), false from source_documents d
    where key_mark = m.mark and source = %(source)s and missing_listings < 2 and record_id is not null
      and not exists (select from pushed_documents p where (p.key_mark, p.source) = (d.key_mark, d.source) offset 0)
    offset 0) as h
order by h.id

-- name: released
select given_mark, key_mark, workspaces from released_slots where given_mark = any(%(marks)s::bytea[])

-- name: prepare
create temporary table if not exists arriving (
    key text, key_mark bytea, is_page boolean, name text, input_hash bytea, input_mark bytea, converter text, stamp text,
    size bigint, workspaces text[], url text, title text, author text, dated_at timestamptz, metadata jsonb, data bytea,
    given_mark bytea, place_mark bytea, writer text
) on commit delete rows

-- name: copy_arriving
copy arriving from stdin (format binary)

-- name: store
with stored as (
    insert into pushed_documents as p (dataset, source, key, key_mark, is_page, name, input_hash, input_mark, converter,
                                       stamp, size, workspaces, url, title, author, dated_at, metadata, data,
                                       given_mark, place_mark, writer)
    select %(dataset)s, %(source)s, * from arriving
    on conflict (key_mark, source) do update
    set (is_page, name, input_hash, input_mark, converter, stamp, size, workspaces, url, title, author, dated_at, metadata,
         data, writer, recovered_conversion_id, was_served)
      = (excluded.is_page, excluded.name, excluded.input_hash, excluded.input_mark, excluded.converter, excluded.stamp,
         excluded.size, excluded.workspaces, excluded.url, excluded.title, excluded.author, excluded.dated_at,
         excluded.metadata, excluded.data, excluded.writer, null, false)
)
-- One that failed is tried again at once.
update source_documents set retry_at = now()
where key_mark = any(array(select key_mark from arriving)) and source = %(source)s and retry_at is not null

-- name: links_to
select from_mark from redirects where to_mark = any(%(marks)s::bytea[])

-- name: leave_pages
update pushed_documents set workspaces = apart_from(workspaces, %(workspaces)s::text[])
where key_mark = any(%(marks)s::bytea[]) and source = %(source)s

-- name: narrow
-- A document leaves at once the workspaces that it is no longer pushed with. A page has those of every link to it.
update source_documents d
set workspaces = common(d.workspaces, (select workspaces from sources s where (s.dataset, s.name) = (d.dataset, d.source)) || array(
    select unnest(p.workspaces) from pushed_documents p
    where p.key_mark = any(d.key_mark || array(select from_mark from redirects where to_mark = d.key_mark))
      and p.source = d.source))
where key_mark = any(%(marks)s::bytea[] || array(select to_mark from redirects where from_mark = any(%(marks)s::bytea[])))
  and source = %(source)s and missing_listings < 2 and workspaces <> '{}'

-- name: sources_left
select name from sources s
where dataset = %(dataset)s and name <> all(%(present)s::text[])
  and (select true from pushed_documents p where (p.dataset, p.source) = (s.dataset, s.name) limit 1)

-- name: hand_over
-- Documents follow their source to its new name, with their numbers and links, unless their places there are taken.
with moved as (
    update source_documents d set source = %(source)s, key = m.key, key_mark = m.key_mark
    from unnest(%(earlier_marks)s::bytea[], %(keys)s::text[], %(marks)s::bytea[]) as m (earlier_mark, key, key_mark)
    where d.key_mark = any(%(earlier_marks)s::bytea[]) and d.key_mark = m.earlier_mark and d.source = %(earlier)s
      and (select true from source_documents o where o.key_mark = m.key_mark and o.source = %(source)s) is null
    returning d.record_id, d.key_mark
)
insert into record_keys select * from moved where record_id is not null on conflict do nothing

-- name: left_unfinished
-- What waits for a sync under an earlier name, unless the new one would give it more workspaces.
select key, key_mark, given_mark is not null as has_slot from pushed_documents p
where dataset = %(dataset)s and source = %(earlier)s
  and %(always)s::text[] <@ (select coalesce(workspaces, '{}') from sources where dataset = %(dataset)s and name = %(earlier)s)
  and (data is not null or recovered_conversion_id is not null or is_unlisted(p)
       or (select todo is not null or excluded or record_id in (select record_id from unembedded)
           from source_documents d where (d.key_mark, d.source) = (p.key_mark, p.source)))

-- name: adopt
-- A slot that has ever been written under the new name is another document's. Gives the earlier marks of the rest.
update pushed_documents p set source = %(source)s, key_mark = m.key_mark, given_mark = m.given_mark
from unnest(%(earlier_marks)s::bytea[], %(marks)s::bytea[], %(given_marks)s::bytea[]) as m (earlier_mark, key_mark, given_mark)
where p.key_mark = any(%(earlier_marks)s::bytea[]) and p.key_mark = m.earlier_mark and p.source = %(earlier)s
  and (select true from push_log l where l.key_mark = m.key_mark and l.source = %(source)s) is null
returning m.earlier_mark

-- name: narrow_earlier
-- Documents under an earlier name lose the workspaces that only that name gave them.
update source_documents d set workspaces = apart_from(d.workspaces, apart_from(lost, p.workspaces))
from pushed_documents p,
     (select apart_from(workspaces, %(always)s::text[]) as lost from sources
      where dataset = %(dataset)s and name = %(earlier)s) as earlier
where lost <> '{}' and p.dataset = %(dataset)s and p.source = %(earlier)s and d.source = %(earlier)s
  and p.key_mark = d.key_mark and d.workspaces && apart_from(lost, p.workspaces)

-- name: unconverted
-- The puts that no record holds the text of: all of them, or else a record's and those under some keys.
select p.dataset, p.source, shown_key(p.key) as key, p.key_mark, p.place_mark, p.name, p.title, p.input_hash, d.record_id,
       case when d.stamp = p.stamp then d.state else 'pending' end as state,
       array_remove(array[p.input_mark, c.content_mark, c.original_mark], null) as marks,
       coalesce(c.member_marks, '{}') as member_marks,
       p.data is not null and (d.input_hash = p.input_hash and d.failed_stage = 'convert' and not is_transformed(d)) is not true
           as is_readable,
       (normalize(concat_ws(' ', p.key, p.name, p.title, p.url, p.metadata::text, as_text(p.data), c.title,
                            c.markdown, c.metadata::text)) ~* %(pattern)s::text) is true as matches
from pushed_documents p
left join source_documents d on (d.key_mark, d.source) = (p.key_mark, p.source)
left join conversions c on c.id = p.recovered_conversion_id
where p.dataset = coalesce(%(dataset)s::text, p.dataset) and (p.data is not null or c.id is not null or is_unlisted(p))
  and (%(marks)s::bytea[] is null or p.key_mark = any(%(marks)s::bytea[] || array(
       select key_mark from source_documents where record_id = %(record)s::bigint or id = %(skipped)s::bigint)))
order by p.id

-- name: unlisted
-- All the pages of one URL are withdrawn together, by its mark.
select dataset, source, case when is_page then coalesce(given_mark, key_mark) else key_mark end as mark, is_page
from pushed_documents p
where shown_key(key) = any(%(keys)s::text[]) and dataset = coalesce(%(dataset)s::text, dataset) and is_unlisted(p)

-- name: matches
select %(text)s::text ~* %(pattern)s::text

-- name: delete
delete from pushed_documents where key_mark = any(%(marks)s::bytea[]) and source = %(source)s

-- name: release
-- Hidden now, and removed by the next publication, without the brake or a second listing. A page stays for as long as
-- any added link leads to it.
update source_documents d
set missing_listings = 2, missing_since = now(), approved = true, hold = null, excluded = true, workspaces = '{}'
where key_mark = any(%(marks)s::bytea[] || array(select to_mark from redirects where from_mark = any(%(marks)s::bytea[])))
  and source = %(source)s and record_id is not null
  and (select true from pushed_documents p
       where p.key_mark = any(d.key_mark || array(select from_mark from redirects where to_mark = d.key_mark and d.key_is_url))
         and p.source = d.source and (p.key_mark = d.key_mark or (p.is_page and d.location = 'page')) limit 1) is null

-- name: next_pushed
select id, key, stamp, converter, size, workspaces, url, title, author, dated_at, metadata from pushed_documents
where dataset = %(dataset)s and source = %(source)s and not is_page and id > %(after)s order by id limit %(limit)s

-- name: added_pages
-- Links that lead to one page are one document, in all their workspaces.
with pages as (
    select p.id, coalesce(r.to_key, p.key) as key, stamp, converter, url, workspaces
    from pushed_documents p left join redirects r on r.from_mark = p.key_mark
    where dataset = %(dataset)s and source = %(source)s and is_page
)
select key, (array_agg(stamp order by id))[1] as stamp, min(converter) as converter, (array_agg(url order by id))[1] as url,
       array_remove(array_agg(distinct nullif(workspace, '')), null) as workspaces
from pages left join unnest(workspaces) as workspace on true
group by key order by min(id)

-- name: by_limited_callers
select key_mark from pushed_documents where key_mark = any(%(marks)s::bytea[]) and source = %(source)s and writer <> ''

-- name: originals
select key_mark, input_hash, converter, name, title, data is not null as is_kept,
       case when size <= %(small)s::bigint then data end as data
from pushed_documents where key_mark = any(%(marks)b::bytea[]) and source = %(source)s order by id

-- name: data
select data from pushed_documents where key_mark = %(mark)s and source = %(source)s and input_hash = %(input_hash)s

-- name: converted_originals
-- The documents whose original may still be here, or whose labels transforms may have changed.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select d.id from pushed_documents p, lateral (
    select id from source_documents d
    where (d.key_mark, d.source) = (p.key_mark, p.source) and is_converted(d) offset 0) as d
where p.dataset = %(dataset)s and p.source = %(source)s and not p.is_page and (p.data is not null or %(transformed)s)

-- name: forget_pushed
-- A converted document lets go of its original, and keeps the labels that its transforms left.
-- `offset 0` has each row looked up by its key, since a table that has just been filled has no statistics.
with converted as materialized (
    select p.place, d.stamp, case when is_transformed(d) then d.url else p.url end as url, d.title, d.author, d.dated_at,
           d.metadata
    from source_documents d, lateral (
        select ctid as place, url from pushed_documents p
        where (p.key_mark, p.source, p.stamp) = (d.key_mark, d.source, d.stamp) and not p.is_page
          and (p.data is not null
               or (is_transformed(d) and (p.url, p.title, p.author, p.dated_at, p.metadata)
                                         is distinct from (d.url, d.title, d.author, d.dated_at, d.metadata)))
        offset 0) as p
    where d.id = any(%(documents)s::bigint[]) and is_converted(d)
)
update pushed_documents p
set data = null, name = '', (url, title, author, dated_at, metadata) = (c.url, c.title, c.author, c.dated_at, c.metadata)
from converted c where p.ctid = c.place and (p.stamp = c.stamp) is true

-- name: forget_entries
-- The same for a feed's entries, and for those that are no document. Two digests go on telling an entry from the others.
update feed_articles a
set html = '', summary = '', title = d.title, author = d.author, categories = d.categories,
    forgotten_size = coalesce(forgotten_size, octet_length(a.html)),
    forgotten_title = coalesce(forgotten_title, sha256(convert_to(a.title, 'UTF8')))
from (select article_of(d) as article, decode(stamp, 'hex') as input_hash,
             coalesce(next.title, '') as title, next.author,
             array(select jsonb_path_query(next.metadata, '$.categories[*] ? (@.type() == "string")') #>> '{}') as categories
      from source_documents d,
           lateral (select title, author, metadata from jsonb_populate_record(d, d.next_labels)) as next
      where dataset = %(dataset)s and source = %(source)s and is_converted(d) and is_transformed(d)
        and length(location) = 8 and (%(documents)s::bigint[] is null or id = any(%(documents)s::bigint[]))
      union all
      select *, '', null, '{}' from unnest(%(unlisted)s::bigint[], %(unlisted_inputs)s::bytea[])) as d
where a.id = d.article and a.input_hash = d.input_hash
  and (forgotten_title is null or (a.title, a.author, a.categories) is distinct from (d.title, d.author, d.categories))

-- name: kept_text
select d.key, c.input_hash, c.converter, c.markdown, c.method, c.title, c.dated_at, c.metadata, c.pages, d.fidelity
from source_documents d join conversions c on c.id = d.kept_conversion_id
where d.key_mark = %(mark)s and d.source = %(source)s
