-- name: documents
-- A source's documents that are missing or lie where its listing could not look.
select id, key, workspaces, excluded, missing_listings > 0 as missing from source_documents
where dataset = %(dataset)s and source = %(source)s and record_id is not null
  and (missing_listings > 0 or lies_under(key, %(unseen)s))

-- name: present
select key, workspaces from source_documents
where dataset = %(dataset)s and source = %(source)s and record_id is not null and missing_listings = 0 and not excluded

-- name: narrow
update source_documents d set workspaces = common(d.workspaces, n.workspaces), excluded = d.excluded or n.excluded
from jsonb_to_recordset(%(narrowed)s) as n (id bigint, workspaces text[], excluded boolean)
where d.id = n.id and d.id = any(%(documents)s::bigint[])

-- name: narrow_gone
-- A document that is listed, but no longer as a text, may have been given fewer workspaces as well.
update source_documents d set workspaces = common(d.workspaces, g.workspaces)
from gone g
where d.id = g.id and d.id = any(array(select id from gone where workspaces is not null))
  and not d.workspaces <@ g.workspaces

-- name: narrow_to_successors
-- A missing file keeps only the workspaces of what seems to have taken its place: a namesake that has no text to compare
-- yet, or a copy that was made shortly before it went. A source with nothing left may only be unmounted.
with missing as materialized (
    select id, source, record_id, substring(key from '[^/]*[.][^/]*$') as name, arrived_at, last_seen_at, served_workspaces
    from source_documents
    where dataset = %(dataset)s and missing_listings > 0 and served_workspaces <> '{}' and not key_is_url
), present as materialized (
    select source, record_id, key, conversion_id, arrived_at, apart_from(workspaces, withheld) as workspaces
    from source_documents
    where dataset = %(dataset)s and record_id is not null and missing_listings = 0 and not excluded
      and exists (select from missing)
), namesakes as (
    select substring(key from '[^/]*$') as name, max(arrived_at) as arrived_at, array_agg(distinct workspace) as workspaces
    from present left join unnest(workspaces) as workspace on true where conversion_id is null group by 1
), copies as (
    select record_id, max(arrived_at) as arrived_at, array_agg(distinct workspace) as workspaces
    from present left join unnest(workspaces) as workspace on true
    where record_id in (select record_id from missing) group by 1
), succeeded as (
    select m.id, n.workspaces from missing m join namesakes n using (name) where n.arrived_at > m.last_seen_at
    union all
    select m.id, c.workspaces from missing m join copies c using (record_id)
    where c.arrived_at > greatest(m.arrived_at, m.last_seen_at - interval '1 day')
      and m.source in (select source from present)
)
update source_documents d set served_workspaces = common(d.served_workspaces, s.workspaces)
from succeeded s
where d.id = s.id and d.id = any(array(select id from succeeded)) and not d.served_workspaces <@ s.workspaces
