-- name: of_source
select * from document_counts(%(dataset)s, %(source)s)

-- name: served
-- What search can find of a source.
select documents, chunks from served_sizes
where generation = any(%(numbers)s::integer[]) and dataset = %(dataset)s and source = %(source)s

-- name: failing_feeds
-- A feed's number is its place among its source's feeds, as the inspector lists them.
select dataset, source, number, label, failures, error, succeeded_at
from (select *, row_number() over (partition by dataset, source order by label, url_hash) as number from feeds) as feeds
where error is not null order by dataset, source, number

-- name: note_stale_limits
update sources s set stale_after = given.stale_after
from sources known
left join unnest(%(datasets)s::text[], %(names)s::text[], %(limits)s::interval[]) as given (dataset, name, stale_after)
    using (dataset, name)
where (known.dataset, known.name) = (s.dataset, s.name) and s.stale_after is distinct from given.stale_after

-- name: has_work
-- Documents to convert, publish, embed or remove, or an active generation that a killed run or a restore left unfinished.
select exists (select from workable_documents(%(dataset)s, %(lane)s, %(takes)s) where todo is not null)
    or exists (select from source_documents
               where dataset = %(dataset)s and source = %(lane)s and missing_listings >= 2 and hold is null)
    or not (select attached from generations where number = %(number)s)
    or exists (select from missing_indexes(%(number)s))
    or exists (select from unembedded_of(%(lane)s)
               where generation = %(number)s and (waits is null or waits = any(%(takes)s::text[])))

-- name: unembedded
select coalesce(sum(chunks), 0) from unembedded_of(%(source)s) join generations on number = generation
where dataset = %(dataset)s and generation = any(%(numbers)s::integer[])
