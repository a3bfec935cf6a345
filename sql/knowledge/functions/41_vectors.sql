-- The vector side of a search. Short codes say which chunks are near, and their vectors then say how near.

create or replace view chunk_embeddings as
select generation, record_id, chunk_key,
       (select embedding from vectors v where (v.text_hash, v.space, v.dataset) = (c.text_hash, g.space, g.dataset))
from chunk_vectors c join generations g on g.number = c.generation;

-- A subquery of one generation's chunks with their vectors. `offset 0` has each vector looked up once, by its key.
create or replace function embeddings_of(generation generations) returns text
language sql stable as $$
    select format('(select record_id, chunk_key, embedding from kh_generations.chunk_vectors_%s as c,
                    lateral (select embedding from kh.vectors
                             where (text_hash, space, dataset) = (c.text_hash, %L, %L) offset 0) as v) as embeddings',
                  generation.number, generation.space, generation.dataset)
$$;

-- The condition of one part of a graph, counted from 0. Chunk keys are hashes, so the parts are alike in size and topic.
create or replace function graph_part(part integer, parts integer) returns text
language sql stable as $$
    select case when parts = 1 then 'true' else format(
        'chunk_key between %L and %L',
        div(part * 18446744073709551616, parts) - 9223372036854775808,
        div((part + 1) * 18446744073709551616, parts) - 9223372036854775809) end
$$;

-- The chunks with the nearest codes, nearest first. A `beam` of null reads every code in the scope.
create or replace function nearest_codes(
    graph graphs, code bit varying, wanted integer, scope bigint[], hidden bigint[], beam integer
) returns coded_chunk[]
language plpgsql stable set work_mem = '32MB' set enable_indexscan = on as $$
declare
    -- Only the cast form can use HNSW.
    one_part constant text := '(select record_id, chunk_key, text_hash, code%s <~> $1 as distance
                                from kh_generations.chunk_vectors_%s where %s and %s order by %s limit $2)';
    parts text[];
    near coded_chunk[];
begin
    if beam is null then
        -- A bitmap scan reads each page once, where the primary key would return to it for each chunk.
        perform set_config('enable_indexscan', 'off', true);
        parts := array[format(one_part, '', graph.generation, 'true', in_scope(scope, true), 'distance, record_id, chunk_key')];
    else
        -- Each part holds only its share of the nearest, so it need not be searched as widely.
        perform set_config('hnsw.ef_search', ceil(beam / sqrt(graph.parts))::text, true);
        for part in 0 .. graph.parts - 1 loop
            parts := parts || format(one_part, format('::bit(%s)', length(code)), graph.generation,
                                     graph_part(part, graph.parts), in_scope(scope, false), 'distance');
        end loop;
    end if;
    execute format('select array(select (record_id, chunk_key, text_hash)::coded_chunk from (%s) as parts
                                 order by distance limit $2)', array_to_string(parts, ' union all '))
        into near using code, wanted, scope, hidden;
    return near;
end $$;

