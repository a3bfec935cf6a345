-- name: note_written
-- A slot's time only goes forwards, even if the clock does not.
insert into push_log as l (dataset, source, key_mark, written_at)
select distinct %(dataset)s, %(source)s, unnest(%(marks)b::bytea[]),
       greatest(statement_timestamp(), (select last_retraction + interval '1 microsecond' from lineage))
on conflict (key_mark, source) do update
set written_at = greatest(excluded.written_at, l.written_at + interval '1 microsecond'), segment = null

-- name: as_retractions
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select l.dataset, l.source, encode(l.key_mark, 'hex') as key_mark, p.workspaces is null as is_deletion,
       coalesce(p.workspaces, '{}') as workspaces, to_jsonb(l.written_at) #>> '{}' as retracted_at
from push_log l
left join lateral (select workspaces from pushed_documents p
                   where (p.key_mark, p.source) = (l.key_mark, l.source) offset 0) as p on true
where l.key_mark = any(%(marks)b::bytea[]) and l.source = %(source)s

-- name: as_removed
-- What a source's removal, or that of its dataset, amounts to for the slots that were written before it.
select dataset, source, encode(key_mark, 'hex') as key_mark, true as is_deletion, '{}'::text[] as workspaces,
       to_jsonb(%(removed_at)s::timestamptz) #>> '{}' as retracted_at
from push_log
where dataset = %(dataset)s and %(source)s in ('', source) and written_at < %(removed_at)s

-- name: last_retraction
select last_retraction from lineage

-- name: note_retractions
update lineage set last_retraction = greatest(last_retraction, (select max(unnest) from unnest(%(times)s::timestamptz[])))

-- name: retract
-- Carries out the retractions that are later than what their slots hold, and gives those slots.
with due as (
    select l.key_mark, bool_or(is_deletion) as is_deletion, min(workspaces) filter (where not is_deletion) as workspaces
    from jsonb_to_recordset(%(retractions)s)
         as r (key_mark text, is_deletion boolean, workspaces text[], retracted_at timestamptz)
    join push_log l on l.key_mark = decode(r.key_mark, 'hex') and l.written_at < r.retracted_at
    where l.source = %(source)s group by 1
), deleted as (
    delete from pushed_documents p using due where p.key_mark = due.key_mark and p.source = %(source)s and is_deletion
    returning p.key_mark
), narrowed as (
    update pushed_documents p set workspaces = common(p.workspaces, due.workspaces) from due
    where p.key_mark = due.key_mark and p.source = %(source)s and not is_deletion and not p.workspaces <@ due.workspaces
    returning p.key_mark
)
update push_log set segment = null
where key_mark = any(array(table deleted union all table narrowed)) and source = %(source)s
returning key_mark

-- name: is_used
select exists (select from push_log)

-- name: latest_moment
-- The last time at which this server is known to have been at work.
select greatest((select max(written_at) from push_log), (select max(greatest(created_at, complete_at)) from sources))

-- name: log_undated
select log_undated_pushes()

-- name: segments
select name from push_segments

-- name: note_segment
insert into push_segments values (%(name)s, %(entries)s, %(weight)s) on conflict do nothing

-- name: forget_segments
with gone as (delete from push_segments where name = any(%(names)s::text[]))
update push_log set segment = null where segment = any(%(names)s::text[])

-- name: has_unsent
select exists (select from push_entries()
               where segment is null and (data is null or dataset <> all(%(transformed)s::text[])))

-- name: outdated_segments
-- Those that hold a state which has since been replaced, withdrawn, transformed or dropped.
select name from push_segments s
left join (select segment, count(*) as entries from push_entries() where not is_outdated group by 1) as present
    on present.segment = s.name
where present.entries is distinct from s.entries

-- name: small_segments
select name from push_segments where weight < %(weight)s

