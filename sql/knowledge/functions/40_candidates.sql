-- The two halves of hybrid search. Both name the generation's own tables, so a dropped one raises.
-- `scope` is the records that may match (null for all), `scope_chunks` their size, and `hidden` those that may not.

-- The type that HNSW holds. Full floats build in 60% of the time on Arm, which is worth their size while they are short.
-- Existing indexes were built on this answer, so changing it takes a migration.
create or replace function graph_type(dimensions integer) returns text
language sql immutable as $$
    select case when dimensions <= 512 then 'vector' else 'halfvec' end
$$;

-- The condition that keeps a query to the scope ($3) less the hidden ($4). Unless the scope is to lead the search,
-- coalesce hides it from the planner, which would weigh each of its records and then walk an index over them all.
create or replace function in_scope(leads boolean) returns text
language sql immutable as $$
    select case when leads then '($3 is null or record_id = any($3))' else 'coalesce(record_id = any($3), true)' end
           || ' and record_id <> all($4)'
$$;

create or replace function vector_candidates(
    generation generations, embedding halfvec, wanted integer, scope bigint[], scope_chunks bigint, hidden bigint[]
) returns candidate[]
language plpgsql stable as $$
declare
    dimensions integer := (
        select s.dimensions from vector_spaces s where s.dataset = generation.dataset and s.space = generation.space);
    -- Vectors are of unit length, so the inner product is the cosine. Only the cast form can use HNSW.
    nearest constant text := $sql$
        select coalesce(array_agg((record_id, chunk_key, -distance)::candidate order by distance, record_id), '{}')
        from (select record_id, chunk_key, %s as distance from kh_generations.%I where %s
              order by distance limit $2) as nearest
    $sql$;
    approximate text := format(nearest, format('embedding::%1$s(%2$s) <#> $1::%1$s', graph_type(dimensions), dimensions),
                               'chunk_vectors_' || generation.number, in_scope(false));
    -- A larger graph, or a filter, needs a wider beam for the same recall.
    beam integer := case when scope_chunks > 400000 then 20 when scope is null then 8 else 12 end;
    hits candidate[];
begin
    if dimensions is null then
        return '{}';
    elsif vector_dims(embedding) <> dimensions then
        raise 'The query has % dimensions and this generation has %: embed it with the recipe that head gives.',
            vector_dims(embedding), dimensions using errcode = 'KH002';
    end if;
    embedding := l2_normalize(embedding);

    if scope_chunks > (case when scope is null then 2000 else 30000 end) then
        perform set_config('hnsw.iterative_scan', 'off', true),
                set_config('hnsw.ef_search', least(1000, wanted * beam)::text, true);
        execute approximate into hits using embedding, wanted, scope, hidden;
        if cardinality(hits) = wanted then
            return hits;
        end if;
        -- The scope lies away from the query, where the graph finds poorly. Only a huge one is not worth a scan.
        if scope_chunks > 500000 then
            perform set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', '1000', true),
                    set_config('hnsw.max_scan_tuples', '100000', true), set_config('hnsw.scan_mem_multiplier', '8', true);
            execute approximate into hits using embedding, wanted, scope, hidden;
            if cardinality(hits) = wanted then
                return hits;
            end if;
        end if;
    end if;
    execute format(nearest, 'embedding <#> $1', 'chunk_vectors_' || generation.number, in_scope(true))
        into hits using embedding, wanted, scope, hidden;
    return hits;
end $$;

create or replace function keyword_candidates(
    generation generations, query text, wanted integer, scope bigint[], scope_chunks bigint, hidden bigint[]
) returns candidate[]
language plpgsql stable set enable_seqscan = off as $$
declare
    total double precision := (
        select t.chunks from term_counts t where t.generation = (keyword_candidates.generation).number and t.term = 0);
    -- Rows to score for the rare terms, and again for pairs of the others. A narrow scope needs more to fill it.
    budget double precision := 3000 * total / greatest(scope_chunks, 1);
    narrow boolean := scope is not null and scope_chunks <= 30000;
    best constant text := $sql$
        select coalesce(array_agg((record_id, chunk_key, -distance / 1000)::candidate
                                  order by distance, record_id, chunk_key), '{}')
        from (select record_id, chunk_key, weights <#> $1 as distance from kh_generations.%I where %s
              order by distance, record_id, chunk_key limit $2) as best
        where distance < 0
    $sql$;
    partition constant text := 'chunk_terms_' || generation.number;
    matching constant text := 'lexemes @@ any($5) and ' || in_scope(narrow);
    postings bigint;
    idf sparsevec;
    any_term tsquery[];
    likely tsquery[];
    hits candidate[];
begin
    with known as (
        select distinct on (t.term) t.term, t.chunks, array_to_tsvector(array[lexeme])::text as quoted
        from unnest(generation.languages) as language,
             unnest(tsvector_to_array(to_tsvector(language::regconfig, words(query, true)))) as lexeme,
             lateral (select * from term_counts c
                      where c.generation = (keyword_candidates.generation).number and c.term = kh.term(lexeme)
                        and c.chunks > 0 offset 0) as t
    ), ranked as (
        select *, sum(chunks) over rarest <= budget as rare, row_number() over rarest as place
        from known window rarest as (order by chunks, term)
    ), pairs as (
        select a.quoted as rarer, b.quoted as commoner,
               -- Words of one query meet more often than chance would have them.
               sum(least(a.chunks, 2 * a.chunks::double precision * b.chunks / total)) over rarest as reach,
               row_number() over rarest as place
        from ranked a join ranked b on a.place < b.place
        where not a.rare and b.place <= 40
        window rarest as (order by a.chunks::bigint * b.chunks, a.place, b.place)
    )
    select '{' || string_agg(term || ':' || ln(1 + (total - chunks + 0.5) / (chunks + 0.5))::real, ',') || '}/536870912',
           sum(chunks), array[string_agg(quoted, ' | ')::tsquery],
           -- GIN skips through a common term's list only in a scan that one rarer term leads.
           array(select string_agg(quoted, ' | ')::tsquery from ranked where rare having count(*) > 0
                 union all
                 select (rarer || ' & (' || string_agg(commoner, ' | ') || ')')::tsquery
                 from pairs where reach <= budget or place = 1 group by rarer)
    into idf, postings, any_term, likely
    from ranked;

    if idf is null then
        return '{}';
    end if;
    if likely not in ('{}', any_term) and not narrow then
        execute format(best, partition, matching) into hits using idf, wanted, scope, hidden, likely;
        if cardinality(hits) = wanted then
            return hits;
        end if;
    end if;
    -- Scoring all of a narrow scope is quicker than reading long lists of terms.
    execute format(best, partition, case when narrow and postings > 3 * scope_chunks then in_scope(true) else matching end)
        into hits using idf, wanted, scope, hidden, any_term;
    return hits;
end $$;
