-- name: served
-- What a curator is about to correct, as the named copy has it, or else the record's first. `state` changes with any of that.
select d.record_id as id, d.id as document, %(document)s::bigint is not null as is_named,
       (select count(*) from source_documents where record_id = d.record_id) as copies, shown_key(d.key) as key,
       d.workspaces, d.version, d.conversion_id as original, served.markdown, served.pages, c.title as own_title, c.metadata,
       coalesce(d.corrected_title, d.title, c.title) as title, coalesce(d.corrected_date, d.dated_at, c.dated_at) as date,
       d.corrected_conversion_id as corrected_conversion, d.corrected_title, d.corrected_date,
       is_corrected(d.record_id) as corrected,
       (select correction_id from source_documents l where l.record_id = d.record_id and l.correction_id is not null
          and l.lapsed_at is not null order by l.lapsed_at desc limit 1) as lapsed,
       left(encode(sha256(served.content_hash || convert_to(concat(d.correction_id, extract(epoch from k.decided_at)), 'UTF8')),
                   'hex'), 16) as state
from source_documents d
join conversions c on c.id = d.conversion_id
join conversions served on served.id = coalesce(d.corrected_conversion_id, d.conversion_id)
left join corrections k on k.id = d.correction_id
where d.record_id = coalesce((select record_id from source_documents where id = %(document)s::bigint),
                             (select coalesce(merged_into, id) from content_items where id = %(record)s::bigint))
order by d.id = %(document)s::bigint desc nulls last, d.missing_listings > 0, d.id limit 1

-- name: has_doubtful_copies
-- Whether a copy may hold more than was read of it, as a bad scan does, and another file has readers that it lacks.
with copies as (
    select original_input(c) as original, c.method, d.workspaces || open_to(d) as readers
    from source_documents d join conversions c on c.id = d.conversion_id where d.record_id = %(record)s::bigint
)
select exists (select from (select distinct * from copies where method <> all(%(read_whole)s::text[])) as one
               join (select distinct * from copies) as other
                   on other.original <> one.original and not other.readers <@ one.readers)

-- name: content
select (select markdown from conversions c where c.id = k.conversion_id) as markdown, title, dated_at as date
from corrections k where id = %(id)s

-- name: store_text
-- A corrected text is withdrawn with its original, and with any file inside that.
insert into conversions (dataset, input_hash, converter, content_hash, input_mark, content_mark, markdown, characters,
                         title, dated_at, metadata, pages, method, keywords, member_marks, member_pages, original_mark)
select dataset, input_hash, concat('correction/1', transforms_of(converter)), %(content_hash)s, input_mark, %(content_mark)s,
       %(markdown)s, length(%(markdown)s), %(title)s, dated_at, metadata, %(pages)s, method, keywords, member_marks,
       %(member_pages)s::jsonb, coalesce(original_mark, content_mark)
from conversions where id = %(original)s
on conflict (input_hash, converter, content_hash, dataset) do update set unused_since = null
returning id

-- name: decide
-- The new decision takes the place of any earlier one on the same original, whatever the clock has done.
insert into corrections as k (id, dataset, originals, marks, member_marks, transforms, conversion_id, title, dated_at,
                              decided_by, decided_at)
select coalesce((decision_on(c.id, d.correction_id)).id, gen_random_uuid()), d.dataset, '{}', '{}', '{}',
       transforms_of(c.converter), %(conversion)s::bigint, %(title)s::text, %(date)s::timestamptz, %(by)s, clock_timestamp()
from source_documents d join conversions c on c.id = d.conversion_id where d.id = %(document)s
on conflict (id) do update
set (transforms, conversion_id, title, dated_at, decided_by, unused_since)
  = (excluded.transforms, excluded.conversion_id, excluded.title, excluded.dated_at, excluded.decided_by, null),
    decided_at = greatest(excluded.decided_at, k.decided_at + interval '1 microsecond')
returning id

-- name: learn_originals
-- Two bad scans that convert to the same few words are one record. So the correction of a named copy is not given to
-- another original that has other readers.
select learn_original(%(id)s, d.conversion_id)
from source_documents corrected join source_documents d using (record_id)
where corrected.id = %(document)s and d.conversion_id is not null
  and (not %(is_named)s or d.workspaces || open_to(d) <@ (corrected.workspaces || open_to(corrected)))

-- name: end_lapsed
-- One that no copy is served with is undone, so that it does not come back with its original.
update corrections k
set (conversion_id, title, dated_at, decided_by) = (null, null, null, %(by)s),
    decided_at = greatest(clock_timestamp(), decided_at + interval '1 microsecond')
where id = %(id)s and not exists (select from source_documents d where d.correction_id = k.id and d.lapsed_at is null)

-- name: accept_lapses
with lapsed as (
    select d.id, d.correction_id, c.content_hash from source_documents d left join conversions c on c.id = d.conversion_id
    where d.record_id = %(record)s::bigint and d.correction_id is not null and d.lapsed_at is not null
), accepted as (
    update corrections k set reviewed = united(reviewed, array(select content_hash from lapsed where correction_id = k.id))
    where id in (select correction_id from lapsed)
)
update source_documents set correction_id = null where id = any(array(select id from lapsed))

