-- name: states
-- Each feed of a source, and whether it is due.
select url_hash, members, etag, last_modified, digest, polled_at, caught_up_at, error,
       coalesce(closed_until > now(), false) as is_closed,
       next_poll(f, %(every)s) <= now() as is_due
from feeds f where dataset = %(dataset)s and source = %(source)s

-- name: forget_others
-- Feeds that the source no longer names. Their entries stay.
delete from feeds where dataset = %(dataset)s and source = %(source)s and url_hash <> all(%(hashes)s::bytea[])

-- name: note_polls
-- How each poll went. A failure keeps the validators and members of the last success.
insert into feeds as f (dataset, source, url_hash, label, members, etag, last_modified, digest, polled_at, failures,
                        error, closed_until, succeeded_at, caught_up_at)
select dataset, source, decode(url_hash, 'hex'), label, members, etag, last_modified, decode(digest, 'hex'), now(),
       (error is not null)::integer, error, now() + retry_after * interval '1 second',
       case when error is null then now() end, case when digest is not null then now() end
from jsonb_to_recordset(%(polls)s) as p (dataset text, source text, url_hash text, label text, members text[], etag text,
                                         last_modified text, digest text, error text, retry_after float8)
where exists (select from sources s where s.dataset = p.dataset and s.name = p.source)
order by 1, 2, 3
on conflict (dataset, source, url_hash) do update
set label = excluded.label, members = coalesce(excluded.members, f.members), polled_at = now(),
    etag = case when excluded.error is null then excluded.etag else f.etag end,
    last_modified = case when excluded.error is null then excluded.last_modified else f.last_modified end,
    digest = coalesce(excluded.digest, f.digest), error = excluded.error, closed_until = excluded.closed_until,
    succeeded_at = coalesce(excluded.succeeded_at, f.succeeded_at),
    caught_up_at = coalesce(excluded.caught_up_at, f.caught_up_at),
    failures = case when excluded.error is null then 0 else f.failures + 1 end

-- name: failing
-- The feeds whose last poll failed.
select label, error, (select count(*) = count(error) from feeds o
                      where (o.dataset, o.source) = (f.dataset, f.source)) as all_fail
from feeds f where dataset = %(dataset)s and source = %(source)s and error is not null order by label

-- name: ask_for_listing
-- Makes the source due, so that news survives a process that dies before it has listed them.
update sources set listed_at = null where dataset = %(dataset)s and name = %(source)s

-- name: register
-- For a dry run of a source that the hub has not seen yet.
insert into sources (dataset, name) values (%(dataset)s, %(source)s) on conflict do nothing

-- name: stored_entries
-- What tells a feed's earlier entries apart.
select key, link, guid, title, html_digest, published_at, forgotten_title from feed_articles
where dataset = %(dataset)s and source = %(source)s and url_hash = %(url_hash)s

-- name: caught_up
-- What a feed had given when it last had no gap. A date in the future says nothing of where that was.
select coalesce(array_agg(coalesce(nullif(guid, ''), link, title)), '{}') as names,
       greatest(max(greatest(published_at, updated_at)) filter (where greatest(published_at, updated_at) <= changed_at),
                now() - %(retention)s::interval) as newest
from feed_articles
where dataset = %(dataset)s and source = %(source)s and url_hash = %(url_hash)s and changed_at <= %(since)s

-- name: store_entries
-- New and edited entries, but nothing that was withdrawn or is past retention.
insert into feed_articles as a (dataset, source, url_hash, key, key_mark, input_hash, input_mark, guid, link, title,
                                author, published_at, html, html_digest, is_full_text, updated_at, summary, categories,
                                content_url)
select %(dataset)s, %(source)s, %(url_hash)s, key, key_mark, input_hash, input_mark, guid, link, title, author,
       published_at, html, html_digest, is_full_text, updated_at, summary,
       array(select jsonb_array_elements_text(categories)), content_url
from unnest(%(keys)s::text[], %(key_marks)s::bytea[], %(input_hashes)s::bytea[], %(input_marks)s::bytea[],
            %(guids)s::text[], %(links)s::text[], %(titles)s::text[], %(authors)s::text[], %(dates)s::timestamptz[],
            %(htmls)s::text[], %(html_digests)s::bytea[], %(full_texts)s::boolean[], %(place_marks)s::bytea[],
            %(updates)s::timestamptz[], %(summaries)s::text[], %(categories)s::jsonb[], %(content_urls)s::text[])
     as e (key, key_mark, input_hash, input_mark, guid, link, title, author, published_at, html, html_digest, is_full_text,
           place_mark, updated_at, summary, categories, content_url)
where (select true from blocked_marks
       where mark in (e.key_mark, e.input_mark, e.place_mark, (select to_mark from redirects where from_mark = e.key_mark))
       limit 1) is null
  and (greatest(published_at, updated_at) < now() - %(retention)s::interval) is not true
