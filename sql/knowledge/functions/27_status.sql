-- A source's documents by state, and how many of them are held or wait for the night.
create or replace function document_counts(in_dataset text, in_source text)
returns table (indexed bigint, pending bigint, missing bigint, failed bigint, skipped bigint, held bigint, waiting bigint)
language sql stable as $$
    select coalesce((select documents from kh.source_sizes where dataset = in_dataset and source = in_source), 0)
               - count(*) filter (where state <> 'indexed'),
           count(*) filter (where state = 'pending'),
           count(*) filter (where state = 'missing'),
           count(*) filter (where state = 'failed'),
           count(*) filter (where state = 'skipped'),
           count(*) filter (where is_held),
           count(waits) filter (where todo is not null and hold is null and missing_listings = 0)
    from kh.source_documents
    where dataset = in_dataset and source = in_source
      and (todo is not null or missing_listings > 0 or failed_stage is not null or record_id is null or is_held)
$$;

-- When a feed is next due. After each failure in a row it rests twice as long, up to six hours.
create or replace function next_poll(feed feeds, every interval) returns timestamptz
language sql stable as $$
    select greatest(feed.closed_until,
                    feed.polled_at + greatest(every, least(every * 2 ^ least(feed.failures - 1, 16), interval '6 hours')))
$$;

-- The tables of a generation that should have their search index, and lack it. A graph needs the vectors' length.
create or replace function missing_indexes(generation_number integer) returns setof text
language sql stable as $$
    select name from kh.generations g, unnest(array['chunk_vectors', 'chunk_terms']) as name
    where g.number = generation_number and to_regclass(format('kh_generations.%s_%s_search', name, g.number)) is null
      and exists (select from kh.publications where generation = generation_number)
      and (name = 'chunk_terms' or exists (select from kh.vector_spaces s where (s.dataset, s.space) = (g.dataset, g.space)))
$$;
