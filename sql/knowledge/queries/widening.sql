-- name: marked_map
select marked_map from sources where dataset = %(dataset)s and name = %(source)s and marked_map is not null

-- name: keep_map
update sources set marked_map = %(map)s
where dataset = %(dataset)s and name = %(source)s and marked_map is distinct from %(map)s

-- name: planned
-- The files whose text turns up in this listing, and those that were waiting before it.
select * from (
    select d.id, c.key, c.workspaces, coalesce(c.input_mark, d.input_mark) as input_mark,
           coalesce(d.withheld, '{}') as withheld, d.left_prefix,
           d.id is null or c.moved or d.missing_listings > 0 as has_arrived,
           coalesce(c.input_mark, d.input_mark) is distinct from d.input_mark as is_edited,
           null::bigint as conversion_id, null::timestamptz as arrived_at, null::bigint as served_conversion_id
    from changes c left join source_documents d on d.id = c.document_id
    where c.skipped is null
) as listed
where left_prefix is not null or ((has_arrived or is_edited) and not %(only_waiting)s)
union all
select id, key, workspaces, input_mark, withheld, left_prefix, false, false, null, null, null
from source_documents d
where dataset = %(dataset)s and source = %(source)s and left_prefix is not null and record_id is not null
  and missing_listings = 0
  and not exists (select from changes c where c.document_id = d.id) and not exists (select from gone g where g.id = d.id)

-- name: unpublished
-- The files about to be published that may hold a known text: the new, the rewritten, the containers, and those that
-- have grown by enough words to tell one by.
select id, key, workspaces, input_mark, withheld, left_prefix, conversion_id is null as has_arrived, true as is_edited,
       next_conversion_id as conversion_id, case when conversion_id is null then arrived_at end as arrived_at,
       conversion_id as served_conversion_id
from source_documents d
where dataset = %(dataset)s and source = %(source)s and record_id is not null and missing_listings = 0
  and left_prefix is null and (approved_input = input_mark) is not true
  and (conversion_id is null or rewritten
       or (served_input <> input_hash and (select next.member_marks <> '{}' or next.characters > served.characters + 120
                                           from conversions next, conversions served
                                           where next.id = d.next_conversion_id and served.id = d.conversion_id)))

-- name: packed_texts
-- For each text in an archive or a message, the conversions that hold it or are it, if one is among the `files`.
-- A file that was not read, such as a logo, has an empty span and does not count.
with members as (
    select id, mark
    from conversions, rows from (unnest(member_marks), jsonb_array_elements(member_pages -> 'spans')) as m (mark, span)
    where id = any(%(files)s::bigint[] || %(known)s::bigint[]) and member_marks <> '{}' and span is distinct from '[0, 0]'
), alone as (
    select id, mark from conversions, unnest(array[input_mark, content_mark]) as mark
    where id = any(%(files)s::bigint[] || %(known)s::bigint[]) and exists (table members)
      and mark in (select mark from members)
)
select distinct array_agg(id order by id) from (table members union table alone) as holders
group by mark having count(*) > 1 and bool_or(id = any(%(files)s::bigint[]))

-- name: places
-- Where the hub has known these inputs, or all inputs, and who may find each there now.
select input_mark, key, left_prefix as prefix, coalesce(conversion_id, next_conversion_id) as conversion_id, arrived_at,
       apart_from(case when missing_listings > 0 then served_workspaces else workspaces end, withheld) as readers
from source_documents
where dataset = %(dataset)s and source = any(%(sources)s::text[]) and input_mark is not null and record_id is not null
  and (%(inputs)s::bytea[] is null or input_mark = any(%(inputs)s::bytea[]))
union all
select input_mark, null, prefix, conversion_id, null, '{}' from former_places
where dataset = %(dataset)s and source = any(%(sources)s::text[])
  and (%(inputs)s::bytea[] is null or input_mark = any(%(inputs)s::bytea[]))
union all
-- The texts that were waiting on a server which has been lost.
select input_mark, null, left_prefix, null, null, '{}' from narrowings n
where left_prefix is not null and source = any(%(sources)s::text[])
  and (%(inputs)s::bytea[] is null or input_mark = any(%(inputs)s::bytea[]))
  and not exists (select from source_documents d where d.id = n.document_id and d.input_mark = n.input_mark)

-- name: leaving
-- The texts that this listing no longer finds where they were. Those of files that have gone come with their names.
select input_mark, key, left_prefix, coalesce(next_conversion_id, conversion_id) as conversion_id, has_gone
from source_documents
join (select id, true as has_gone from gone where not skipped
      union all select document_id, false from changes where moved or changed) as left_behind using (id)
where input_mark is not null

-- name: remember
insert into former_places as p
select input_mark, %(dataset)s, %(source)s, prefix, max(conversion_id)
from unnest(%(inputs)s::bytea[], %(prefixes)s::bytea[], %(conversions)s::bigint[]) as l (input_mark, prefix, conversion_id)
where exists (select from sources where dataset = %(dataset)s and name = %(source)s)
group by input_mark, prefix
on conflict (input_mark, source, prefix) do update set conversion_id = excluded.conversion_id
    where p.conversion_id is distinct from excluded.conversion_id and excluded.conversion_id is not null

-- name: left_prefixes
-- Each input that has left a prefix, or that waits because it is a copy of one there.
select dataset, source, encode(input_mark, 'hex') as input_mark, encode(prefix, 'hex') as prefix
from (select dataset, source, input_mark, prefix from former_places
      union
      select dataset, source, input_mark, left_prefix from source_documents
      where left_prefix is not null and input_mark is not null) as known

-- name: take_over
-- What another server knew. Its numbers for the texts mean nothing here.
insert into former_places (dataset, source, input_mark, prefix)
select p.dataset, p.source, decode(p.input_mark, 'hex'), decode(p.prefix, 'hex')
from jsonb_to_recordset(%(places)s) as p (dataset text, source text, input_mark text, prefix text)
join sources s on (s.dataset, s.name) = (p.dataset, p.source)
on conflict do nothing

-- name: open_keys
select key from source_documents
where dataset = %(dataset)s and source = %(source)s and conversion_id is not null and left_prefix is null
  and missing_listings = 0 and id <> all(%(but)s::bigint[])

-- name: withhold
-- A file that is new to the plan has no id yet.
update source_documents d set withheld = h.withheld, left_prefix = decode(h.left_prefix, 'hex')
from (select coalesce(h.id, new.id) as id, h.withheld, h.left_prefix
      from jsonb_to_recordset(%(holds)s) as h (id bigint, key text, withheld text[], left_prefix text)
      left join source_documents new
          on h.id is null and new.dataset = %(dataset)s and new.source = %(source)s and new.key = h.key) as h
where d.id = h.id

-- name: sketches
select c.id, s.hashes from conversions c left join text_sketches s on s.conversion_id = c.id
where c.id = any(%(conversions)s::bigint[])

-- name: keep_sketches
insert into text_sketches
select id, hashes from jsonb_to_recordset(%(sketches)s) as s (id bigint, hashes bigint[]) join conversions using (id)
for key share of conversions
on conflict do nothing
