-- name: prepare
drop table if exists pg_temp.listed, pg_temp.differing, pg_temp.inspected, pg_temp.changes, pg_temp.gone, pg_temp.previewed;
create temporary table listed (
    key text, stamp text, converter text, size bigint, workspaces text[], skipped text, location bytea,
    url text, title text, author text, dated_at timestamptz, modified_at timestamptz, metadata jsonb
);
create temporary table differing (place bigint generated always as identity primary key, like listed, needs_inspection boolean);
create temporary table inspected (
    place bigint, key_mark bytea, input_hash bytea, input_mark bytea, payload bytea, failure text, place_mark bytea,
    other_marks bytea[], key_is_url boolean
);
create temporary table changes (
    like listed, like inspected, document_id bigint, moved boolean default false, changed boolean, blocked boolean,
    chained boolean
);
create temporary table gone (
    id bigint, key text, input_hash bytea, skipped boolean, workspaces text[], freed_key text, freed_mark bytea
)

-- name: ask_for_inputs
-- A document that is to be converted again, and whose payload has gone, has this listing inspect it.
update source_documents set stamp = null
where dataset = %(dataset)s and source = %(source)s and payload is null and (todo = 'convert' or retry_at is not null)

-- name: copy_listed
copy listed from stdin (format binary)

-- name: analyse_listed
analyze listed (size)

-- name: find_differing
-- The entries that are new, or of which anything differs. Usually there are none.
-- Under transforms, the stored labels are those that they gave, and the converter stands for the listed ones.
insert into differing (key, stamp, converter, size, workspaces, skipped, location, url, title, author, dated_at,
                       modified_at, metadata, needs_inspection)
select l.*, l.skipped is null and (l.stamp = d.stamp and l.converter = d.converter) is not true
from listed l
full join (select * from source_documents where dataset = %(dataset)s and source = %(source)s) d on d.key = l.key
where coalesce(l.key, '') <> ''
  and case when l.skipped is not null then d.record_id is not null or l.skipped is distinct from d.reason
           else (l.stamp = d.stamp and d.missing_listings = 0 and not d.excluded) is not true
                or (l.converter, l.workspaces, l.location) is distinct from (d.converter, d.workspaces, d.location)
                or (not %(transformed)s and (l.url, l.title, l.author, l.dated_at, l.metadata)
                                            is distinct from (d.url, d.title, d.author, d.dated_at, d.metadata)) end
order by l.ctid

-- name: listed_twice
select key from listed group by key having count(*) > 1 limit 1

-- name: next_differing
select place, key, stamp, size, location, needs_inspection, workspaces, url, title, author, dated_at, metadata
from (select *, sum(size) over (order by place) - size as before
      from (select * from differing where place > %(after)s order by place limit %(limit)s) as next) as next
where before < %(bytes)s::bigint order by place

-- name: copy_inspected
copy inspected from stdin (format binary)

-- name: analyse_inspected
analyze differing (size), inspected (place)

-- name: plan_changes
-- What was withdrawn is flagged here, and goes no further than these temporary tables.
-- Nor do labels that transforms have yet to see.
insert into changes
select f.key, case when i.failure is null then f.stamp end, f.converter, f.size, f.workspaces,
       coalesce(f.skipped, b.reason), f.location, case when i.key_is_url then f.url else l.url end, l.title, l.author,
       l.dated_at, f.modified_at, l.metadata,
       i.*, d.id, false,
       i.input_hash is not null and b.reason is null
           and (i.input_hash, f.converter) is distinct from (d.input_hash, d.converter),
       (select true from blocked_marks
        where mark = any(array[i.key_mark, i.input_mark, i.place_mark]
                         || case when d.id is null or d.key_is_url then i.other_marks end) limit 1) is not null
from differing f
join inspected i using (place)
left join lateral (select f.url, f.title, f.author, f.dated_at, f.metadata where not %(transformed)s) as l on true
left join source_documents d
    on d.dataset = %(dataset)s and d.source = %(source)s and d.key = f.key and d.record_id is not null
left join blank_inputs b on (b.input_mark, b.converter) = (coalesce(i.input_mark, d.input_mark), f.converter)
where d.id is not null or f.needs_inspection or f.skipped is not null

-- name: plan_gone
-- A document whose file is now skipped, or now holds withdrawn content, has gone as surely as a deleted one.
-- Nothing has gone from where the listing could not look.
with void as (
    delete from changes where blocked or (skipped is not null and document_id is not null)
    returning document_id, workspaces
)
insert into gone
select d.id, d.key, d.input_hash, d.record_id is null, null
from source_documents d
where d.dataset = %(dataset)s and d.source = %(source)s and not exists (select from listed l where l.key = d.key)
  and not lies_under(d.key, %(unseen)s) and (%(only)s::text[] is null or d.key = any(%(only)s))
