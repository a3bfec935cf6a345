-- name: last_cursor
select cursor, now() - full_at as since_full from source_cursors
where dataset = %(dataset)s and source = %(source)s and settings = %(settings)s

-- name: unsettled
-- The documents that a poll must look at though the log does not name them: those that could not be read, are missing,
-- have lost a workspace that the poll may give back, or have a note on their permissions.
select key, location, stamp is null or missing_listings > 0 or excluded or n.document_id is not null as is_due
from source_documents d
left join (select distinct document_id from narrowings n join source_cursors c on n.narrowed_at > c.listed_at
           where c.dataset = %(dataset)s and c.source = %(source)s) n on n.document_id = d.id
where dataset = %(dataset)s and source = %(source)s and record_id is not null
  and (stamp is null or missing_listings > 0 or excluded or n.document_id is not null
       or position('"hidden"' in location) > 0 or position('"until"' in location) > 0)

-- name: unsettle
update source_documents set stamp = null where id = %(document)s

-- name: keep_cursor
insert into source_cursors as c
values (%(dataset)s, %(source)s, %(cursor)s, %(settings)s, clock_timestamp(), now())
on conflict (dataset, source) do update
    set cursor = case when c.cursor = excluded.cursor then c.cursor else excluded.cursor end, settings = excluded.settings,
        listed_at = excluded.listed_at, full_at = case when %(is_full)s then now() else c.full_at end

-- name: forget_cursor
delete from source_cursors where dataset = %(dataset)s and source = %(source)s

-- name: confirm_deletions
-- What the service reports as deleted needs no second listing. The brake has counted it already.
update source_documents set missing_listings = 2
where id = any(array(select id from gone join unnest(%(keys)s::text[]) as reported (key) using (key)))
  and missing_listings = 1

-- name: stored_keys
select key from source_documents where key_mark = any(%(marks)s::bytea[]) and source = %(source)s

-- name: keys_under
select key from source_documents where dataset = %(dataset)s and source = %(source)s and lies_under(key, %(paths)s)

-- name: keys_at
select key from source_documents
where dataset = %(dataset)s and source = %(source)s and location = any(%(locations)s::bytea[])

-- name: rename
update source_documents d set key = n.key, place_mark = n.place_mark
from unnest(%(marks)s::bytea[], %(keys)s::text[], %(places)s::bytea[]) as n (key_mark, key, place_mark)
where d.key_mark = n.key_mark and d.key_mark = any(%(marks)s::bytea[]) and d.source = %(source)s

-- name: hide_gone
-- No one knows who may read a document that has gone, so it keeps only its source's own workspaces.
with leaving as (
    select id, %(all)s or barred.key is not null as is_barred
    from gone left join unnest(%(keys)s::text[]) as barred (key) using (key) where not skipped
)
update source_documents d set workspaces = common(d.workspaces, %(workspaces)s), excluded = d.excluded or l.is_barred
from leaving l
where d.id = l.id and d.id = any(array(select id from leaving))
  and (not d.workspaces <@ %(workspaces)s::text[] or (l.is_barred and not d.excluded))

-- name: groups
select name, problem, now() - read_at as age from source_groups where dataset = %(dataset)s and source = %(source)s

-- name: keep_group
insert into source_groups
values (%(dataset)s, %(source)s, %(name)s, %(members)s, %(problem)s, clock_timestamp(), now() + %(lasts)s)
on conflict (name, dataset, source) do update
    set members = excluded.members, problem = excluded.problem, read_at = excluded.read_at, expires_at = excluded.expires_at

-- name: forget_groups
delete from source_groups where dataset = %(dataset)s and source = %(source)s and name = any(%(names)s::text[])

-- name: mirrored_workspaces
select kh.mirrored_workspaces(%(names)s::text[])

-- name: present_keys
select key from source_documents
where dataset = %(dataset)s and source = %(source)s and record_id is not null and missing_listings = 0 and not excluded