-- The best of some chunks by their vectors. Those are of unit length, so the inner product is the cosine.
create or replace function rescored(generation generations, near coded_chunk[], query halfvec, wanted integer)
returns candidate[]
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
begin
    return array(
        select (record_id, chunk_key, score)::candidate
        from unnest(near) as n,
             -- `offset 0` keeps this one look-up for each chunk, and never a join with the whole cache.
             lateral (select -(embedding <#> query) as score from vectors v
                      where (v.text_hash, v.space, v.dataset) = (n.text_hash, generation.space, generation.dataset)
                      offset 0) as exact
        order by score desc, record_id, chunk_key limit wanted);
end $$;

-- `effort` scales the beam, and with it the number of vectors that are read. `spare` more of those are given too.
create or replace function vector_candidates(
    generation generations, embedding halfvec, wanted integer, scope bigint[], scope_chunks bigint, hidden bigint[],
    effort real default 1, spare integer default 0
) returns candidate[]
language plpgsql stable as $$
declare
    dimensions integer := (
        select s.dimensions from vector_spaces s where s.dataset = generation.dataset and s.space = generation.space);
    -- A larger graph, or a filter, needs a wider beam for the same recall.
    beam integer := least(1000, wanted * greatest(3.3, effort * case when scope_chunks > 400000 then 50
                                                                     when scope is null then 15 else 20 end));
    -- A code ranks only roughly, so several are scored for each that is wanted.
    depth constant integer := greatest(least(beam, 400), 3 * wanted);
    enough constant integer := greatest(least(3 * wanted, 500 + wanted / 2), wanted + spare);
    graph graphs;
    code bit varying;
    near coded_chunk[];
begin
    select * into graph from graphs g where g.generation = (vector_candidates.generation).number;
    if not found then  -- this search began before an upgrade, and cannot see the codes that it wrote
        perform refuse_detached();
    elsif dimensions is null then
        return '{}';
    elsif vector_dims(embedding) <> dimensions then
        raise 'The query has % dimensions and this generation has %: embed it with the recipe that head gives.',
            vector_dims(embedding), dimensions using errcode = 'KH002';
    end if;
    embedding := l2_normalize(embedding);
    code := code_of(embedding, graph.centre);

    if scope_chunks > (case when scope is null then 5000 else 30000 end) then
        perform set_config('hnsw.iterative_scan', 'off', true);
        -- A beam that held too few of the scope says how wide one must be to hold enough.
        while beam <= 1000 loop
            near := nearest_codes(graph, code, depth, scope, hidden, beam);
            if cardinality(near) >= enough then
                return rescored(generation, near, embedding, wanted + spare);
            end if;
            beam := 1.2 * (beam + 1) * enough / (cardinality(near) + 0.1);
        end loop;
        -- The scope lies away from the query, where the graph finds poorly. Only a huge one is not worth a scan.
        if scope_chunks > 500000 then
            perform set_config('hnsw.iterative_scan', 'relaxed_order', true),
                    set_config('hnsw.max_scan_tuples', '100000', true), set_config('hnsw.scan_mem_multiplier', '8', true);
            near := nearest_codes(graph, code, depth, scope, hidden, 1000);
            if cardinality(near) >= wanted + spare then
                return rescored(generation, near, embedding, wanted + spare);
            end if;
        end if;
    end if;
    return rescored(generation, nearest_codes(graph, code, depth, scope, hidden, null), embedding, wanted + spare);
end $$;

-- Tells the caller, by a notice with the code KH100, what share of the chunks in its workspaces lack a vector.
create or replace function remark_on_unembedded(served generations, workspaces text[]) returns void
language plpgsql stable as $$
declare
    lacking bigint;
    total bigint;
begin
    if not exists (select from unembedded where generation = served.number and waits is distinct from 'refused') then
        return;
    elsif workspaces is null then
        select sum(chunks), holding(served.number, 0) into lacking, total
        from unembedded where generation = served.number and waits is distinct from 'refused';
    else
        select sum(u.chunks) filter (where waits is distinct from 'refused'), sum(p.chunks) into lacking, total
        from publications p left join unembedded u using (generation, record_id)
        where generation = served.number and record_id in (
            select record_id from content_item_workspaces where dataset = served.dataset and workspace = any(workspaces));
    end if;
    if lacking > 0 then
        raise notice '% of the passages have no vector yet, and are found only by their keywords.',
            ceil(100.0 * lacking / total) || '%' using errcode = 'KH100';
    end if;
end $$;

-- The records that lack vectors and have a copy in a source. The source's runs embed them.
create or replace function unembedded_of(in_source text) returns setof unembedded
language sql stable as $$
    select * from kh.unembedded u
    where (select true from kh.source_documents d
           where d.record_id = u.record_id and d.source = in_source and not d.excluded limit 1)
$$;
