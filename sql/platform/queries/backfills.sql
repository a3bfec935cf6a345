-- name: keep_only
with unfinished as (
    select key as id, array(select jsonb_array_elements_text(value)) as sources from jsonb_each(%(backfills)s)
), forgotten as (
    delete from backfills where id not in (select id from unfinished)
)
insert into backfills (id, sources) select id, sources from unfinished
on conflict (id) do update set sources = excluded.sources where backfills.sources <> excluded.sources

-- name: start
-- Starts those that hold a source, or with null all of them.
update backfills set started = true where not started and (%(source)s::text is null or %(source)s = any(sources))

-- name: is_started
select exists (select from backfills where id = %(id)s and started)

-- name: holds_back
select exists (select from backfills where %(source)s = any(sources) and not started)
