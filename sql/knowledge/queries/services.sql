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
select key, record_id is not null as is_record from source_documents
where key_mark = any(%(marks)s::bytea[]) and source = %(source)s

-- name: folders
select distinct regexp_replace(shown_key(key), '/?[^/]*$', '') from source_documents
where dataset = %(dataset)s and source = %(source)s

-- name: keys_in
select key from source_documents
where dataset = %(dataset)s and source = %(source)s
  and regexp_replace(shown_key(key), '/?[^/]*$', '') in (select unnest(%(folders)s::text[]))

-- name: keys_naming
-- The documents whose note has one of these words in its `detail`. The `case` spares locations that are no such note.
select key from source_documents
where dataset = %(dataset)s and source = %(source)s and exists (
    select from string_to_table(case when (dataset, source) = (%(dataset)s, %(source)s) and position('{"detail"' in location) = 1
                                     then convert_from(location, 'UTF8')::jsonb ->> 'detail' end, ' ') as word
    where word = any(%(words)s::text[]))

-- name: newly_missing
select key from source_documents where id = any(array(select id from gone)) and missing_since = now()

-- name: convert_again
-- A text that is converted and not yet published is as outdated as one that is served.
update source_documents set todo = 'convert', reconvert = true, next_conversion_id = null, rewritten = false
where dataset = %(dataset)s and source = %(source)s and key = any(%(keys)s::text[]) and missing_listings = 0
  and (conversion_id is not null or todo is not null)

-- name: rename
update source_documents d set key = n.key, place_mark = n.place_mark
from unnest(%(marks)s::bytea[], %(keys)s::text[], %(places)s::bytea[]) as n (key_mark, key, place_mark)
where d.key_mark = n.key_mark and d.key_mark = any(%(marks)s::bytea[]) and d.source = %(source)s

-- name: hide
-- No one knows who may read a document that has gone, so it keeps only its source's own workspaces. One that is barred
-- is hidden from those too.
with leaving as (
    select id, bool_or(is_barred) as is_barred
    from (select id, %(all)s::boolean as is_barred from gone where not skipped
          union all
          select id, true from source_documents
          where dataset = %(dataset)s and source = %(source)s and key = any(%(keys)s::text[]) and record_id is not null) as named
    group by id
)
update source_documents d set workspaces = common(d.workspaces, %(workspaces)s), excluded = d.excluded or l.is_barred
from leaving l
where d.id = l.id and d.id = any(array(select id from leaving))
  and (not d.workspaces <@ %(workspaces)s::text[] or (l.is_barred and not d.excluded))

-- name: groups
select name, problem, now() - read_at as age from source_groups where dataset = %(dataset)s and source = %(source)s

-- name: keep_group
insert into source_groups as g
values (%(dataset)s, %(source)s, %(name)s, %(members)s, %(problem)s, clock_timestamp(), now() + %(lasts)s)
on conflict (name, dataset, source) do update
    set members = excluded.members, problem = excluded.problem, read_at = excluded.read_at, expires_at = excluded.expires_at,
        has_lost = g.has_lost or not g.members <@ excluded.members

-- name: has_losses
select exists (select from source_groups where dataset = %(dataset)s and source = %(source)s and has_lost)

-- name: note_losses_shared
update source_groups set has_lost = false where dataset = %(dataset)s and source = %(source)s and has_lost

-- name: doubt_groups
-- This server has gone back to before some loss of access, so each group is empty until its source's next poll.
-- The count is tested again, since another process may just have caught up and read the groups.
update source_groups set members = '{}', read_at = 'epoch' where (select last_narrowing from lineage) < %(count)s

-- name: forget_groups
delete from source_groups where dataset = %(dataset)s and source = %(source)s and name = any(%(names)s::text[])

-- name: mirrored_workspaces
select kh.mirrored_workspaces(%(names)s::text[])

-- name: present_keys
select key from source_documents
where dataset = %(dataset)s and source = %(source)s and record_id is not null and missing_listings = 0 and not excluded
