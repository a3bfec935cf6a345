-- How well each candidate answers a query.

-- Looks each candidate up on both sides. Null arguments leave their measures null, as does a chunk with no vector.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function measured(
    generation generations, pool candidate[], embedding halfvec, keywords keywords, all_words tsquery, with_parts boolean
) returns measured_chunk[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    -- The fixed text by which a model is recognised also shows what cosine this model gives to unrelated texts.
    probe constant halfvec := (select l2_normalize(s.probe::halfvec) from vector_spaces s
                               where embedding is not null and (s.dataset, s.space) = (generation.dataset, generation.space));
    once constant candidate[] := array(
        select (record_id, chunk_key, null)::candidate from unnest(pool)
        group by record_id, chunk_key order by record_id, chunk_key);
    -- A record's only chunk can repeat no part.
    with_several constant bigint[] := array(select record_id from unnest(once) where with_parts group by 1 having count(*) > 1);
    chunks measured_chunk[];
begin
    execute format($sql$
        select array(
            select (c.record_id, c.chunk_key, v.similarity, v.unrelated, t.bm25, t.terms_held, t.has_words,
                    case when c.record_id = any($7) then (
                        select hashtext(coalesce(page::text, headings::text)) from kh_generations.%I
                        where record_id = c.record_id and chunk_key = c.chunk_key) end)::measured_chunk
            from unnest($1) as c
            left join lateral (select -(embedding <#> $2), -(embedding <#> $3) from %s
                               where $2 is not null and record_id = c.record_id and chunk_key = c.chunk_key offset 0
            ) as v (similarity, unrelated) on true
            left join lateral (select -(weights <#> $4) / 1000, ts_rank(lexemes, $5), lexemes @@ $6 from kh_generations.%I
                               where ($5 is not null or $6 is not null) and record_id = c.record_id
                                 and chunk_key = c.chunk_key offset 0
            ) as t (bm25, terms_held, has_words) on true)
    $sql$, 'content_chunks_' || generation.number, embeddings_of(generation), 'chunk_terms_' || generation.number)
    into chunks using once, l2_normalize(embedding), probe, keywords.weights, keywords.any_term[1], all_words, with_several;
    return chunks;
end $$;

-- A question about a long document often names a section, as in "see the balance sheet". A chunk gains the IDF of the
-- query's terms in its nearest heading, as far as they are the whole of that heading, times `factor`.
create or replace function with_headings(generation generations, query text, chunks measured_chunk[], factor double precision)
returns measured_chunk[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    total constant integer := holding(generation.number, 0);
    asked constant text[] := array(
        select lexeme from query_lexemes(generation.languages, query, index_version(generation.fingerprint)));
    nearest text[];
begin
    execute format('select array(select (select left(headings[cardinality(headings)], 200) from kh_generations.%I
                                         where record_id = c.record_id and chunk_key = c.chunk_key) from unnest($1) as c)',
                   'content_chunks_' || generation.number) into nearest using chunks;
    return array(
        with gains as materialized (
            select heading, max(gain) as gain
            from (select distinct unnest(nearest)) as h (heading), unnest(generation.languages::regconfig[]) as language,
                 lateral (select sum(weight) filter (where lexeme = any(asked)) ^ 2 / sum(weight)
                          from unnest(tsvector_to_array(to_tsvector(language, words(heading)))) as lexeme,
                               counted(generation.number, lexeme) as term, idf(term.chunks, total) as weight) as g (gain)
            group by heading
        )
        select (record_id, chunk_key, similarity, unrelated, bm25 + factor * coalesce(gain, 0), terms_held, has_words,
                part)::measured_chunk
        from unnest(chunks) with ordinality as c left join gains on heading = nearest[c.ordinality]);
end $$;

-- The IDF of all of a query's terms, and of those that the corpus has, in the language that fits the query best.
-- Where `among` is given, only what those chunks hold is known, so that no score tells of another workspace's words.
create or replace function query_weight(
    generation generations, query text, among measured_chunk[], out asked double precision, out known double precision
)
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    total constant integer := holding(generation.number, 0);
    held tsvector[];
begin
    if among is not null then
        execute format('select array(select (select lexemes from kh_generations.%I
                                             where record_id = c.record_id and chunk_key = c.chunk_key) from unnest($1) as c)',
                       'chunk_terms_' || generation.number) into held using among;
    end if;
    select sum(weight * idf(coalesce(chunks, 0), total)), sum(case when chunks > 0 then weight * idf(chunks, total) else 0 end)
    into asked, known
    from unnest(generation.languages) as language,
         query_lexemes(array[language], query, index_version(generation.fingerprint))
         left join counted(generation.number, lexeme) on held is null or quoted(lexeme)::tsquery @@ any(held)
    group by language order by 1 limit 1;