-- name: choose_leaving
-- One segment's worth of the entries that are unsent, or in a segment that is to go.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
drop table if exists pg_temp.leaving;
create temporary table leaving as
select entry.*
from (select key_mark, source, sum(weight) over (rows unbounded preceding) - weight as before
      from push_log l,
           lateral (select weight, data is null as is_bare from push_entries() e
                    where (e.key_mark, e.source) = (l.key_mark, l.source) offset 0) as e
      where (segment is null or segment = any({retiring}::text[]))
        and (segment is not null or is_bare or dataset <> all({transformed}::text[]))
      limit {weight} / 2000) as chosen,
     lateral (select * from push_entries() e where (e.key_mark, e.source) = (chosen.key_mark, chosen.source) offset 0) as entry
where before < {weight}

-- name: describe_leaving
-- Whatever was acknowledged before `whole_until` is in the archive once these are.
select count(*) as entries, coalesce(sum(weight), 0)::bigint as weight, clock_timestamp() as sent_at,
       least(now(), (select min(written_at) from (select key_mark, source, written_at from push_log where segment is null
                                                  except select key_mark, source, written_at from leaving) as unsent))
           as whole_until
from leaving

-- name: copy_out
copy (select dataset, source, key_mark, written_at, released, document, conversion, data from {entries})
to stdout (format binary)

-- name: note_sent
-- A row that is locked is being written again, so it stays unsent.
update push_log l set segment = %(name)s, digest = sent.digest
from (select place, e.digest from leaving e, lateral (
          select ctid as place from push_log l
          where (l.key_mark, l.source, l.written_at) = (e.key_mark, e.source, e.written_at)
          for update skip locked) as l) as sent
where l.ctid = sent.place

-- name: prepare_recovered
drop table if exists pg_temp.recovered;
create temporary table recovered (
    dataset text, source text, key_mark bytea, written_at timestamptz, released jsonb, document jsonb, conversion jsonb,
    data bytea, place bigint generated always as identity
)

-- name: copy_in
copy recovered (dataset, source, key_mark, written_at, released, document, conversion, data) from stdin (format binary)

-- name: recovered_sources
select distinct dataset, source, exists (select from sources s where (s.dataset, s.name) = (e.dataset, e.source)) as is_known
from recovered e order by 1, 2

-- name: drop_withdrawn
-- A document that has been withdrawn since it was sent leaves only its slot, with the workspaces that it had.
with refused as (
    select e.place, p.key_mark, coalesce(p.given_mark, p.key_mark) as given_mark, p.place_mark, p.is_page,
           coalesce(nullif(p.workspaces, '{}'), '{""}') as workspaces
    from recovered e, jsonb_populate_record(null::pushed_documents, e.document) as p
    where e.dataset = %(dataset)s and e.source = %(source)s and e.document is not null
      and (select true from blocked_marks
           where mark = any(array[p.key_mark, p.input_mark, p.place_mark, (e.conversion ->> 'content_mark')::bytea,
                                  (e.conversion ->> 'original_mark')::bytea]) limit 1)
), emptied as (
    update recovered set document = null, conversion = null, data = null where place in (select place from refused)
), slots as (
    select key_mark, given_mark, place_mark, unnest(workspaces) as workspace from refused where not is_page
    union
    select r.key_mark, r.given_mark, r.place_mark, unnest(r.workspaces)
    from recovered e, jsonb_populate_record(null::released_slots, e.released) as r
    where e.dataset = %(dataset)s and e.source = %(source)s
)
insert into released_slots as r
select key_mark, given_mark, place_mark, array_agg(workspace order by workspace) from slots group by 1, 2, 3
on conflict (key_mark) do update set workspaces = r.workspaces || apart_from(excluded.workspaces, r.workspaces)

-- name: drop_earlier
delete from recovered e using push_log l
where e.dataset = %(dataset)s and e.source = %(source)s and (l.key_mark, l.source) = (e.key_mark, e.source)
  and e.written_at < l.written_at