union all
select id, key, input_hash, false, void.workspaces
from source_documents join void on id = document_id where id = any(array(select document_id from void))

-- name: plan_moves
-- A new key with the content of a key that has gone is that document, moved. Copies pair up by file name first.
with arrivals as (
    select place, input_hash, substring(key from '[^/]*$') as name, key from changes
    where document_id is null and input_hash is not null and skipped is null and exists (select from gone)
), departures as (
    select id, input_hash, substring(key from '[^/]*$') as name, key from gone where input_hash is not null
), namesakes as (
    select place, id
    from (select *, row_number() over (partition by input_hash, name order by key) as n from arrivals) as a
    join (select *, row_number() over (partition by input_hash, name order by key) as n from departures) as d
        using (input_hash, name, n)
), pairs as (
    select place, id from namesakes
    union all
    select place, id
    from (select *, row_number() over (partition by input_hash order by key) as n from arrivals a
          where not exists (select from namesakes s where s.place = a.place)) as a
    join (select *, row_number() over (partition by input_hash order by id) as n from departures d
          where not exists (select from namesakes s where s.id = d.id)) as d using (input_hash, n)
), found as (
    delete from gone using pairs where gone.id = pairs.id
)
update changes c
set document_id = pairs.id, moved = true,
    changed = c.converter is distinct from (select d.converter from source_documents d where d.id = pairs.id)
from pairs where c.place = pairs.place

-- name: count_plan
with moved as (
    select document_id as id from changes where moved
    union
    select id from source_documents d
    where dataset = %(dataset)s and source = %(source)s and key = any(%(renamed)s::text[]) and record_id is not null
      and not exists (select from gone g where g.id = d.id)
)
select count(*) filter (where document_id is null and skipped is null) as added,
       count(*) filter (where document_id is not null and changed and m.id is null) as changed,
       (select count(*) from moved) as moved,
       (select count(*) from gone where not skipped) as missing,
       (select count(*) from source_documents d
        where d.dataset = %(dataset)s and d.source = %(source)s and d.record_id is not null and d.failed_stage is null
          and not exists (select from gone g where g.id = d.id) and not exists (select from moved m where m.id = d.id)
          and not exists (select from changes c where c.document_id = d.id and c.changed)) as unchanged
from changes left join moved m on m.id = document_id

-- name: forget_skipped
delete from source_documents d
using (select key from changes union select key from gone where skipped) as listed_anew
where d.dataset = %(dataset)s and d.source = %(source)s and d.record_id is null and d.key = listed_anew.key

-- name: update_known
-- A document that changes, or comes back, leaves any hold, approval, wait and failure behind.
-- One that cannot be read may be any version, so it gains no workspace, and is converted once it can be read.
-- An input under other transforms or another title is another version, though its hash is the same.
update source_documents d
set key = c.key, key_mark = c.key_mark, key_is_url = c.key_is_url, location = c.location, stamp = c.stamp, size = c.size,
    converter = case when c.failure is null then c.converter else d.converter end,
    served_input = case when c.changed and d.conversion_id is not null
                             and (%(transformed)s or strpos(d.converter, ' title=') > 0) then '' else d.served_input end,
    kept_conversion_id = case when coalesce(c.input_hash = d.input_hash, true) then d.kept_conversion_id end,
    workspaces = case when c.failure is null then c.workspaces else common(d.workspaces, c.workspaces) end,
    (url, title, author, dated_at, metadata) = (
        select c.url, c.title, c.author, c.dated_at, c.metadata where not %(transformed)s and c.failure is null
        union all
        select case when c.key_is_url then c.url else d.url end, d.title, d.author, d.dated_at, d.metadata
        where %(transformed)s or c.failure is not null),
    modified_at = c.modified_at, missing_listings = 0, missing_since = null, excluded = false, place_mark = c.place_mark,
    input_hash = coalesce(c.input_hash, d.input_hash), input_mark = coalesce(c.input_mark, d.input_mark),
    payload = case when c.changed then c.payload
                   when d.todo = 'convert' or d.retry_at is not null then coalesce(c.payload, d.payload) else d.payload end,
    todo = case when c.changed then 'convert' else d.todo end,
    next_conversion_id = case when not c.changed then d.next_conversion_id end,
    rewritten = d.rewritten and not c.changed,
    reconvert = d.reconvert and not c.changed,
    waits = case when not c.changed then d.waits end,
    hold = case when not c.changed and d.missing_listings = 0 then d.hold end,
    approved = d.approved and not c.changed and d.missing_listings = 0,
    attempts = case when c.failure is not null then greatest(d.attempts, 1) when c.changed then 0 else d.attempts end,
    -- A failure to read took the place of an earlier failure, which must not end with it.
    retry_at = case when c.changed then null
                    when d.retry_at is not null and d.failed_stage = 'read' and c.failure is null then now()
                    else d.retry_at end,
    failed_stage = case when c.failure is not null then 'read' when not c.changed then nullif(d.failed_stage, 'read') end,
    reason = case when c.failure is not null then c.failure
                  when not c.changed and d.failed_stage is distinct from 'read' then d.reason end
