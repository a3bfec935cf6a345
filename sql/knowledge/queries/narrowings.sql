-- name: unshared
select document_id, workspace, narrowed_at, source, key_mark, input_mark, left_prefix from narrowings where not is_shared

-- name: note_shared
update narrowings set is_shared = true
where not is_shared and (document_id, workspace, narrowed_at) in (
    select * from unnest(%(document_id)s::bigint[], %(workspace)s::text[], %(narrowed_at)s::timestamptz[]))

-- name: has_shared
select exists (select from narrowings where is_shared and narrowed_at >= %(time)s)

-- name: take_over
-- Documents lose what they lost after this server's state. The next listing gives back whatever is theirs again.
-- An id that this server has not met may be that of a document which was deleted and added again.
with news as (
    insert into narrowings as n (document_id, workspace, narrowed_at, source, key_mark, input_mark, left_prefix, is_shared)
    select *, true
    from unnest(%(document_id)s::bigint[], %(workspace)s::text[], %(narrowed_at)s::timestamptz[],
                %(source)s::text[], %(key_mark)s::bytea[], %(input_mark)s::bytea[], %(left_prefix)s::bytea[])
    on conflict (document_id, workspace) do update
    set (narrowed_at, source, key_mark, input_mark, left_prefix, is_shared) =
        (excluded.narrowed_at, excluded.source, excluded.key_mark, excluded.input_mark, excluded.left_prefix, true)
    where n.narrowed_at < excluded.narrowed_at
    returning *
), unmet as (
    select * from news where left_prefix is null and not exists (select from source_documents where id = document_id)
), losses as (
    select document_id, workspace from news
    union select id, workspace from unmet join source_documents using (source, key_mark)
    union select id, workspace from unmet join source_documents using (source, input_mark)
), unmatched as (
    -- What an interest gave is scored again.
    delete from interest_matches m using interests i, losses l
    where i.id = m.interest_id and (m.document_id, i.workspace) = (l.document_id, l.workspace) returning m.document_id, dataset
), queued as (
    insert into interest_backlog select distinct document_id, dataset from unmatched
    on conflict (document_id) do update set interests = null
)
update source_documents d set workspaces = apart_from(d.workspaces, lost.workspaces)
from (select document_id, array_agg(workspace) as workspaces from losses group by 1) as lost
where d.id = lost.document_id

-- name: skip_document_ids
select setval('source_documents_id_seq', %(id)s)
where coalesce(pg_sequence_last_value('source_documents_id_seq'), 0) < %(id)s

-- name: count_on
-- The count keeps up with the clock, so a number that a restore takes back is never given again.
-- A server that has yet to catch up with the platform server's count must not pass it, and gives no row.
update lineage set last_narrowing = greatest(last_narrowing + 1, extract(epoch from clock_timestamp()) * 1000)
where last_narrowing >= %(known)s returning last_narrowing

-- name: count_at_least
update lineage set last_narrowing = greatest(last_narrowing, %(count)s)
