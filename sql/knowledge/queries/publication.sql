-- name: ready_documents
select id, next_conversion_id, conversion_id, record_id,
       coalesce((select characters from conversions c where c.id = d.next_conversion_id), 0) as characters
from workable_documents(%(dataset)s, %(lane)s, %(takes)s) d
where todo = 'publish' order by id

-- name: sizes
-- The chunks of documents that were never served, against those of the generation.
-- `offset 0` keeps Postgres from merging a subquery into the query around it, so that it is run on its own.
select (select coalesce(sum(chunks), 0) from staged_conversions
        where generation = %(generation)s and lane = %(lane)s
          and conversion_id in (select next_conversion_id from workable_documents(%(dataset)s, %(lane)s, %(takes)s)
                                where todo is not null and conversion_id is null offset 0) is true) as arriving,
       coalesce((select chunks from term_counts where generation = %(generation)s and term = 0), 0) as live

-- name: changes_served
select exists (select from source_documents
               where dataset = %(dataset)s and source = %(lane)s and conversion_id is not null
                 and (todo is not null or missing_listings > 0))

-- name: removable
select id from source_documents
where dataset = %(dataset)s and source = %(lane)s and missing_listings >= 2 and hold is null
order by id limit %(limit)s

-- name: whole_source
-- For a source that is being removed on purpose, whose documents the brake has released.
select id from source_documents where dataset = %(dataset)s and source = %(lane)s order by id limit %(limit)s

-- name: released
select id from source_documents d
where dataset = %(dataset)s and source = %(lane)s and missing_listings >= 2 and hold is null
  and (select true from push_log l where (l.key_mark, l.source) = (d.key_mark, d.source))
order by id limit %(limit)s