-- name: look_again
-- The copies that have one of these corrections, or may be due to.
update source_documents d set correction_id = correction_id
where id = any(array(
    select id from source_documents where correction_id = any(%(ids)s::uuid[])
    union
    select id from source_documents
    where dataset = %(dataset)s and conversion_id in (
        select id from conversions
        where dataset = %(dataset)s and input_mark in (select unnest(marks) from corrections where id = any(%(ids)s::uuid[])))))
returning id

-- name: note_unpublished
insert into unpublished_corrections (dataset) values (%(dataset)s)

-- name: unpublished
select dataset, array_agg(id) as ids from unpublished_corrections group by dataset order by dataset

-- name: note_published
delete from unpublished_corrections where id = any(%(ids)s::bigint[])

-- name: of_records
select distinct correction_id from source_documents where record_id = any(%(records)s::bigint[]) and correction_id is not null

-- name: holding_withdrawn
-- The records whose corrected text has been withdrawn, or may hold a file that has.
select distinct d.record_id as id, k.id as correction
from corrections k join conversions c on c.id = k.conversion_id join source_documents d on d.correction_id = k.id
where k.dataset = %(dataset)s and d.correction_id is not null
  and (select true from blocked_marks where mark = any(c.content_mark || k.member_marks) limit 1)
order by 1

-- name: erase_withdrawn
-- A correction goes if its own text is withdrawn, or a file that could not be cut out of that. It also goes with its
-- original, unless another record is still served with it.
delete from corrections k
where dataset = %(dataset)s
  and ((select true from conversions c, blocked_marks
        where c.id = k.conversion_id and mark = any(c.content_mark || k.member_marks) limit 1)
       or case when id = any(%(bereft)s::uuid[]) or (select true from blocked_marks where mark = any(k.marks) limit 1)
               then not exists (select from source_documents d join conversions c on c.id = d.conversion_id
                                where d.dataset = k.dataset and c.input_mark = any(k.marks)
                                  and (decision_on(c.id, d.correction_id)).id = k.id) end)
returning id, conversion_id

-- name: forget_texts
delete from conversions c
where id = any(%(conversions)s::bigint[]) and not exists (select from record_conversions where conversion_id = c.id)
  and not exists (select from corrections where conversion_id = c.id)

-- name: expire
-- A correction that no copy has waits as long as an unused conversion, in case its original comes back.
with noted as (
    update corrections k set unused_since = case when unused_since is null then now() end
    where dataset = %(dataset)s and corrects(k)
      and (unused_since is null) <> (id in (select correction_id from source_documents where correction_id is not null))
    returning id
)
delete from corrections where dataset = %(dataset)s and unused_since <= now() - %(keep)s and id not in (table noted)

-- name: names
select correction_name(k) from corrections k

-- name: state
select correction_state(k) from corrections k
where id = left(%(name)s, 36)::uuid and correction_name(k) = %(name)s

-- name: take_in
-- Of two states of a correction, the later decision stays, and what either knows of its original. A withdrawn file that
-- only the earlier one holds has been cut out since.
with known as (
    select * from jsonb_populate_record(null::corrections, %(state)s)
), stored as (
    insert into conversions overriding user value
    select c.* from known,
         jsonb_populate_record(null::conversions, %(state)s -> 'conversion' || jsonb_build_object('created_at', now())) as c
    where jsonb_typeof(%(state)s -> 'conversion') = 'object'
      and not exists (select from corrections k where k.id = known.id and k.decided_at >= known.decided_at)
    on conflict (input_hash, converter, content_hash, dataset) do update set unused_since = null
    returning id
)
insert into corrections as k (id, dataset, originals, marks, member_marks, transforms, conversion_id, title, dated_at,
                              decided_by, decided_at, reviewed)
select id, dataset, originals, marks, member_marks, transforms, (table stored), title, dated_at, decided_by, decided_at, reviewed
from known
on conflict (id) do update
set originals = united(k.originals, excluded.originals), marks = united(k.marks, excluded.marks),
    reviewed = united(k.reviewed, excluded.reviewed),
    member_marks = array(
        select distinct member from (select k.* union all select excluded.*) as both_states, unnest(member_marks) as member
        where decided_at = greatest(k.decided_at, excluded.decided_at)
           or not exists (select from blocked_marks where mark = member) order by 1),
    (transforms, conversion_id, title, dated_at, decided_by, decided_at) = (
        select transforms, conversion_id, title, dated_at, decided_by, decided_at
        from (select k.* union all select excluded.*) as both_states order by decided_at desc, conversion_id nulls last limit 1)
returning id

-- name: of_record
select d.lapsed_at is not null as has_lapsed, k.decided_by, k.decided_at,
       concat_ws(', ', case when k.conversion_id is not null then 'text' end, case when k.title is not null then 'title' end,
                 case when k.dated_at is not null then 'date' end) as parts
from source_documents d join corrections k on k.id = d.correction_id
where d.record_id = %(record)s::bigint and d.correction_id is not null order by 1 limit 1
