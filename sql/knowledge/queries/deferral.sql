-- name: defer_if_large
-- A source that was there before its dataset's first ingest ended is part of that ingest, which never waits.
-- Nor does the namesake of a file that has gone: if it has moved, its old readers must lose it now.
with news as (
    select key_mark, size from pg_temp.changes
    where changed and substring(key from '[^/]*$') not in (select substring(key from '[^/]*$') from pg_temp.gone
                                                           where key is not null)
)
update source_documents set waits = 'size'
where dataset = %(dataset)s and source = %(source)s and todo is not null and key_mark in (select key_mark from news)
  and (select count(*) > %(documents)s or sum(size) > %(bytes)s from news)
  and (select s.synced_at is not null or s.created_at > (select min(first_synced_at) from sources where dataset = s.dataset)
       from sources s where s.dataset = %(dataset)s and s.name = %(source)s)

-- name: request_reingest
update source_documents
set todo = 'convert', reconvert = true, waits = 'reingest', retry_at = null
where dataset = %(dataset)s and source = %(source)s and input_hash is not null and todo is null and missing_listings = 0

-- name: is_waiting
select exists (select from source_documents
               where dataset = %(dataset)s and source = %(source)s and waits is not null and todo is not null
                 and hold is null and missing_listings = 0)
    or exists (select from unembedded_of(%(source)s) where generation = any(%(active)s::integer[]) and waits = 'size')