end $$;

-- By how many deviations the nearest chunk stands out by chance, and what each further one adds to the vector side's
-- weight. benchmarks/fusion.py chooses them.
create or replace function fusion_constants(out chance double precision, out weight double precision)
language sql immutable as $$
    select 1.4, 36
$$;

-- Scores the chunks, and gives those that pass min_similarity. Where `only_exact`, only exact matches pass.
-- Each side has a scale on which 0 is unrelated, and is weighed by the signal that it shows for this query:
--   the vector side by how far its best chunk stands out from the rest, beyond chance, and less if it is far;
--   the keyword side by how much of the query the corpus knows, and less steeply by how far its best stands out.
create or replace function scored(
    generation generations, query text, mode text, chunks measured_chunk[], subjects subject[], exact candidate[],
    only_exact boolean, min_similarity double precision, workspaces text[]
) returns scored_chunk[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    total_chunks constant integer := holding(generation.number, 0);
    rarest constant double precision := idf(0, total_chunks);
    -- The more chunks there are, the nearer to any query one of them lies by chance.
    least_good constant double precision := case mode when 'keyword' then 0.29
        else least(0.345, 0.29 + 0.022 * ln(greatest(total_chunks / 300.0, 1))) end;
    asked double precision;
    known double precision;
begin
    if mode <> 'vector' then
        select * into asked, known from query_weight(generation, query, case when workspaces is not null then chunks end);
    end if;
    return array(
        with sides as (
            select c.*, (record_id, chunk_key) in (select record_id, chunk_key from unnest(exact)) as is_exact,
                   coalesce(s.is_whole, false) as is_named, coalesce(s.naming, 0) as naming, coalesce(s.lift, 0) as lift,
                   coalesce(bm25, 0) + coalesce(s.name_score, 0) as keyword,
                   case when similarity is not null then
                       greatest(1 - (1 - similarity) / greatest(1 - avg(unrelated) over (), 0.01), 0) end as meaning
            from unnest(chunks) as c left join unnest(subjects) as s using (record_id)
        ), spreads as (
            select max(meaning) as best_meaning, avg(meaning) as usual_meaning, nullif(stddev_pop(meaning), 0) as meaning_spread,
                   max(keyword) as best_keyword, avg(keyword) as usual_keyword,
                   nullif(greatest(stddev_pop(keyword), max(keyword) / 10), 0) as keyword_spread
            from sides
        ), signals as (
            select spreads.*,
                   weight * least(1.2, greatest(0.1, (best_meaning - usual_meaning) / meaning_spread - chance))
                       * least(1, greatest(0.1, best_meaning / 0.3)) ^ 2 as meaning_weight,
                   coalesce(greatest(known, least(best_keyword, asked)) / keyword_spread
                            * sqrt(greatest(1, (best_keyword - usual_keyword) / keyword_spread) / (rarest * asked)),
                            0) as keyword_weight
            from spreads, fusion_constants()
        ), fused as (
            -- A chunk with no vector is taken to be as near in meaning as it is in words. A name is not embedded, so
            -- a record that the query names is not marked down for being far from it.
            select sides.*, case mode when 'vector' then meaning when 'keyword' then keyword else
                   keyword_weight * keyword + meaning_weight * greatest(
                       coalesce(meaning, best_meaning * keyword / nullif(best_keyword, 0), 0),
                       case when is_named then usual_meaning end) end as own
            from sides, signals
        ), shared as (
            select fused.*, own + lift * max(own) over () as lifted, own - avg(own) over () as lead from fused
        ), supported as (
            -- In hybrid search, a chunk gains from its record's second best.
            select shared.*, lifted + case mode when 'hybrid' then greatest(nth_value(lead, 2) over of_record, 0) / 4
                                                else 0 end as total
            from shared
            window of_record as (partition by record_id order by own desc
                                 rows between unbounded preceding and unbounded following)
        ), relative as (
            select supported.*, coalesce(total / nullif(max(total) over (), 0), 0) as relevance,
                   coalesce(least(keyword / asked, 1), 0) as worded
            from supported
        )
        select (record_id, chunk_key, case mode when 'vector' then similarity when 'keyword' then total else relevance end,
                similarity, relevance, naming, terms_held, coalesce(has_words, false) or is_named, part, is_exact,
                not (is_exact or is_named or coalesce(has_words, false))
                and case mode when 'vector' then meaning else coalesce(0.7 * meaning + 0.3 * worded, worded) end < least_good
               )::scored_chunk
        from relative
        where (is_exact or not only_exact)
          and (min_similarity is null or similarity >= min_similarity or has_words or is_exact or is_named));
end $$;