from changes c
where d.id = c.document_id and d.id = any(array(select document_id from changes where document_id is not null))

-- name: add_new
-- A document has a number from the start, so that a failure can name it.
with numbered as materialized (
    select *, case when skipped is null then nextval('content_items_id_seq') end as record_id
    from (select * from changes where document_id is null order by place) as arrivals
), records as (
    insert into content_items (id, dataset) select record_id, %(dataset)s from numbered where record_id is not null
)
insert into source_documents (dataset, source, key, key_mark, place_mark, key_is_url, record_id, location, stamp,
                              input_hash, input_mark, converter, size, payload, workspaces, url, title, author, dated_at,
                              modified_at, metadata, todo, failed_stage, reason, attempts, fidelity)
select %(dataset)s, %(source)s, key, key_mark, place_mark, key_is_url, record_id, location, stamp,
       case when changed then input_hash end, case when changed then input_mark end, converter, size,
       case when changed then payload end, workspaces, url, title, author, dated_at,
       modified_at, metadata, case when changed then 'convert' end, case when failure is not null then 'read' end,
       coalesce(skipped, failure), (failure is not null)::integer, case when key_is_url then 0 else 3 end
from numbered

-- name: remember_keys
insert into record_keys
select d.record_id, d.key_mark
from changes c
join source_documents d on d.dataset = %(dataset)s and d.source = %(source)s and d.key_mark = c.key_mark
where d.record_id is not null and (c.document_id is null or c.moved)
on conflict do nothing

-- name: mark_missing
-- Automatic listings count an hour apart, so that a share which drops out for a moment loses nothing.
update source_documents d
set missing_listings = d.missing_listings + 1, missing_since = coalesce(d.missing_since, now()),
    last_seen_at = case when d.missing_listings > 0 then d.last_seen_at else (
        select coalesce(complete_at, created_at) from sources s where (s.dataset, s.name) = (%(dataset)s, %(source)s)) end,
    approved = d.approved and d.missing_listings > 0, hold = case when d.missing_listings > 0 then d.hold end
from gone g
where d.id = g.id and not g.skipped
  and (d.missing_listings = 0
       or (d.missing_listings = 1 and not %(prompted)s
           and (not %(automatic)s or d.approved or d.missing_since <= now() - interval '1 hour')))

-- name: retry_failures
update source_documents
set todo = 'convert', retry_at = null, reconvert = true
where dataset = %(dataset)s and source = %(source)s and todo is null and missing_listings = 0
  and retry_at is not null and (%(all)s or retry_at <= now())

-- name: note_listing
-- A version that is still listed after it has lost a workspace was not meant for that workspace.
with revoked as (
    update source_documents set former_workspaces = null
    where dataset = %(dataset)s and source = %(source)s and former_workspaces is not null and served_input = input_hash
)
update sources
set listed_at = case when %(prompted)s then listed_at else now() end, listing_seconds = %(seconds)s, problems = %(problems)s,
    complete_at = case when %(complete)s then now() else complete_at end
where dataset = %(dataset)s and name = %(source)s

-- name: inherit_unlinks
-- A new document is unlinked if it stands where an unlinked one stood: one that was deleted, or that this source held
-- under an earlier name.
with known as (
    select workspace, marks, unnest(case
               when exists (select from source_documents d where d.record_id = u.record_id) then '{}'
               else marks || array(select key_mark from record_keys k where k.record_id = u.record_id and was_last)
           end) as mark, false as by_alias
    from unlinks u
    union all
    select workspace, marks, unnest(array(select key_mark from source_documents d where d.record_id = u.record_id)), true
    from unlinks u
), offered as (
    select key_mark, unnest(array[key_mark, input_mark] || other_marks) as mark from changes
    where document_id is null and skipped is null and exists (select from unlinks)
), heirs as (
    select key_mark, workspace, marks from known join offered using (mark) where not by_alias or mark <> key_mark
)
insert into unlinks
select (select record_id from source_documents d where d.key_mark = h.key_mark and d.source = %(source)s), workspace, marks
from heirs h
on conflict do nothing
