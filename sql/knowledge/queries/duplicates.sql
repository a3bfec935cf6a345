-- name: unscanned
select i.id from content_items i
join publications p on p.generation = %(generation)s and (p.record_id, p.conversion_id) = (i.id, i.conversion_id)
where i.dataset = %(dataset)s and not exists (select from duplicate_scans s where s.record_id = i.id)
  and not exists (select from unembedded u where (u.generation, u.record_id) = (p.generation, i.id))
  and not exists (select from uncompared_records u where u.record_id = i.id)
order by i.id

-- name: prefer_index
-- A long record's own chunks can fill the first results, so the scan may go on past them.
select array[set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
             set_config('hnsw.iterative_scan', 'relaxed_order', true),
             set_config('hnsw.max_scan_tuples', '1000', true)]

-- name: neighbours
-- A neighbour counts by its rank, which means the same under any model.
with hits as (
    select id, other, sum(1.0 / place) as weight
    from graphs graph, probe_records(graph, %(records)s::bigint[], %(probes)s, %(hits)s)
    where graph.generation = %(generation)s group by id, other
), sizes as materialized (
    select r.id, (select (select characters from conversions c where c.id = i.conversion_id)
                  from content_items i where i.id = r.id) as characters
    from (select id from hits union select other from hits) as r
    where not exists (select from uncompared_records u where u.record_id = r.id offset 0)
), sized as (
    select hits.id, other, row_number() over (partition by hits.id order by weight desc, other) as place
    from hits join sizes ours on ours.id = hits.id join sizes theirs on theirs.id = other
    where least(ours.characters, theirs.characters) >= %(size_ratio)s * greatest(ours.characters, theirs.characters)
)
select id, other from sized where place <= %(candidates)s

-- name: versions
-- Each record with the name and dates of its most recent copy.
select i.id, i.conversion_id, c.markdown, coalesce(d.title, c.title) as title, shown_key(d.key) as key, d.source,
       coalesce(d.dated_at, c.dated_at) as dated_at, c.metadata, d.modified_at, c.keywords,
       array(select distinct o.source || '/' || regexp_replace(shown_key(o.key), '[^/]*$', '') from source_documents o
             where o.record_id = i.id and o.conversion_id is not null order by 1) as folders
from content_items i join conversions c on c.id = i.conversion_id
join (select distinct on (record_id) record_id, coalesce(corrected_title, title) as title, key, source,
             coalesce(corrected_date, dated_at) as dated_at, modified_at from source_documents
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
    set older = excluded.older, newer = excluded.newer, similarity = excluded.similarity, evidence = excluded.evidence,
        is_retracted = false
    where n.state = 'proposed'

-- name: retract
-- One that a curator has undone stays out of sight, or a restore would bring back what they undid.
with forgotten as (
    delete from near_duplicates where (older, newer) = (%(older)s, %(newer)s) and state = 'proposed' and decided_at is null
)
update near_duplicates set is_retracted = true
where (older, newer) = (%(older)s, %(newer)s) and state = 'proposed' and decided_at is not null

-- name: note_scanned
insert into duplicate_scans select unnest(%(records)s::bigint[]) on conflict do nothing

-- name: rescan
delete from duplicate_scans where record_id = any(%(records)s::bigint[])

-- name: unconfirmed
select older, newer from standing_pairs where dataset = %(dataset)s and state = 'proposed' and not manual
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
         excluded.older_conversion, excluded.newer_conversion, excluded.granted, true, excluded.while_same),
        is_retracted = false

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

-- name: lacking_workspaces
-- A workspace that someone took the newer out of by hand stays as they left it.
select workspace from content_item_workspaces where record_id = %(older)s
except select workspace from content_item_workspaces where record_id = %(newer)s
except select workspace from unlinks where record_id = %(newer)s

