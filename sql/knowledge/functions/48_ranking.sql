-- The order of a search's hits.

-- The date of the copy that a hit shows by default. It gives a row, and not a value, so that Postgres inlines it.
create or replace function record_date(record bigint, workspaces text[]) returns table (date timestamptz)
language sql stable as $$
    select coalesce(date, changed_at) from kh.visible_copies(record, workspaces) order by missing, id limit 1
$$;

-- Those copies of some records that pass the filters. Null if no filter tests a copy.
create or replace function passing_copies(records bigint[], filters jsonb) returns bigint[]
language plpgsql stable as $$
declare
    test constant text := copy_test(filters);
    passing bigint[];
begin
    if test is not null then
        execute format('select array(select id from source_documents d where record_id = any($1) and (select %s))', test)
            into passing using records;
    end if;
    return passing;
end $$;

-- The copy that a hit shows: one that passes the filters, and by preference one whose name was asked for.
create or replace function shown_copy(record bigint, workspaces text[], passing bigint[], query text)
returns table (id bigint, source text, key text, url text, title text, date timestamptz, changed_at timestamptz,
               metadata jsonb, extraction_method text, stale boolean)
language sql stable as $$
    select id, source, key, url, title, date, changed_at, metadata, extraction_method, stale
    from kh.visible_copies(record, shown_copy.workspaces) as v
    where passing is null or v.id = any(passing)
    order by v.missing, case when count(*) over () > 1 then (
        select length(ts_delete(lexemes, (select kh.name_lexemes(query, true)))) - length(lexemes)
        from kh.copy_names where document_id = v.id) end, v.id
    limit 1
$$;

-- How many chunks of one record a search gives by default before it turns to the other records that match.
create or replace function usual_share() returns integer
language sql immutable parallel safe as $$
    select 3
$$;

