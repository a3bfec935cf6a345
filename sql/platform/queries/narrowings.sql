-- name: entries
-- Both servers have this table.
select document_id, workspace, narrowed_at from narrowings

-- name: latest
select narrowed_at from narrowings order by narrowed_at desc limit 1

-- name: keep
insert into narrowings as n
select * from unnest(%(documents)s::bigint[], %(workspaces)s::text[], %(times)s::timestamptz[]) order by 1, 2
on conflict (document_id, workspace) do update set narrowed_at = excluded.narrowed_at
    where n.narrowed_at < excluded.narrowed_at

-- name: count_at_least
update hub set last_narrowing = greatest(last_narrowing, %(count)s)
