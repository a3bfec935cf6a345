-- name: hops
-- Each content that one document has lost and one other key has gained, with the document that holds that key.
with changed as (
    select place, document_id, input_hash, modified_at from changes
    where changed and not moved and exists (select from changes where changed and not moved and document_id is not null)
), departures as (
    select id, input_hash, modified_at, id in (select id from gone) as left_its_key,
           count(*) over (partition by input_hash) as copies
    from source_documents
    where id = any(array(select document_id from changed union all select id from gone where input_hash is not null))
)
select d.id as document, d.left_its_key, a.place, a.document_id as holder, a.modified_at = d.modified_at as kept_its_time
from departures d
join (select *, count(*) over (partition by input_hash) as copies from changed) as a using (input_hash, copies)
where copies = 1 and d.id is distinct from a.document_id

-- name: follow
-- New content under a key whose document has moved on is a new document.
with hops as (
    select * from unnest(%(documents)s::bigint[], %(places)s::bigint[]) as h (id, place)
), found as (
    delete from gone where id = any(%(documents)s::bigint[])
), overwritten as (
    insert into gone (id, skipped, freed_key, freed_mark)
    select o.id, false, d.key, d.key_mark
    from unnest(%(displaced)s::bigint[], %(leavers)s::bigint[]) as o (id, leaver)
    join source_documents d on d.id = o.leaver and d.id = any(%(leavers)s::bigint[])
), succeeded as (
    update changes set document_id = null
    where document_id = any(%(documents)s::bigint[]) and place <> all(%(places)s::bigint[])
)
update changes c
set document_id = hops.id, moved = true, chained = true,
    changed = c.converter is distinct from (select d.converter from source_documents d where d.id = hops.id)
from hops where c.place = hops.place

-- name: has_chains
select exists (select from changes where chained)

-- name: forget_keys
-- Records that have shared a key would pass for versions of one another in a withdrawal.
delete from record_keys k
using source_documents d join changes c using (key_mark)
where (k.record_id, k.key_mark) = (d.record_id, d.key_mark) and c.document_id is distinct from d.id

-- name: release_keys
update source_documents set key_mark = int8send(id) where id = any(array(select document_id from changes where chained))

-- name: displace
-- It was overwritten and is not merely absent, so no second listing is waited for. The brake still counts it.
update source_documents d
set key = g.freed_key, key_mark = g.freed_mark, location = null, url = null, stamp = null,
    missing_listings = 2, missing_since = now(), approved = false, hold = null
from gone g
where d.id = g.id and d.id = any(array(select id from gone where freed_key is not null))
