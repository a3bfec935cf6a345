-- name: read_only
-- Whatever a page asks, the session cannot write.
set default_transaction_read_only = on

-- name: documents
-- One page of the documents in one state, or held, or all, whose key holds every one of some words, whatever their
-- case and accents. `offset 0` has each key folded once, and not once for each word.
select record_id, dataset, source, shown_key(key) as key, state, hold, is_held, failed_stage, reason, attempts,
       conversion_id is not null and state in ('failed', 'pending') as stale, excluded,
       (select max(newer) from near_duplicates n where n.older = d.record_id and n.state = 'confirmed') as superseded_by,
       exists (select from review_dates r where r.document_id = d.id and r.expires_at < now()) as expired
from (select * from source_documents
      where dataset = any(%(datasets)s::text[]) and source = coalesce(%(source)s::text, source)
        and (%(view)s::text in ('all', state) or %(view)s::text = 'held' and is_held)
        and (%(words)s::text[] is null
             or (select bool_and(strpos(folded, lower(unaccented(word))) > 0)
                 from (select lower(unaccented(shown_key(key))) offset 0) as k (folded), unnest(%(words)s::text[]) as word))
      order by key collate "C", dataset, source limit %(limit)s offset %(offset)s) as d
order by d.key collate "C", dataset, source

-- name: sharing_terms
-- The words that share a term with one of those asked for. What any of the languages takes for a stop word has none.
with stemmers as (
    select index_version(fingerprint) as version, unnest(languages)::regconfig as language
    from generations where number = %(number)s
), asked as materialized (
    select word, tsvector_to_array(chunk_lexemes(version, language, word)) as terms
    from stemmers, unnest(%(asked)s::text[]) as word
)
select distinct word from stemmers, unnest(%(words)s::text[]) as word
where tsvector_to_array(chunk_lexemes(version, language, word))
      && array(select unnest(terms) from asked where asked.word not in (select word from asked where terms = '{}'))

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
