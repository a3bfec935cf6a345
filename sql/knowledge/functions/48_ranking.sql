-- The order of a search's hits.

create or replace function standardised(score double precision, mean double precision, deviation double precision)
returns double precision
language sql immutable parallel safe as $$
    select coalesce((score - mean) / nullif(deviation, 0), 0)
$$;

-- Some chunks, each with the score that an expression gives its row of a partition. The expression calls `query` $1.
create or replace function looked_up(chunks candidate[], partition text, expression text, query anyelement)
returns candidate[]
language plpgsql stable strict as $$
begin
    if chunks <> '{}' then
        execute format('select array(select (record_id, chunk_key, (select %s from %s
                                     where record_id = c.record_id and chunk_key = c.chunk_key))::candidate from unnest($2) as c)',
                       expression, partition)
            into chunks using query, chunks;
    end if;
    return chunks;
end $$;

-- Scores every candidate on both sides, and gives those that pass min_similarity, best first. An exact match goes
-- ahead of the rest, and where `only_exact`, the rest are left out.
create or replace function scored(
    generation generations, mode text, by_vector candidate[], by_keyword candidate[], named named_chunk[],
    exact candidate[], only_exact boolean, embedding halfvec, keywords keywords, all_words tsquery,
    min_similarity double precision
) returns ranked_chunk[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    terms constant text := 'kh_generations.chunk_terms_' || generation.number;
    others constant candidate[] := exact || array(select (record_id, chunk_key, null)::candidate from unnest(named));
    similarities constant candidate[] := by_vector || looked_up(
        by_keyword || others, embeddings_of(generation), '-(embedding <#> $1)', l2_normalize(embedding));
    bm25s constant candidate[] := by_keyword || looked_up(
        by_vector || others, terms, '-(weights <#> $1) / 1000', keywords.weights);
    worded constant candidate[] := looked_up(
        by_vector || by_keyword || others, terms, '(lexemes @@ $1)::integer', all_words);
begin
    return array(
        with pool as (
            select record_id, chunk_key, max(similarity) as similarity, max(bm25) as bm25,
                   bool_or(has_words) as has_words, bool_or(is_exact) as is_exact
            from (select record_id, chunk_key, score, null::double precision, false, false from unnest(similarities)
                  union all select record_id, chunk_key, null, score, false, false from unnest(bm25s)
                  union all select record_id, chunk_key, null, null, score = 1, false from unnest(worded)
                  union all select record_id, chunk_key, null, null, false, score is not null from unnest(others)
            ) as given (record_id, chunk_key, similarity, bm25, has_words, is_exact)
            group by 1, 2
        ), sides as (
            select pool.*, is_whole as is_named, coalesce(n.score, 0) + coalesce(bm25, 0) as keyword
            from pool left join unnest(named) as n using (record_id)
        ), fused as (
            -- A name is not embedded, so a record that the query names is not marked down for being far from it.
            select sides.*, case mode when 'vector' then similarity when 'keyword' then keyword else
                   (greatest(standardised(similarity, avg(similarity) over (), stddev_pop(similarity) over ()),
                             case when is_named then 0 end)
                    + standardised(keyword, avg(keyword) over (), stddev_pop(keyword) over ())) / 2 end as own
            from sides
        ), supported as (
            -- In hybrid search, a chunk gains from its record's second best.
            select fused.*,
                   own + case mode when 'hybrid' then greatest(nth_value(own, 2) over of_record, 0) / 4 else 0 end as score
            from fused
            window of_record as (partition by record_id order by own desc
                                 rows between unbounded preceding and unbounded following)
        )
        select (record_id, chunk_key, raised, similarity)::ranked_chunk
        from (select *, score + is_exact::integer * (1 + max(score) over () - min(score) over ()) as raised
              from supported) as ranked
        where (is_exact or not only_exact)
          and (min_similarity is null or similarity >= min_similarity or has_words or is_exact or is_named)
        order by raised desc, record_id, chunk_key);
end $$;

-- The ranking so far, followed by those of the scored chunks that are new to it and within their record's share.
-- Their scores are lowered together where they would pass the last one's.
create or replace function extended(ranking ranked_chunk[], chunks ranked_chunk[], per_document integer)
returns ranked_chunk[]
language plpgsql immutable set plan_cache_mode = force_generic_plan as $$
begin
    return ranking || array(
        select (record_id, chunk_key, score - greatest(max(score) over () - (ranking[cardinality(ranking)]).score, 0),
                similarity)::ranked_chunk
        from (select *, row_number() over (partition by record_id order by place) as of_record
              from (select distinct on (record_id, chunk_key) *
                    from unnest(ranking || chunks) with ordinality as c (record_id, chunk_key, score, similarity, place)
                    order by record_id, chunk_key, place) as once) as counted
        where place > cardinality(ranking) and of_record <= per_document
        order by place);
end $$;

-- At least `enough` hits, if there are so many. Each round looks four times as deep as the last and only appends, and
-- no round depends on `enough`, so every page is cut from the same ranking.
create or replace function ranking(
    generation generations, query text, embedding halfvec, mode text, enough integer, per_document integer,
    min_similarity double precision, scope bigint[], hidden bigint[], workspaces text[]
) returns ranked_chunk[]
language plpgsql stable as $$
declare
    total constant double precision := holding(generation.number, 0);
    scope_chunks constant bigint := case when scope is null then total else scope_size(generation, scope) end;
    keywords keywords;
    phrases text[] := '{}';
    all_words tsquery := case when min_similarity is not null then every_word(generation.languages, query) end;
    -- In hybrid search each side also scores what the other finds, and so need not look as hard.
    effort real := case mode when 'hybrid' then 0.33 else 1 end;
    depth integer := case mode when 'keyword' then 50 else 40 end;
    by_vector candidate[] := '{}';
    by_keyword candidate[] := '{}';
    named named_chunk[] := '{}';
    exact candidate[] := '{}';
    hits ranked_chunk[] := '{}';
    known integer;
begin
    if scope = '{}' or total = 0 then
        return hits;
    elsif mode <> 'vector' then
        phrases := phrases_of(query);
    end if;
    loop
        if mode <> 'keyword' then
            by_vector := vector_candidates(generation, embedding, depth, scope, scope_chunks, hidden, effort);
        end if;
        if mode <> 'vector' then
            -- A narrow scope needs more chunks to fill it.
            keywords := keywords_of(generation, query, greatest(6 * depth, case mode when 'keyword' then 2000 end)
                                                       * total / greatest(scope_chunks, 1));
            by_keyword := keyword_candidates(generation, keywords, depth, scope, scope_chunks, hidden);
            named := named_candidates(generation, query, keywords, depth, scope, hidden, workspaces);
        end if;
        if phrases <> '{}' then
            exact := exact_candidates(generation, phrases, keywords, depth, scope, hidden);
        end if;
        known := cardinality(hits);
        hits := extended(hits, scored(generation, mode, by_vector, by_keyword, named, exact, cardinality(exact) = depth,
                                      embedding, keywords, all_words, min_similarity), per_document);
        exit when cardinality(hits) >= enough or cardinality(hits) = known
               or greatest(cardinality(by_vector), cardinality(by_keyword), cardinality(exact),
                           10 * cardinality(named)) < depth;
        -- A record that has had its share is passed over, or one long document could fill every round.
        hidden := hidden || array(select record_id from unnest(hits) group by 1 having count(*) = per_document);
        depth := least(depth * 4, 1000);
    end loop;
    return hits;
end $$;
