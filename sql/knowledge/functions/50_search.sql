-- What is wrong with the arguments that every kind of search takes, or null.
create or replace function search_mistake(query text, embedding real[], k integer, mode text, min_similarity double precision)
returns text language sql immutable as $$
    select case
        when (k between 1 and 200) is not true then 'k must be from 1 to 200.'
        when min_similarity not between -1 and 1 then 'min_similarity is a cosine, so it must be from -1 to 1.'
        when length(query) > 4000 then 'The query is longer than 4,000 characters: shorten it.'
        when (mode in ('hybrid', 'vector', 'keyword')) is not true then 'The mode must be hybrid, vector or keyword.'
        when mode <> 'keyword' and embedding is null
            then 'This mode needs the query''s embedding: pass one, or use mode keyword.' end
$$;

-- What a reader is told of some ranked chunks.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function hits_of(
    generation generations, ranked ranked_chunk[], query text, filters jsonb, within text[], allowed text[],
    context text
) returns setof hit
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    partition constant text := 'content_chunks_' || generation.number;
    passing constant bigint[] := passing_copies(array(select record_id from unnest(ranked)), filters);
    chunks content_chunks[];
    contexts text[];
begin
    execute format('select array(select (select row(c.*)::content_chunks from kh_generations.%I c
                                 where record_id = r.record_id and chunk_key = r.chunk_key) from unnest($1) as r)', partition)
        into chunks using ranked;
    contexts := contexts_of(generation, chunks, context);

    return query
        select citation(c.record_id, c.start_offset, c.end_offset, c.text),
               c.record_id, shown.source, shown.key, shown.url, coalesce(shown.title, c.headings[1]),
               coalesce(shown.date, shown.changed_at), c.headings, c.page, c.text, ranked[c.ordinality].score, coalesce(shown.stale, false),
               shown.extraction_method, coalesce(shown.metadata, '{}'), record_workspaces(c.record_id, allowed),
               ranked[c.ordinality].similarity, contexts[c.ordinality], classification_of(c.record_id),
               case when exists (select from entity_mentions m where m.record_id = c.record_id offset 0)
                    then entities_of(c.record_id, 20) else '[]' end,
               shown.date is null and shown.id is not null,
               (select section_of(o, c.start_offset, c.end_offset, c.headings)::text
                from publications p join outlines o using (conversion_id)
                where p.generation = c.generation and p.record_id = c.record_id),
               is_corrected(c.record_id), is_overdue(c.record_id, within)
        from unnest(chunks) with ordinality as c
        left join shown_copy(c.record_id, within, passing, query) as shown on true
        where c.record_id is not null
        order by c.ordinality;
end $$;

-- Stable, so that the ranking and the rows that it names come from one snapshot.
create or replace function search(
    head jsonb,
    query text,
    embedding real[] default null,
    k integer default 10,
    mode text default 'hybrid',
    workspaces text[] default null,
    filters jsonb default '{}',
    allowed text[] default null,
    "where" jsonb default null,
    path text default null,
    "offset" integer default 0,
    per_document integer default null,
    context anycompatible default 0,  -- a number, or 'section'
    min_similarity double precision default null,
    ids bigint[] default null,
    "order" text default 'relevance'
) returns setof hit
language plpgsql stable security definer set search_path from current set jit = off
set max_parallel_workers_per_gather = 0 set random_page_cost = 1.1 as $$
declare
    generation generations := readable_generation(head);
    within text[] := workspaces_within(workspaces, allowed);
    mistake text := coalesce(search_mistake(query, embedding, k, mode, min_similarity), case
        when ("offset" between 0 and 1000 - k) is not true
            then 'offset must not be negative, and with k may reach 1,000 hits at most.'
        when per_document < 1 then 'per_document must be 1 or more.'
        when ("order" in ('relevance', 'newest')) is not true then 'The order must be relevance or newest.' end);
    typed constant text := normalize(query);
    share real;
    scope bigint[];
    hidden bigint[];
    ranked ranked_chunk[];
begin
    if mistake is not null then
        raise '%', mistake using errcode = 'KH002';
    end if;
    query := typed;
    filters := checked_filters(filters, "where", path, ids);
    share := broad_share(generation, within, filters);
    scope := case when share is null then search_scope(generation.dataset, within, filters) end;
    hidden := left_out(generation, within, filters);
    if mode <> 'keyword' then
        perform remark_on_unembedded(generation, within);
    end if;
    for attempt in 1..2 loop  -- the second is for a query with a misspelt word
        ranked := ranking(generation, query, embedding::halfvec, mode, "order" = 'newest', "offset" + k, per_document,
                          min_similarity, scope, hidden, within, filters, share);
        exit when attempt = 2 or mode = 'vector';
        query := respelt(generation, typed, within, ranked);
        exit when query = typed;
    end loop;
    if scope is distinct from '{}' and not exists (select from unnest(ranked) where not is_weak) then
        raise notice 'Nothing matches the query well, so the answer may not be in the documents that were searched.'
            using errcode = 'KH100';
    end if;
    return query select * from hits_of(generation, ranked["offset" + 1 : "offset" + k], query, filters, within, allowed, context::text);
exception when undefined_table then
    perform refuse_detached();
end $$;
