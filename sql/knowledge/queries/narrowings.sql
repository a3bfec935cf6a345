-- name: unshared
select document_id, workspace, narrowed_at from narrowings where not is_shared

-- name: note_shared
update narrowings set is_shared = true
where not is_shared and (document_id, workspace, narrowed_at) in (
    select * from unnest(%(documents)s::bigint[], %(workspaces)s::text[], %(times)s::timestamptz[]))

-- name: has_shared
select exists (select from narrowings where is_shared and narrowed_at >= %(time)s)

-- name: take_over
-- Documents lose what they lost after this server's state. The next listing gives back whatever is theirs again.
with news as (
    insert into narrowings as n
    select *, true from unnest(%(documents)s::bigint[], %(workspaces)s::text[], %(times)s::timestamptz[])
    on conflict (document_id, workspace) do update set narrowed_at = excluded.narrowed_at, is_shared = true
        where n.narrowed_at < excluded.narrowed_at
    returning document_id, workspace
)
update source_documents d set workspaces = apart_from(d.workspaces, lost.workspaces)
from (select document_id, array_agg(workspace) as workspaces from news group by 1) as lost
where d.id = lost.document_id

-- name: skip_document_ids
select setval('source_documents_id_seq', %(id)s)
where coalesce(pg_sequence_last_value('source_documents_id_seq'), 0) < %(id)s

-- name: count_one_more
update lineage set last_narrowing = last_narrowing + 1 returning last_narrowing

-- name: count_at_least
update lineage set last_narrowing = greatest(last_narrowing, %(count)s)
