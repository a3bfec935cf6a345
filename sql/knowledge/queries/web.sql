-- name: watched
-- What is known of each listed URL. One that an unfinished listing has checked is not due again.
select u.mark, p.version, p.lastmod, p.etag, p.last_modified, p.digest, p.is_gone, p.error, r.to_key,
       d.id is not null as is_document, d.url as document_url,
       d.conversion_id is not null and coalesce(d.failed_stage, 'read') = 'read' as is_sound,
       d.todo is not distinct from 'convert' as is_pending,
       is_rendered(d.conversion_id) as is_rendered,
       (select true from blocked_marks where mark in (u.mark, r.to_mark) limit 1) is not null as is_blocked,
       coalesce(p.checked_at > greatest(now() - %(every)s, (select complete_at from sources
                                                            where dataset = %(dataset)s and name = %(source)s)), false)
           as just_checked
from unnest(%(marks)s::bytea[]) as u (mark)
left join watched_pages p on p.dataset = %(dataset)s and p.source = %(source)s and p.url_mark = u.mark
left join redirects r on r.from_mark = u.mark
left join source_documents d on d.key_mark = coalesce(r.to_mark, u.mark) and d.source = %(source)s

-- name: watch
-- Starts watching pages, which the extraction stage is the first to fetch.
insert into watched_pages (dataset, source, url_mark, version, lastmod)
select %(dataset)s, %(source)s, * from unnest(%(marks)s::bytea[], %(versions)s::uuid[], %(lastmods)s::text[])
on conflict do nothing

-- name: unwatch_others
-- Forgets pages that are neither listed nor a document any longer.
delete from watched_pages p
where dataset = %(dataset)s and source = %(source)s
  and not exists (select from unnest(%(marks)s::bytea[]) as u (mark) where u.mark = p.url_mark)
  and not exists (select from source_documents d where d.key_mark = p.url_mark and d.source = p.source)

-- name: note_check
-- What a listing found when it asked for a page.
update watched_pages
set version = %(version)s, lastmod = %(lastmod)s, etag = %(etag)s, last_modified = %(last_modified)s,
    digest = %(digest)s, is_gone = %(is_gone)s, error = %(error)s, checked_at = now()
where dataset = %(dataset)s and source = %(source)s and url_mark = %(mark)s

-- name: note_read
-- The validators of the body that was converted.
update watched_pages set etag = %(etag)s, last_modified = %(last_modified)s, digest = %(digest)s, error = null
where dataset = %(dataset)s and source = %(source)s and url_mark = %(mark)s

-- name: note_closed
-- A page's Retry-After, which outlasts the run that was told it.
with ended as (
    delete from closed_pages
    where key_mark = any(array(select key_mark from closed_pages where closed_until < now() and key_mark <> %(mark)s
                               for update skip locked))
)
insert into closed_pages values (%(mark)s, now() + %(seconds)s * interval '1 second')
on conflict (key_mark) do update set closed_until = excluded.closed_until

-- name: closed
-- The pages that may not be asked for yet.
select key_mark, closed_until from closed_pages where key_mark = any(%(marks)s::bytea[]) and closed_until > now()

-- name: read_elsewhere
-- Pages that another source has read, and that need not be fetched again. A page has the highest fidelity.
select distinct on (d.key) d.key, c.input_hash, c.converter, c.markdown, c.method, c.title, c.dated_at, c.metadata, c.pages,
       3::smallint as fidelity
from source_documents d
join conversions c on c.id = coalesce(d.next_conversion_id, d.conversion_id)
where d.key_mark = any(%(marks)s::bytea[]) and d.source <> %(source)s and c.converter = %(converter)s
  and d.todo is distinct from 'convert' and (c.created_at < now() - %(within)s::interval) is not true
order by d.key, c.id desc

-- name: note_redirect
-- Where a link now leads for good, which may be back to itself.
with ended as (delete from redirects where from_mark = %(from_mark)s and from_mark = %(to_mark)s)
insert into redirects select %(from_mark)s, %(to_mark)s, %(to_key)s where %(from_mark)s <> %(to_mark)s
on conflict (from_mark) do update set to_mark = excluded.to_mark, to_key = excluded.to_key

-- name: holder
-- The source's document under a key.
select record_id from source_documents where key_mark = %(to_mark)s and source = %(source)s

-- name: rekey
-- The document moves to the address where its page now lives.
update source_documents set key = %(to_key)s, key_mark = %(to_mark)s where id = %(document)s returning record_id

-- name: remember_keys
-- Both ends of a redirect, so that a withdrawal blocks both.
insert into record_keys values (%(record)s, %(from_mark)s), (%(record)s, %(to_mark)s) on conflict do nothing

-- name: block
-- A link that leads to a withdrawn page is withdrawn too.
insert into blocked_marks values (%(from_mark)s) on conflict do nothing

-- name: release
-- The document goes at this run's publication, without the brake or a second listing.
update source_documents set missing_listings = 2, missing_since = now(), approved = true, hold = null, todo = null
where id = %(document)s

-- name: poor_extractions
-- How many of each source's served pages PullMD scored low.
select d.dataset, d.source, count(*) as documents from source_documents d join conversions c on c.id = d.conversion_id
where d.key_is_url and quality_of(c.method, c.metadata) < %(least)s::numeric
group by 1, 2 order by 1, 2

-- name: addresses
select id, key, url from source_documents where dataset = %(dataset)s and source = %(source)s and record_id is not null

-- name: hide_secret
with entries as (
    update feed_articles set key = %(key)s, key_mark = %(mark)s
    where dataset = %(dataset)s and source = %(source)s and key = %(old_key)s
      and key_mark = (select key_mark from source_documents where id = %(document)s)
      and not exists (select from feed_articles o where o.key_mark = %(mark)s and o.source = %(source)s)
)
update source_documents d set key = %(key)s, key_mark = %(mark)s, url = %(url)s
where id = %(document)s
  and not exists (select from source_documents o where (o.key_mark, o.source) = (%(mark)s, d.source) and o.id <> d.id)
