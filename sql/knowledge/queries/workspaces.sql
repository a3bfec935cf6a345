-- name: relink
with served as (
    select record_id, dataset, workspaces from source_documents
    where record_id = any(%(records)s::bigint[]) and conversion_id is not null
), curated as (
    select record_id, dataset, workspace, linked
    from curated_links join served using (record_id) where record_id = any(%(records)s::bigint[])
), wanted as (
    (select record_id, dataset, unnest(workspaces) as workspace from served
     union select record_id, dataset, workspace from curated where linked)
    except select record_id, dataset, workspace from curated where not linked
), unlinked as (
    delete from content_item_workspaces w
    where record_id = any(%(records)s::bigint[])
      and not exists (select from wanted where (wanted.record_id, wanted.workspace) = (w.record_id, w.workspace))
)
insert into content_item_workspaces select * from wanted on conflict do nothing

-- name: curate
-- Unlinking what only a hand had linked just undoes that link.
with undone as (
    delete from curated_links
    where record_id = %(record)s and workspace = %(workspace)s and linked and not %(linked)s
      and not exists (select from source_documents where record_id = %(record)s and %(workspace)s = any(workspaces))
    returning 1
)
insert into curated_links select %(record)s, %(workspace)s, %(linked)s where not exists (select from undone)
on conflict (record_id, workspace) do update set linked = excluded.linked

-- name: of_record
select workspace from content_item_workspaces where record_id = %(record)s order by workspace