-- Best first, with exact matches ahead of the rest. Chunks that hold as many of the query's terms, in records that it
-- names about as clearly, and whose relevance is within 12%, change places so that the newer come first.
-- Where `is_varied`, a page or a section that has been shown is marked down, and so is a record that has had its share,
-- unless the query names it.
create or replace function by_relevance(chunks scored_chunk[], is_varied boolean, workspaces text[]) returns ranked_chunk[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
begin
    return array(
        with banded as (
            select *, dense_rank() over (order by is_exact, terms_held, round(naming * 4)) * 100
                      + floor((1 - coalesce(relevance / nullif(max(relevance) over alike, 0), 1)) / 0.12) as tie
            from unnest(chunks)
            window alike as (partition by is_exact, terms_held, round(naming * 4))
        ), dated as (
            -- Files that were saved on one day are equally new.
            select *, array_agg(relevance) over tied as relevances, array_agg(score) over tied as scores,
                   case when relevance >= 0.5 and min(record_id) over tied < max(record_id) over tied
                        then (select date_trunc('day', date, 'UTC') from record_date(record_id, workspaces)) end as day
            from banded
            window tied as (partition by tie order by relevance desc, score desc
                            rows between unbounded preceding and unbounded following)
        ), changed as (
            select record_id, chunk_key, similarity, naming, has_words, part, is_exact, is_weak, day,
                   relevances[row_number() over newest] as relevance, scores[row_number() over newest] as score
            from dated
            window newest as (partition by tie order by day desc nulls last, score desc, record_id, chunk_key)
        ), once as (
            select *, relevance * case when row_number() over of_part > 1 then 0.75 else 1 end as worth
            from changed
            window of_part as (partition by record_id, part order by is_exact desc, score desc, chunk_key)
        ), shared as (
            select *, row_number() over of_record <= usual_share() as is_in_share, greatest(2 * naming - 1, 0) as exempt
            from once
            window of_record as (partition by record_id order by is_exact desc, worth desc, score desc, chunk_key)
        ), varied as (
            -- Past its record's share, a chunk follows those that are half as good or that hold every word.
            select *, score + is_exact::integer * (1 + max(score) over () - min(score) over ()) as raised,
                   case when not is_varied then 0 when is_in_share then worth
                        else exempt * worth + (1 - exempt)
                             * least(worth / 2, 0.99 * min(worth) filter (where is_in_share and has_words) over ())
                   end as standing
            from shared
        )
        -- A hit that was marked down gives up as much of its score as keeps the scores in order.
        select (record_id, chunk_key, min(raised) over ranked, similarity, is_weak)::ranked_chunk
        from varied
        window ranked as (order by is_exact desc, standing desc, worth * is_varied::integer desc, score desc,
                                   day desc nulls last, record_id, chunk_key rows unbounded preceding)
        order by row_number() over ranked);
end $$;

-- Only the chunks that match, or the exact matches if there are any, with the newest first by the date that each shows.
-- Where `is_varied` and several records match, each has its usual share, or more if it takes that to fill a page of ten.
create or replace function by_date(chunks scored_chunk[], is_varied boolean, query text, workspaces text[], filters jsonb)
returns ranked_chunk[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    passing constant bigint[] := passing_copies(array(select distinct record_id from unnest(chunks)), filters);
begin
    return array(
        with matching as (
            select *, row_number() over (partition by record_id order by score desc, chunk_key) as place
            from unnest(chunks)
            where is_exact or ((has_words or relevance >= 0.6) and not (select bool_or(is_exact) from unnest(chunks)))
        ), records as materialized (
            select record_id, count(*) over () = 1 as is_alone,
                   (select coalesce(date, changed_at) from shown_copy(record_id, workspaces, passing, query)) as date
            from matching where place = 1
        )
        select (record_id, chunk_key, score, similarity, is_weak)::ranked_chunk
        from matching join records using (record_id)
        where not is_varied or is_alone
           or place <= greatest(usual_share(), (select max(place) from (select place from matching order by 1 limit 10) as page))
        order by date desc nulls last, score desc, record_id, chunk_key);
end $$;

-- The ranking so far, followed by those of the chunks that are new to it and within their record's share, if it has one.
-- Their scores are lowered together where they would pass the last one's.
create or replace function extended(ranking ranked_chunk[], chunks ranked_chunk[], per_document integer)
returns ranked_chunk[]
language plpgsql immutable set plan_cache_mode = force_generic_plan as $$
begin
    if ranking = '{}' and per_document is null then
        return chunks;
    end if;
    return ranking || array(
        select (record_id, chunk_key, score - greatest(max(score) over () - (ranking[cardinality(ranking)]).score, 0),
                similarity, is_weak)::ranked_chunk
        from (select *, row_number() over (partition by record_id order by place) as of_record
              from (select distinct on (record_id, chunk_key) *
                    from unnest(ranking || chunks) with ordinality as c (record_id, chunk_key, score, similarity, is_weak, place)
                    order by record_id, chunk_key, place) as once) as counted
        where place > cardinality(ranking) and (of_record > per_document) is not true
        order by place);
end $$;

-- The first of one side's candidates whose records pass. Null if they are under `fewest`, and the side had more to give.
create or replace function kept(side candidate[], asked integer, passing bigint[], wanted integer, fewest integer)
returns candidate[]
language sql immutable as $$
    select case when cardinality(hits) >= fewest or cardinality(side) < asked then hits end
    from (select array(select hit from unnest(side) as hit where hit.record_id = any(passing) limit wanted)) as k (hits)
$$;

-- What both sides put forward, each `depth` deep. Where `is_varied` and a few long records crowd out the others, they
-- look again without those. `is_cut` says that there was more, and `only_exact` that there were more exact matches.
-- Where a `share` of the records pass the filters and are not listed, they look deeper and test what they find.
-- `chunks` is null if too few of those pass.
create or replace function gathered(
    generation generations, mode text, embedding halfvec, keywords keywords, phrases text[], depth integer,
    is_varied boolean, scope bigint[], scope_chunks bigint, hidden bigint[], workspaces text[], filters jsonb, share real,
    out chunks candidate[], out exact candidate[], out is_cut boolean, out only_exact boolean
)
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    -- So many hold enough that pass, on average. Half as many again are tested, which needs no harder search.
    sought constant integer := greatest(depth, least(depth / coalesce(share, 1), 600));
    asked constant integer := greatest(depth, case when share is not null then least(1.5 * sought, 900) end);
    -- In hybrid search each side also scores what the other finds, and so need not look as hard.
    effort constant real := case mode when 'hybrid' then 0.33 else 1 end * sqrt(depth::real / sought);
    by_vector candidate[] := '{}';
    by_keyword candidate[] := '{}';
    by_phrase candidate[] := '{}';
    passing bigint[];
    has_more boolean;
    within_shares integer;
    over_their_share bigint[];
begin
    for look in 1..3 loop
        if mode <> 'keyword' then
            by_vector := vector_candidates(generation, embedding, sought, scope, scope_chunks, hidden, effort, asked - sought);
        end if;
        if mode <> 'vector' then
            by_keyword := keyword_candidates(generation, keywords, asked, scope, scope_chunks, hidden);
        end if;
        if phrases <> '{}' then
            by_phrase := exact_candidates(generation, phrases, keywords, asked, scope, hidden);
        end if;
        has_more := greatest(cardinality(by_vector), cardinality(by_keyword), cardinality(by_phrase)) = asked;
        if share is not null then
            passing := search_scope(generation.dataset, workspaces, filters,
                                    array(select distinct record_id from unnest(by_vector || by_keyword || by_phrase)));
            -- A record's chunks pass or fail together, so a side often falls a little short. It still has its best.
            by_vector := kept(by_vector, asked, passing, depth, depth - 20);
            by_keyword := kept(by_keyword, asked, passing, depth, depth - 20);
            by_phrase := kept(by_phrase, asked, passing, depth, depth);
            if num_nulls(by_vector, by_keyword, by_phrase) > 0 then
                chunks := null;
                return;
            end if;
        end if;
        chunks := chunks || by_vector || by_keyword || by_phrase;
        exact := exact || by_phrase;
        has_more := has_more or greatest(cardinality(by_vector), cardinality(by_keyword), cardinality(by_phrase)) = depth;
        is_cut := coalesce(is_cut, has_more);
        only_exact := coalesce(only_exact, cardinality(by_phrase) = depth);
        exit when not is_varied or not has_more;

        select sum(least(held, usual_share())), array_agg(record_id) filter (where held > usual_share())
        into within_shares, over_their_share
        from (select record_id, count(distinct chunk_key) as held from unnest(chunks) group by 1) as records;
        hidden := hidden || over_their_share;
        exit when within_shares >= depth / 4 or scope <@ hidden;
    end loop;
end $$;

-- At least `enough` hits, if there are so many. Each round looks four times as deep as the last and only appends, and
-- no round depends on `enough`, so every page is cut from the same ranking. The newest are sought in one deep round.
-- Where the records that pass the filters are not listed as the scope, `share` is their share of all.
create or replace function ranking(
    generation generations, query text, embedding halfvec, mode text, is_by_date boolean, enough integer,
    per_document integer, min_similarity double precision, scope bigint[], hidden bigint[], workspaces text[],
    filters jsonb, share real
) returns ranked_chunk[]
language plpgsql stable as $$
declare
    total constant double precision := holding(generation.number, 0);
    scope_chunks bigint := case when scope is null then total * coalesce(share, 1) else scope_size(generation, scope) end;
    is_varied constant boolean := per_document is null;
    phrases constant text[] := case when mode <> 'vector' then phrases_of(query) else '{}' end;
    all_words constant tsquery := case when mode <> 'vector' or min_similarity is not null
                                       then every_word(generation.languages, query) end;
    depth integer := case when is_by_date then 640 when mode = 'keyword' then 50 else 40 end;
    keywords keywords;
    pool record;
    length double precision := 0;
    subjects subject[] := '{}';
    measures measured_chunk[];
    chunks scored_chunk[];
    hits ranked_chunk[] := '{}';
    known integer;
begin
    if scope = '{}' or total = 0 then
        return hits;
    elsif mode = 'keyword' then
        embedding := null;
    end if;
    loop
        if mode <> 'vector' then
            -- A narrow scope needs more chunks to fill it.
            keywords := keywords_of(generation, query, greatest(6 * depth, case mode when 'keyword' then 2000 end)
                                                       * total / greatest(scope_chunks, 1));
        end if;
        pool := gathered(generation, mode, embedding, keywords, phrases, depth, is_varied, scope, scope_chunks, hidden,
                         workspaces, filters, share);
        if pool.chunks is null then  -- what passes lies away from the query, so it is listed after all
            select listed, scope_size(generation, listed), null into scope, scope_chunks, share
            from search_scope(generation.dataset, workspaces, filters) as listed;
            continue;
        end if;
        if mode <> 'vector' then
            length := document_length(generation, pool.chunks);
            subjects := subjects_of(generation, query, pool.chunks, length, depth, scope, hidden, workspaces, filters, share);
            pool.chunks := pool.chunks || subject_candidates(generation, subjects, embedding, keywords, depth / 2, scope);
        end if;
        measures := measured(generation, pool.chunks, embedding, keywords, all_words, is_varied);
        if length > 0.6 then  -- some 60 chunks, below which BM25's own weight for headings is enough
            measures := with_headings(generation, query, measures, (length - 0.6) / 0.4);
        end if;
        chunks := scored(generation, query, mode, measures, subjects, pool.exact, pool.only_exact, min_similarity, workspaces);
        known := cardinality(hits);
        if is_by_date then
            return extended(hits, by_date(chunks, is_varied, query, workspaces, filters), per_document);
        end if;
        hits := extended(hits, by_relevance(chunks, is_varied, workspaces), per_document);
        exit when cardinality(hits) >= enough or cardinality(hits) = known
               or not (pool.is_cut or (select count(name_score) from unnest(subjects)) = depth / 10);
        -- A record that has had its share is passed over, or one long document could fill every round.
        hidden := hidden || array(select record_id from unnest(hits) group by 1 having count(*) = per_document);
        depth := least(depth * 4, 1000);
    end loop;
    return hits;
end $$;