-- name: hide_replaced
-- Another version had taken this one's place for readers. The next sync publishes it again.
update source_documents d set excluded = true, workspaces = '{}'
from recovered e
where e.dataset = %(dataset)s and e.source = %(source)s and (d.key_mark, d.source) = (e.key_mark, e.source)
  and (e.document -> 'was_served')::boolean and d.conversion_id is not null and d.stamp <> e.document ->> 'stamp'

-- name: keep_news
-- Leaves each slot's last entry, if it differs from what is here. Of two with one time, as all of release 2.0.0's have,
-- the one that was read last is the later.
with last as (
    select distinct on (key_mark) place, key_mark, written_at, document ->> 'stamp' as stamp,
           document -> 'workspaces' as workspaces
    from recovered where dataset = %(dataset)s and source = %(source)s order by key_mark, written_at desc, place desc
), logged as (
    insert into push_log as l (dataset, source, key_mark, written_at)
    select %(dataset)s, %(source)s, key_mark, written_at from last
    on conflict (key_mark, source) do update set written_at = excluded.written_at, segment = null
), news as (
    select place from last e left join pushed_documents p on (p.key_mark, p.source) = (e.key_mark, %(source)s)
    where (e.stamp, e.workspaces) is distinct from (p.stamp, to_jsonb(p.workspaces))
)
delete from recovered e
where dataset = %(dataset)s and source = %(source)s and not exists (select from news where news.place = e.place)

-- name: news
select key_mark from recovered where dataset = %(dataset)s and source = %(source)s

-- name: store_texts
insert into conversions overriding user value
select c.*
from recovered e,
     jsonb_populate_record(null::conversions, e.conversion || jsonb_build_object('created_at', now(), 'unused_since', null)) as c
where e.dataset = %(dataset)s and e.source = %(source)s and e.conversion is not null
on conflict do nothing

-- name: store_documents
insert into pushed_documents overriding user value
select p.*
from recovered e,
     jsonb_populate_record(null::pushed_documents, e.document || jsonb_build_object('recovered_conversion_id', (
         select id from conversions c
         where (c.input_hash, c.converter, c.content_hash, c.dataset)
             = ((e.conversion ->> 'input_hash')::bytea, e.conversion ->> 'converter',
                (e.conversion ->> 'content_hash')::bytea, e.dataset)))) as p
where e.dataset = %(dataset)s and e.source = %(source)s and e.document is not null
order by e.written_at, (e.document -> 'id')::bigint

-- name: store_originals
update pushed_documents p set data = e.data from recovered e
where e.dataset = %(dataset)s and e.source = %(source)s and (p.key_mark, p.source) = (e.key_mark, e.source)
  and e.data is not null

-- name: attach_recovered
-- A listed document takes over the text that came back with it, and the labels that its transforms had left.
-- A change that readers had been served does not stop at the brake again.
with recovered as (
    update pushed_documents p set recovered_conversion_id = null, was_served = false
    from pushed_documents was, source_documents d
    where was.source = %(source)s and was.dataset = %(dataset)s and was.recovered_conversion_id is not null
      and (p.key_mark, p.source) = (was.key_mark, was.source)
      and (d.key_mark, d.source, d.stamp) = (was.key_mark, was.source, was.stamp)
    returning d.id, was.recovered_conversion_id as conversion_id, was.was_served, was.url, was.title, was.author,
              was.dated_at, was.metadata
), attached as (
    update source_documents d
    set kept_conversion_id = r.conversion_id, approved = d.approved or (r.was_served and d.todo is not null),
        (url, title, author, dated_at, metadata) = (
            select r.url, r.title, r.author, r.dated_at, r.metadata where is_transformed(d)
            union all select d.url, d.title, d.author, d.dated_at, d.metadata where not is_transformed(d))
    from recovered r where d.id = r.id
    returning d.record_id, d.kept_conversion_id
)
insert into record_conversions select * from attached where record_id is not null on conflict do nothing

-- name: has_recovered
select exists (select from pushed_documents where recovered_conversion_id is not null and source = %(source)s)