on conflict (dataset, source, url_hash, key_mark) do update
set input_hash = excluded.input_hash, input_mark = excluded.input_mark, guid = excluded.guid, link = excluded.link,
    title = excluded.title, author = excluded.author, published_at = excluded.published_at, html = excluded.html,
    html_digest = excluded.html_digest, is_full_text = excluded.is_full_text, updated_at = excluded.updated_at,
    summary = excluded.summary, categories = excluded.categories, content_url = excluded.content_url, judged_by = '',
    changed_at = case when a.input_hash = excluded.input_hash then a.changed_at else now() end
where (a.input_hash, a.guid, a.link, a.author, a.published_at, a.updated_at, a.summary, a.categories, a.content_url)
      is distinct from (excluded.input_hash, excluded.guid, excluded.link, excluded.author, excluded.published_at,
                        excluded.updated_at, excluded.summary, excluded.categories, excluded.content_url)

-- name: delete_entries
-- Those that the feed has deleted, and not updated since. Their documents are missing, so the brake counts them.
with deleted as (
    select id from feed_articles a
    join unnest(%(guids)s::text[], %(dates)s::timestamptz[]) as t (guid, deleted_at) using (guid)
    where dataset = %(dataset)s and source = %(source)s and url_hash = %(url_hash)s
      and (greatest(published_at, updated_at) > deleted_at) is not true
), missing as (
    update source_documents set missing_listings = 1, missing_since = now(), approved = false, hold = null
    where dataset = %(dataset)s and source = %(source)s and record_id is not null and missing_listings = 0
      and location in (select int8send(id) from deleted)
)
delete from feed_articles where id = any(array(table deleted))

-- name: expire_entries
-- An entry with no date ages from its last change.
delete from feed_articles
where dataset = %(dataset)s and source = %(source)s
  and coalesce(greatest(published_at, updated_at), changed_at) < now() - %(retention)s::interval

-- name: unjudged
-- An entry that has no summary apart from its text is judged on that, and one that has let go of its original on its
-- stored text. If it was left out it has none, so no other gate lets it in.
select id, title,
       coalesce((select left(c.markdown, 2000) from source_documents d join conversions c on c.id = d.kept_conversion_id
                 where forgotten_title is not null and d.source = a.source and d.location = int8send(a.id)
                   and d.key_mark = coalesce((select to_mark from redirects where from_mark = a.key_mark), a.key_mark)),
                summary) as summary,
       case when summary = '' then html else '' end as html, categories
from feed_articles a
where dataset = %(dataset)s and source = %(source)s and judged_by is distinct from %(gate)s::text
  and (forgotten_title is null or left_out is null or %(gate)s::text is null) and id > %(after)s
order by id limit %(limit)s

-- name: put_off
-- Entries that cannot be scored now. One that is a document stays so, and any other is left out until it can be.
update feed_articles a
set judged_by = '',
    left_out = case when int8send(id) not in (select location from source_documents
                                              where dataset = %(dataset)s and source = %(source)s and location is not null
                                                and record_id is not null and not excluded) then %(reason)s end
where id = any(%(ids)s::bigint[])

-- name: note_verdicts
update feed_articles a set judged_by = %(gate)s, left_out = v.reason
from unnest(%(ids)s::bigint[], %(reasons)s::text[]) as v (id, reason)
where a.id = v.id and a.id = any(%(ids)s::bigint[])

-- name: leave_out
-- Documents that the gate now leaves out are hidden at once, and removed unless the brake holds them.
update source_documents
set excluded = true, missing_listings = 2, missing_since = now(), approved = false, hold = null
where dataset = %(dataset)s and source = %(source)s and record_id is not null and not excluded
  and key in (select unnest(%(keys)s::text[]))

-- name: release_unlisted
-- Documents whose entry has gone, or now belongs to another key. They go without a second listing, and only those that
-- a tombstone has made missing are left to the brake.
update source_documents d
set missing_listings = 2, missing_since = now(), approved = approved or missing_listings = 0,
    hold = case when missing_listings > 0 then hold end
where dataset = %(dataset)s and source = %(source)s and missing_listings < 2
  and not exists (select from unnest(%(keys)s::text[]) as listed (key) where listed.key = d.key)

-- name: listing
-- Of the entries that share a key, the one that its document has comes first, then the fullest, then the latest.
select coalesce(r.to_key, a.key) as key, a.id, a.url_hash, a.key_mark, a.input_hash,
       coalesce(forgotten_size, octet_length(html)) as size,
       html_digest, is_full_text, link, a.title, a.author, published_at, f.url_hash is not null as is_subscribed,
       categories, left_out, coalesce(forgotten_title, sha256(convert_to(a.title, 'UTF8'))) as title_digest
from feed_articles a
left join redirects r on r.from_mark = a.key_mark
left join feeds f on (f.dataset, f.source, f.url_hash) = (a.dataset, a.source, a.url_hash)
left join source_documents d on (d.dataset, d.source, d.key_mark) = (a.dataset, a.source, coalesce(r.to_mark, a.key_mark))
where a.dataset = %(dataset)s and a.source = %(source)s
order by (d.location = int8send(a.id)) is not true, is_full_text desc, r.to_mark is not null, changed_at desc, a.id

-- name: articles
-- The entries that documents are to be converted from.
select id, key, link, content_url, title, html, is_full_text, input_hash, forgotten_title is not null as is_forgotten
from feed_articles where id = any(%(ids)s::bigint[])
