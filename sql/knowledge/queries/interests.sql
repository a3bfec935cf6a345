-- name: unregistered
-- The datasets whose interests differ from the catalog's.
with given as (
    select dataset, workspace, name, about, threshold, sources, feeds, judge
    from jsonb_populate_recordset(null::interests, %(interests)s)
), known as (
    select dataset, workspace, name, about, threshold, sources, feeds, judge from interests
)
select distinct dataset from ((table given except table known) union all (table known except table given)) as differing
order by 1

-- name: forget_reworded
delete from interests
where dataset = %(dataset)s
  and (workspace, name, about, threshold) not in (
      select workspace, name, about, threshold from jsonb_populate_recordset(null::interests, %(interests)s))

-- name: register
-- Gives those that are new, or whose sources or judge have changed.
insert into interests as i (dataset, workspace, name, about, threshold, sources, feeds, judge)
select dataset, workspace, name, about, threshold, sources, feeds, judge
from jsonb_populate_recordset(null::interests, %(interests)s)
on conflict (dataset, workspace, name) do update
set sources = excluded.sources, feeds = excluded.feeds, judge = excluded.judge, queued_as = null
where (i.sources, i.feeds, i.judge) is distinct from (excluded.sources, excluded.feeds, excluded.judge)
returning id

-- name: forget_unseen
delete from interest_matches m using interests i, source_documents d
where i.id = any(%(interests)s::bigint[]) and m.interest_id = i.id and d.id = m.document_id and not sees(i, d)

-- name: forget_verdicts
-- Those of a model that the catalog no longer names.
update interest_matches m set was_asked = false, verdict = null, reason = null
from interests i
where i.dataset = %(dataset)s and m.interest_id = i.id and was_asked
  and i.judge is distinct from (select g.judge from jsonb_populate_recordset(null::interests, %(interests)s) as g
                                where (g.workspace, g.name) = (i.workspace, i.name))

-- name: regrant_matches
select regrant(array(select distinct document_id from interest_matches where interest_id = any(%(interests)s::bigint[])))

-- name: tidy
-- A source that keeps entries by interest must judge them again. With no interest left, nothing waits.
with asked as (
    update sources set listed_at = null where dataset = %(dataset)s and name = any(%(sifted)s::text[])
), vectors as (
    delete from interest_vectors where dataset = %(dataset)s and %(is_unused)s
)
delete from interest_backlog where dataset = %(dataset)s and %(is_unused)s

-- name: outdated
-- The interests whose scores are of another generation, or of other marks.
select id, wanted as queued_as
from interests i,
     md5(concat(%(generation)s::integer, (select string_agg(concat(document_id, mark), ',' order by document_id)
                                          from interest_matches where interest_id = i.id and mark is not null))) as wanted
where dataset = %(dataset)s and queued_as is distinct from wanted

-- name: queue_all
with noted as (
    update interests i set queued_as = given.queued_as
    from unnest(%(interests)s::bigint[], %(states)s::text[]) as given (id, queued_as) where i.id = given.id
    returning i.id, dataset, sources
)
select queue_for_scoring(array(select id from source_documents
                               where (dataset, source) in (select dataset, unnest(sources) from noted)),
                         array(select id from noted))

-- name: backlog
-- The documents that can be scored now, since their records have all their vectors, and those that have gone.
select b.document_id as id, coalesce(p.chunks, 0) as chunks
from interest_backlog b
left join source_documents d on d.id = b.document_id and d.conversion_id is not null
left join content_items r on r.id = d.record_id
left join publications p on (p.generation, p.record_id) = (%(generation)s, r.id)
where b.dataset = %(dataset)s
  and (d.id is null or (p.conversion_id = r.conversion_id and not exists (
          select from unembedded u where (u.generation, u.record_id) = (%(generation)s, p.record_id))))
order by 1 limit %(limit)s

-- name: take_backlog
-- Those that have been published again since they were listed stay.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
with taken as (
    delete from interest_backlog b
    where document_id = any(%(documents)s::bigint[])
      and (select false from source_documents d
           where d.id = b.document_id and d.conversion_id is not null
             and (exists (select from unembedded u where (u.generation, u.record_id) = (%(generation)s, d.record_id) offset 0)
                  or (select conversion_id from publications p where (p.generation, p.record_id) = (%(generation)s, d.record_id))
                     is distinct from (select conversion_id from content_items where id = d.record_id))) is null
    returning document_id, interests
)
select d.id, d.record_id, d.source, case when d.source = any(%(feeds)s::text[]) then '{}' else holders(d) end as holders,
       t.interests
from taken t, lateral (select * from source_documents where id = t.document_id offset 0) as d
where d.conversion_id is not null and not d.excluded order by d.id

-- name: store_matches
insert into interest_matches as m (interest_id, document_id, score, chunk_key, by_score, is_borderline)
select i.id, document_id, score, chunk_key, score >= threshold,
       threshold > 0 and score between threshold - %(margin)s and threshold + %(margin)s
from unnest(%(interests)s::bigint[], %(documents)s::bigint[], %(scores)s::float8[], %(chunks)s::bigint[])
         as s (interest_id, document_id, score, chunk_key)
join interests i on i.id = s.interest_id
on conflict (document_id, interest_id) do update
set score = excluded.score, chunk_key = excluded.chunk_key, by_score = excluded.by_score, is_borderline = excluded.is_borderline

-- name: matches
select interest_id, document_id, mark is not null as is_marked from interest_matches
where document_id = any(%(documents)s::bigint[])

-- name: forget_matches
delete from interest_matches
where document_id = any(%(documents)s::bigint[])
  and (interest_id, document_id) in (select * from unnest(%(interests)s::bigint[], %(documents)s::bigint[]))

