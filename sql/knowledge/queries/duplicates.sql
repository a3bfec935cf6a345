-- name: unscanned
select i.id from content_items i
join publications p on p.generation = %(generation)s and (p.record_id, p.conversion_id) = (i.id, i.conversion_id)
where i.dataset = %(dataset)s and not exists (select from duplicate_scans s where s.record_id = i.id)
  and not exists (select from unembedded u where (u.generation, u.record_id) = (p.generation, i.id))
order by i.id

-- name: prefer_index
-- A long record's own chunks can fill the first results, so the scan may go on past them.
select array[set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
             set_config('hnsw.iterative_scan', 'relaxed_order', true),
             set_config('hnsw.max_scan_tuples', '1000', true)]

-- name: neighbours
-- A chunk's key is a hash of its text, so two versions tend to probe with the same passages.
-- A neighbour counts by its rank, which means the same under any model.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
with probes as materialized (
    select r.id, v.code
    from unnest(%(records)s::bigint[]) as r (id),
         lateral (select chunk_key from content_chunks_N c where c.record_id = r.id
                  order by least(length(c.text), 400) desc, chunk_key limit %(probes)s) as chosen,
         lateral (select * from chunk_vectors_N v
                  where v.record_id = r.id and v.chunk_key = chosen.chunk_key offset 0) as v
), hits as (
    select p.id, near.record_id as other, place
    from probes p, graphs graph,
         unnest(nearest_codes(graph, p.code, %(hits)s, null, array[p.id], 40))
             with ordinality as near (record_id, chunk_key, text_hash, place)
    where graph.generation = %(generation)s
), sized as (
    select id, other, row_number() over (partition by id order by sum(1.0 / place) desc, other) as place
    from hits group by id, other
    having (select min(c.characters) >= %(size_ratio)s * max(c.characters)
            from content_items i join conversions c on c.id = i.conversion_id where i.id in (hits.id, hits.other))
)
select id, other from sized where place <= %(candidates)s

-- name: versions
-- Each record with the name and dates of its most recent copy.
select i.id, i.conversion_id, c.markdown, coalesce(d.title, c.title) as title, shown_key(d.key) as key, d.source,
       coalesce(d.dated_at, c.dated_at) as dated_at, c.metadata, d.modified_at, c.keywords,
       array(select distinct o.source || '/' || regexp_replace(shown_key(o.key), '[^/]*$', '') from source_documents o
             where o.record_id = i.id and o.conversion_id is not null order by 1) as folders
from content_items i join conversions c on c.id = i.conversion_id
join (select distinct on (record_id) record_id, title, key, source, dated_at, modified_at from source_documents
      where record_id = any(%(records)s::bigint[]) and conversion_id is not null
      order by record_id, dated_at desc nulls last, modified_at desc nulls last, id) as d on d.record_id = i.id
where i.id = any(%(records)s::bigint[])
  and c.id = any(array(select conversion_id from content_items where id = any(%(records)s::bigint[])))

-- name: present
select id, conversion_id from content_items where id = any(%(records)s::bigint[])

-- name: pairs_of
select older, newer, dataset, similarity, evidence, state, older_conversion, newer_conversion, granted, manual, while_same
from near_duplicates
where (older = any(%(records)s::bigint[]) or newer = any(%(records)s::bigint[])) and state = any(%(states)s::text[])
order by older, newer

-- name: pair
select older, newer, dataset, similarity, evidence, state, older_conversion, newer_conversion, granted, manual, while_same
from near_duplicates
where least(older, newer) = least(%(older)s::bigint, %(newer)s::bigint)
  and greatest(older, newer) = greatest(%(older)s::bigint, %(newer)s::bigint)

-- name: propose
insert into near_duplicates as n (older, newer, dataset, similarity, evidence)
select older, newer, %(dataset)s, similarity, evidence
from jsonb_to_recordset(%(pairs)s) as p (older bigint, newer bigint, similarity real, evidence text)
on conflict (least(older, newer), greatest(older, newer)) do update
    set older = excluded.older, newer = excluded.newer, similarity = excluded.similarity, evidence = excluded.evidence
    where n.state = 'proposed'

-- name: retract
delete from near_duplicates where (older, newer) = (%(older)s, %(newer)s) and state = 'proposed'

-- name: note_scanned
insert into duplicate_scans select unnest(%(records)s::bigint[]) on conflict do nothing

-- name: rescan
delete from duplicate_scans where record_id = any(%(records)s::bigint[])

-- name: unconfirmed
select older, newer from near_duplicates where dataset = %(dataset)s and state = 'proposed' and not manual
order by similarity desc, older, newer

-- name: decide
insert into near_duplicates
    (older, newer, dataset, similarity, evidence, state, older_conversion, newer_conversion, granted, manual, while_same)
select %(older)s, %(newer)s, %(dataset)s, %(similarity)s, %(evidence)s, %(state)s,
       (select conversion_id from content_items where id = %(older)s),
       (select conversion_id from content_items where id = %(newer)s), %(granted)s::text[], true, %(while_same)s
on conflict (least(older, newer), greatest(older, newer)) do update
    set (older, newer, similarity, evidence, state, older_conversion, newer_conversion, granted, manual, while_same) =
        (excluded.older, excluded.newer, excluded.similarity, excluded.evidence, excluded.state,
         excluded.older_conversion, excluded.newer_conversion, excluded.granted, true, excluded.while_same)

-- name: would_loop
-- Whether the older already replaces the newer through other records.
with recursive later (id) as (
    select newer from near_duplicates where older = %(newer)s and newer <> %(older)s and state = 'confirmed'
    union
    select unnest(array(select newer from near_duplicates n where n.older = later.id and n.state = 'confirmed'))
    from later
)
select exists (select from later where id = %(older)s)

-- name: outdated
-- Confirmed pairs of which one text has changed since they were checked, and neither is gone.
select older, newer, dataset, similarity, evidence, state, older_conversion, older_now, newer_conversion, newer_now, granted,
       while_same
from (
    select n.*, (select conversion_id from content_items where id = n.older) as older_now,
           (select conversion_id from content_items where id = n.newer) as newer_now
    from near_duplicates n
    where (older = any(%(records)s::bigint[]) or newer = any(%(records)s::bigint[])) and state = 'confirmed') as n
where older_now is not null and newer_now is not null
  and (older_now, newer_now) is distinct from (older_conversion, newer_conversion)

-- name: note_checked
update near_duplicates set older_conversion = %(older_conversion)s, newer_conversion = %(newer_conversion)s
where (older, newer) = (%(older)s, %(newer)s)

-- name: survivors
select id, merged_into from content_items where id = any(%(records)s::bigint[]) and merged_into is not null

-- name: listed
select older, newer, dataset, similarity, evidence, state, older_conversion, newer_conversion, granted, manual, while_same
from near_duplicates where dataset = %(dataset)s and state = any(%(states)s::text[])
order by similarity desc, older, newer

-- name: lacking_workspaces
-- A workspace that someone took the newer out of by hand stays as they left it.
select workspace from content_item_workspaces where record_id = %(older)s
except select workspace from content_item_workspaces where record_id = %(newer)s
except select workspace from unlinks where record_id = %(newer)s
