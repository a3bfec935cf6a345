-- name: behind
-- Those that have failed come last, so that they hold up no other.
select i.id from content_items i
left join enrichments e on e.record_id = i.id and e.task = %(task)s and e.fingerprint = %(fingerprint)s
where i.dataset = %(dataset)s and i.conversion_id is not null
  and (e.record_id is null or (e.reason is not null and (%(retry_failed)s or e.retry_at <= now())))
order by coalesce(e.attempts, 0), i.id

-- name: record
select i.id, i.conversion_id, c.title, c.markdown
from content_items i join conversions c on c.id = i.conversion_id where i.id = %(record)s

-- name: conversion
select conversion_id from content_items where id = %(record)s

-- name: cached_reply
select reply from enrichment_replies where request_hash = %(request)s limit 1

-- name: keep_reply
insert into enrichment_replies values (%(request)s, %(record)s, %(conversion)s, %(reply)s) on conflict do nothing

-- name: replace_classifications
insert into classifications
select %(record)s, %(dataset)s, *
from jsonb_to_recordset(%(rows)s) as r (content_type text, primary_domain text, primary_subtopic text)
on conflict (record_id) do update
    set (content_type, primary_domain, primary_subtopic) =
        (excluded.content_type, excluded.primary_domain, excluded.primary_subtopic)

-- name: replace_q_a_extractions
with earlier as (delete from q_a_extractions where record_id = %(record)s)
insert into q_a_extractions
select %(record)s, %(dataset)s, * from jsonb_to_recordset(%(rows)s) as r (question text, answer text)

-- name: replace_entity_mentions
with earlier as (delete from entity_mentions where record_id = %(record)s)
insert into entity_mentions
select %(record)s, %(dataset)s, * from jsonb_to_recordset(%(rows)s) as r (name text, type text, mentions integer)

-- name: note_done
insert into enrichments (record_id, task, fingerprint) values (%(record)s, %(task)s, %(fingerprint)s)
on conflict (record_id, task) do update
    set fingerprint = excluded.fingerprint, reason = null, attempts = 0, retry_at = null

-- name: note_failure
insert into enrichments as e
select id, %(task)s, %(fingerprint)s, %(reason)s, 1, now() + backoff(0, %(transient)s)
from content_items where id = %(record)s and conversion_id = %(conversion)s
on conflict (record_id, task) do update
    set fingerprint = excluded.fingerprint, reason = excluded.reason, attempts = e.attempts + 1,
        retry_at = now() + backoff(e.attempts, %(transient)s)

-- name: failures
select e.record_id as id, e.task, e.reason, e.attempts, e.retry_at
from enrichments e join content_items i on i.id = e.record_id
where i.dataset = %(dataset)s and e.reason is not null and e.task = any(%(tasks)s::text[]) order by 1, 2

-- name: totals
select (select count(*) from classifications where dataset = %(dataset)s) as classifications,
       (select count(*) from q_a_extractions where dataset = %(dataset)s) as q_a_extractions,
       (select count(*) from entity_mentions where dataset = %(dataset)s) as entity_mentions,
       coalesce((select tokens from token_usage where dataset = %(dataset)s and lane = %(lane)s), 0) as tokens

-- name: of_record
select %(record)s::bigint as id,
       (select to_jsonb(c) - 'record_id' - 'dataset' from classifications c where record_id = %(record)s)
           as classification,
       array(select jsonb_build_object('question', question, 'answer', answer)
             from q_a_extractions where record_id = %(record)s order by question) as q_a_extractions,
       array(select jsonb_build_object('name', name, 'type', type, 'mentions', mentions)
             from entity_mentions where record_id = %(record)s order by mentions desc, name) as entity_mentions
