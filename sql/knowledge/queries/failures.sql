-- name: record
-- Unless the document has changed since, which earns it another try.
update source_documents d
set todo = null, next_conversion_id = null, rewritten = false, reconvert = false, waits = null,
    failed_stage = %(stage)s, reason = f.reason, attempts = d.attempts + 1,
    retry_at = now() + backoff(d.attempts, f.transient)
from unnest(%(documents)s::bigint[], %(inputs)s::bytea[], %(reasons)s::text[], %(transient)s::boolean[])
     as f (id, input_hash, reason, transient)
where d.id = any(%(documents)s::bigint[]) and d.id = f.id and d.input_hash = f.input_hash

-- name: failed_records
select record_id from source_documents
where dataset = %(dataset)s and source = %(source)s and failed_stage is not null and state = 'failed' order by record_id

-- name: reasons
select shown_key(key) as key, reason from source_documents
where dataset = %(dataset)s and source = %(source)s and failed_stage is not null and state = 'failed' order by key limit %(limit)s
