-- name: hub
select id, key_check, last_record, last_narrowing, (select coalesce(max(number), 0) from withdrawals) as last_withdrawal from hub

-- name: set_key_check
update hub set key_check = coalesce(key_check, %(check)s) returning key_check

-- name: note_last_record
update hub set last_record = %(number)s where last_record < %(number)s

-- name: lock_catalog
select pg_advisory_xact_lock(hashtextextended('catalog', 0))

-- name: record_version
with latest as (
    select number from catalog_versions
    where number = (select max(number) from catalog_versions) and content = %(content)s and %(deletion)s::jsonb is null
), added as (
    insert into catalog_versions (recorded_by, content, deletion)
    select %(by)s, %(content)s, %(deletion)s::jsonb where not exists (select from latest)
    returning number
)
select number from latest union all select number from added

-- name: latest_version
select content, number from catalog_versions order by number desc limit 1

-- name: deletions
select d.dataset, d.source, d.applied, v.number, v.recorded_by, v.recorded_at, v.deletion
from deletions d join catalog_versions v on v.number = d.version
order by d.source desc

-- name: removals
-- Also those whose names have been used again.
select deletion ->> 'dataset' as dataset, deletion ->> 'source' as source, recorded_at as removed_at
from catalog_versions where deletion is not null and recorded_at > %(after)s::timestamptz

-- name: record_deletions
insert into deletions (dataset, source, version)
select %(dataset)s, unnest(%(sources)s::text[]), %(version)s
on conflict (dataset, source) do update set version = excluded.version, applied = false

-- name: deletion_applied
update deletions set applied = true where dataset = %(dataset)s and source = %(source)s

-- name: forget_deletion
delete from deletions where dataset = %(dataset)s and source in ('', %(source)s) and applied

-- name: past_sources
-- Each name that a dataset's sources have had, with each form of its settings, the latest last. Where a password has
-- kept a source's address off the record, one that stood beside the given source is taken to be another.
select s.key as name, s.value - array['workspaces', 'include', 'exclude', 'mappings', 'urls', 'every'] as settings
from catalog_versions v,
     nullif(v.content -> 'datasets' -> %(dataset)s::text -> 'sources', 'null') as sources, jsonb_each(sources) as s
group by 1, 2
having s.key = %(source)s or not bool_or(
    sources ? %(source)s and strpos((s.value - 'link')::text, '${KH_SECRET_') > 0)
order by max(v.number)

-- name: push_sources
-- Each version's push sources, oldest first.
select v.number, s.key as name, s.value as settings
from catalog_versions v, jsonb_each(nullif(v.content -> 'datasets' -> %(dataset)s::text -> 'sources', 'null')) as s
where s.value ? 'push' order by v.number

-- name: created_at
select created_at from hub