-- name: regrant
select regrant(%(documents)s::bigint[])

-- name: apply_marks
select apply_marks(%(dataset)s)

-- name: markable
-- Each of a workspace's interests that sees a record, with the copy that it sees.
select distinct on (i.name) i.name, d.key_mark, m.document_id is not null and (m.passes or m.mark is not null) as is_matched,
       i.workspace = any(holders(d))
       or (m.mark is not null and i.workspace not in (select workspace from unlinks u where u.record_id = d.record_id)) as is_shown,
       m.mark is not null as is_marked, shown_version(d) as version
from source_documents d
join interests i on i.workspace = %(workspace)s and sees(i, d)
left join interest_matches m on (m.document_id, m.interest_id) = (d.id, i.id)
where d.dataset = %(dataset)s and d.record_id = %(record)s
order by i.name, m.mark is null, m.passes is not true, d.id

-- name: markable_left_out
-- The same for an entry that `keep` has left out, which has no record and which no workspace has been shown.
select distinct on (i.name) i.name, a.key_mark, false as is_matched, false as is_shown, m.relevant is not null as is_marked,
       '' as version
from source_documents d
join feed_articles a on (a.key_mark, a.dataset, a.source) = (d.key_mark, d.dataset, d.source) and a.left_out is not null
join interests i on (i.dataset, i.workspace) = (d.dataset, %(workspace)s) and d.source = any(i.feeds)
left join interest_marks m on (m.dataset, m.workspace, m.interest, m.key_mark) = (i.dataset, i.workspace, i.name, a.key_mark)
where d.id = %(document)s and d.source = any(%(sifted)s::text[]) order by i.name

-- name: list_wanted
-- Has the sensor sync the sources of the left-out entries that readers want.
update sources set listed_at = null where (dataset, name) in (select dataset, source from wanted_entries(%(dataset)s))

-- name: mark
insert into interest_marks (dataset, workspace, interest, key_mark, record_id, relevant, marked_by)
values (%(dataset)s, %(workspace)s, %(interest)s, %(key_mark)s, %(record)s, %(relevant)s, %(by)s)
on conflict (dataset, workspace, interest, key_mark) do update
set record_id = excluded.record_id, relevant = excluded.relevant, marked_by = excluded.marked_by,
    marked_at = excluded.marked_at, state = excluded.state

-- name: mark_names
select state::text from interest_marks

-- name: mark_state
select to_jsonb(m) from interest_marks m where state = %(name)s::uuid

-- name: take_in_marks
insert into interest_marks as m
select distinct on (workspace, interest, key_mark) * from jsonb_populate_recordset(null::interest_marks, %(states)s)
where key_mark not in (select mark from blocked_marks)
order by workspace, interest, key_mark, marked_at desc
on conflict (dataset, workspace, interest, key_mark) do update
set record_id = excluded.record_id, relevant = excluded.relevant, marked_by = excluded.marked_by,
    marked_at = excluded.marked_at, state = excluded.state
where m.marked_at < excluded.marked_at

-- name: unjudged
-- The borderline matches that the chat model has yet to see.
select m.interest_id, m.document_id, d.record_id
from interests i
join interest_matches m on m.interest_id = i.id and m.is_borderline and not m.was_asked and m.mark is null
join source_documents d on d.id = m.document_id
where i.dataset = %(dataset)s and i.judge is not null and sees(i, d)
  and not exists (select from interest_backlog b where b.document_id = d.id)
order by 2, 1

-- name: to_judge
select i.about, c.title, p.text as passage, shown_version(d) as version
from interest_matches m
join interests i on i.id = m.interest_id
join source_documents d on d.id = m.document_id
join visible_copies(d.record_id, null) as c on c.id = d.id,
     passage_of(%(generation)s, d.record_id, m.chunk_key) as p
where (m.document_id, m.interest_id) = (%(document_id)s, %(interest_id)s) and not m.was_asked

-- name: note_verdict
update interest_matches m set was_asked = true, verdict = %(verdict)s, reason = %(reason)s
from source_documents d, interests i
where (m.document_id, m.interest_id) = (%(document_id)s, %(interest_id)s) and d.id = m.document_id
  and shown_version(d) = %(version)s and i.id = m.interest_id and i.judge = %(model)s

-- name: totals
select i.workspace, i.name as interest, i.about, i.threshold, i.sources,
       count(distinct d.record_id) filter (where passes) as passing, count(distinct d.record_id) filter (where mark is not null) as marks
from interests i
left join interest_matches m on m.interest_id = i.id
left join source_documents d on d.id = m.document_id and sees(i, d)
where i.dataset = %(dataset)s group by i.id order by 1, 2

-- name: listed
-- What a workspace's interests have matched, best first. With `left_out`, what was near or was turned down.
select i.name as interest, d.record_id as id, v.source, v.key, v.url, v.title, round(m.score::numeric, 3)::float8 as score,
       m.passes, m.mark as relevant, case when m.is_borderline then m.reason end as reason, p.text as passage, p.citation,
       shown_version(d) as version
from (select m.* from interests i
      join interest_matches m on m.interest_id = i.id
      join source_documents d on d.id = m.document_id
      where (i.dataset, i.workspace) = (%(dataset)s, %(workspace)s) and i.name = coalesce(%(interest)s::text, i.name)
        and m.passes <> %(left_out)s and sees(i, d)
      order by m.score desc, d.id, i.name limit %(limit)s offset %(offset)s) as m
join interests i on i.id = m.interest_id
join source_documents d on d.id = m.document_id,
     lateral (select * from visible_copies(d.record_id, null) as v where v.id = d.id offset 0) as v,
     passage_of(%(generation)s, d.record_id, m.chunk_key) as p
order by m.score desc, d.id, i.name
