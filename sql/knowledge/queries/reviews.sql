-- name: listed
-- A correction that has lapsed is due at once, with or without a `review` setting.
select id, key, source, owner, (due_at at time zone 'UTC')::date as due, state,
       (expires_at at time zone 'UTC')::date as expires, problem, seen
from ((select record_id as id, key, source, owner, due_at, review_state(due_at, expires_at) as state, expires_at, problem, seen
       from reviewed_records(%(source)s::text, %(owner)s::text)
       where dataset = %(dataset)s and (%(record)s::bigint is null or record_id = %(record)s::bigint)
         and case %(state)s::text when 'overdue' then due_at < now() and (expires_at < now()) is not true
                                  when 'expired' then expires_at < now()
                                  when 'unclear' then problem is not null
                                  else %(state)s::text = 'all' end
       order by owner, due_at, record_id)
      union all
      (select distinct on (d.record_id) d.record_id, shown_key(d.key), d.source, r.owner, d.lapsed_at, 'lapsed', null,
              concat('correction', ' by ' || k.decided_by, ' has lapsed'), coalesce(d.conversion_id, 0)
       from source_documents d
       left join review_dates r on r.document_id = d.id left join corrections k on k.id = d.correction_id
       where d.correction_id is not null and d.lapsed_at is not null and not d.excluded and d.dataset = %(dataset)s
         and d.source = coalesce(%(source)s::text, d.source) and %(record)s::bigint is null
         and %(state)s::text in ('overdue', 'lapsed', 'all') and is_owned_by(r.owner, %(owner)s::text)
       order by d.record_id, d.id)) as due
order by owner, due_at, id limit %(limit)s::bigint offset %(offset)s::bigint

-- name: totals
-- Only an owner that the catalog gives is named, since one from front matter is a document's own words.
select dataset, source, case when owner in (select value ->> 'owner' from jsonb_each(review)) then owner end as owner,
       overdue, expired, unclear
from (select dataset, source, owner, count(*) filter (where state = 'overdue') as overdue,
             count(*) filter (where state = 'expired') as expired, count(problem) as unclear
      from reviewed_records(null, null), review_state(due_at, expires_at) as state
      where (%(with_overdue)s and due_at < now()) or expires_at < now() or problem is not null
      group by 1, 2, 3) as counted
join (select dataset, name as source, review from sources) as s using (dataset, source)
order by 1, 2, 3

-- name: texts
select record_id as id, conversion_id from source_documents
where record_id = (select coalesce(merged_into, id) from content_items where id = %(record)s) and conversion_id is not null

-- name: mark
insert into reviews
select d.dataset, text_mark(c.content_mark, c.content_hash), statement_timestamp(), %(by)s,
       array_remove(array_agg(distinct r.review_by), null)
from source_documents d join conversions c on c.id = d.conversion_id
left join review_dates r on r.document_id = d.id
where d.record_id = %(record)s group by 1, 2
returning reviewed_at

-- name: last_review
select reviewed_at, reviewed_by from reviews
where text_mark in (select text_mark from review_dates where record_id = %(record)s)
order by reviewed_at desc limit 1

-- name: bundle_names
select name from review_bundles

-- name: bundle
select jsonb_build_object('dataset', dataset, 'reviews', (
           select jsonb_agg(r) from reviews r where r.dataset = b.dataset and bundle_of(r.text_mark) = b.bundle))
from review_bundles b where bundle = split_part(%(name)s, '-', 1)::integer and name = %(name)s

-- name: take_in
insert into reviews select * from jsonb_populate_recordset(null::reviews, %(reviews)s) on conflict do nothing

-- name: is_left_out
select %(record)s::bigint = any(expired(%(dataset)s, null))
