-- name: entries
-- Both servers have this table.
select document_id, workspace, narrowed_at, source, key_mark, input_mark, left_prefix from narrowings

-- name: latest
select narrowed_at from narrowings order by narrowed_at desc limit 1

-- name: keep
insert into narrowings as n
select * from unnest(%(document_id)s::bigint[], %(workspace)s::text[], %(narrowed_at)s::timestamptz[],
                     %(source)s::text[], %(key_mark)s::bytea[], %(input_mark)s::bytea[], %(left_prefix)s::bytea[])
order by 1, 2
on conflict (document_id, workspace) do update
set (narrowed_at, source, key_mark, input_mark, left_prefix) =
    (excluded.narrowed_at, excluded.source, excluded.key_mark, excluded.input_mark, excluded.left_prefix)
where n.narrowed_at < excluded.narrowed_at

-- name: count_at_least
update hub set last_narrowing = greatest(last_narrowing, %(count)s)