-- name: reported
-- Each record under the name of its most recent copy. `differences` is null where it has yet to be worked out.
with pairs as materialized (
    select * from standing_pairs
    where dataset = %(dataset)s and state = any(%(states)s::text[])
      and (%(sources)s::text[] is null or is_in_sources(older, newer, %(sources)s::text[]))
    order by similarity desc, older, newer limit %(limit)s::bigint
), shown as not materialized (
    select i.id, i.conversion_id, key, source
    from content_items i,
         lateral (select shown_key(key) as key, source from source_documents d
                  where d.record_id = i.id and d.conversion_id is not null
                  order by dated_at desc nulls last, modified_at desc nulls last, d.id limit 1) as latest
    where i.conversion_id is not null
)
select o.key as older, n.key as newer, similarity, evidence, state, o.id as older_id, n.id as newer_id,
       o.source as older_source, n.source as newer_source, decided_by, decided_at,
       (select differences from pair_differences p
        where (p.older_conversion, p.newer_conversion) = (o.conversion_id, n.conversion_id))
-- `offset 0` has each record looked up by its key. Just after a scan, a join would be planned for very few pairs.
from pairs, lateral (select * from shown where id = pairs.older offset 0) as o,
     lateral (select * from shown where id = pairs.newer offset 0) as n
order by similarity desc, o.id, n.id

-- name: keep_differences
-- The caller holds the corpus lock, so a text that has just been withdrawn is known to be gone.
insert into pair_differences
select * from jsonb_populate_recordset(null::pair_differences, %(rows)s)
where (select count(*) from conversions where id in (older_conversion, newer_conversion)) = 2
order by 1, 2 on conflict do nothing

-- name: sign
update near_duplicates set decided_by = %(by)s, decided_at = coalesce(%(at)s::timestamptz, now())
where (older, newer) = (%(older)s, %(newer)s)

-- name: decide_all
update near_duplicates n
set state = %(state)s, manual = true, decided_by = %(by)s, decided_at = now()
from standing_pairs s
where (s.older, s.newer) = (n.older, n.newer) and s.dataset = %(dataset)s and s.state = %(was)s
  and (%(sources)s::text[] is null or is_in_sources(s.older, s.newer, %(sources)s::text[]))
returning n.older

-- name: totals
-- The digest changes when a pair joins or leaves a state.
select state, count(*) as pairs, left(md5(string_agg(older || ':' || newer, ',' order by older, newer)), 16) as digest
from standing_pairs
where dataset = %(dataset)s and (%(sources)s::text[] is null or is_in_sources(older, newer, %(sources)s::text[]))
group by state

-- name: standing
-- It changes with the pair's state or order, and with the text of either record.
select concat_ws('-', state, older, o.conversion_id, newer, n.conversion_id)
from near_duplicates join content_items o on o.id = older join content_items n on n.id = newer
where (older, newer) in ((%(one)s, %(other)s), (%(other)s, %(one)s))

-- name: bundle_names
select name from duplicate_bundles

-- name: bundle
select jsonb_build_object('dataset', dataset, 'hub', (select platform_id from binding), 'pairs', (
           select jsonb_agg(n) from (select older, newer, similarity, evidence, state, decided_by, decided_at
                                     from near_duplicates
                                     where dataset = b.dataset and bundle_of(older) = b.bundle and decided_at is not null) as n))
from duplicate_bundles b where bundle = split_part(%(name)s, '-', 1)::integer and name = %(name)s

-- name: later_decisions
-- Of these bundles, the decisions that this server lacks, where it serves both records. Earliest first.
-- Servers that were started afresh under the same key have given these numbers to other records.
select older, newer, %(dataset)s::text as dataset, similarity, evidence, state, decided_by, decided_at
from jsonb_to_recordset(%(bundles)s) as bundle (hub uuid, pairs jsonb) join binding on platform_id = hub,
     jsonb_populate_recordset(null::near_duplicates, pairs) as given
where decided_at > coalesce((select decided_at from near_duplicates n
                             where least(n.older, n.newer) = least(given.older, given.newer)
                               and greatest(n.older, n.newer) = greatest(given.older, given.newer)), '-infinity')
  and (select count(conversion_id) from content_items where id in (older, newer)) = 2
order by decided_at
