-- name: read_only
-- Whatever a page asks, the session cannot write.
set default_transaction_read_only = on

-- name: documents
-- One page of the documents in one state, or held, or all, whose key holds every one of some words.
select record_id, dataset, source, shown_key(key) as key, state, hold, is_held, failed_stage, reason, attempts,
       conversion_id is not null and state in ('failed', 'pending') as stale
from source_documents
where dataset = %(dataset)s and source = coalesce(%(source)s::text, source)
  and (%(view)s::text in ('all', state) or %(view)s::text = 'held' and is_held)
  and (%(words)s::text[] is null
       or (select bool_and(strpos(lower(key), lower(word)) > 0) from unnest(%(words)s::text[]) as word))
order by source_documents.key collate "C", source limit %(limit)s offset %(offset)s

-- name: feeds
-- One page of a source's feeds, with those that fail first.
select row_number() over (order by label, url_hash) as number, label, polled_at, succeeded_at,
       next_poll(f, %(every)s) as due_at, failures, error
from feeds f where dataset = %(dataset)s and source = %(source)s
order by error is null, number limit %(limit)s offset %(offset)s

-- name: chunks
-- One page of a record's chunks in a generation.
select ordinal, start_offset, end_offset, page, headings, text from content_chunks
where generation = %(number)s and record_id = %(record)s
order by ordinal limit %(limit)s offset %(offset)s

-- name: pushed
-- What a push source holds under these keys.
select key, stamp, workspaces from pushed_documents
where dataset = %(dataset)s and source = %(source)s and key = any(%(keys)s::text[]) order by key
