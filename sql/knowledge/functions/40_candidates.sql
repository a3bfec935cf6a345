-- The chunks that each part of a search puts forward. The functions name the generation's own tables, so a dropped
-- one raises, and no other dataset's are locked. Such statements are planned on every call, so they are kept plain.
-- `scope` is the records that may match (null for all), `scope_chunks` their size, and `hidden` those that may not.

-- The condition that keeps a query to the scope ($3) less the hidden ($4). The planner is not shown the scope, since it
-- would weigh each of its records. One that leads the search is read by the primary key, and any other by hash.
create or replace function in_scope(scope bigint[], leads boolean) returns text
language sql immutable as $$
    select case when scope is null then '' when leads then 'record_id = any((select $3)::bigint[]) and '
                else 'coalesce(record_id = any($3), true) and ' end || 'record_id <> all($4)'
$$;

-- The chunks of a scope that are nearest by a distance, found by reading them all. A bitmap scan reads each page once,
-- where the primary key would return to it for each chunk.
create or replace function scanned(
    partition text, distance text, query anyelement, wanted integer, scope bigint[], hidden bigint[]
) returns candidate[]
language plpgsql stable set enable_indexscan = off set work_mem = '32MB' as $$
declare
    hits candidate[];
begin
    execute format($sql$
        select array(select (record_id, chunk_key, -distance)::candidate
                     from (select record_id, chunk_key, %s as distance from kh_generations.%I where %s
                           order by distance, record_id, chunk_key limit $2) as nearest)
    $sql$, distance, partition, in_scope(scope, true)) into hits using query, wanted, scope, hidden;
    return hits;
end $$;

-- A narrow scope is searched exactly. A wide one takes up to three steps, each to more chunks, until there are enough.
create or replace function keyword_candidates(
    generation generations, keywords keywords, wanted integer, scope bigint[], scope_chunks bigint, hidden bigint[]
) returns candidate[]
language plpgsql stable set enable_seqscan = off as $$
declare
    partition constant text := 'chunk_terms_' || generation.number;
    narrow constant boolean := scope is not null and scope_chunks <= 30000;
    best constant text := format($sql$
        select array(select (record_id, chunk_key, -distance / 1000)::candidate
                     from (select record_id, chunk_key, weights <#> $1 as distance from kh_generations.%I
                           where lexemes @@ any($5) and %s limit $6) as matching
                     order by distance, record_id, chunk_key limit $2)
    $sql$, partition, in_scope(scope, false));
    -- The first index version marks no lexeme as prominent, so there only reading every chunk finds the best.
    at_most constant integer := case when index_version(generation.fingerprint) > 1 then most_scored() end;
    terms tsquery[];
    more candidate[];
    hits candidate[] := '{}';
begin
    if keywords.weights is null then
        return hits;
    elsif narrow and 2 * keywords.postings > scope_chunks then  -- quicker than reading long lists of terms
        hits := scanned(partition, 'weights <#> $1', keywords.weights, wanted, scope, hidden);
        return array(select (record_id, chunk_key, score / 1000)::candidate from unnest(hits) where score > 0);
    elsif narrow then
        execute best into hits using keywords.weights, wanted, scope, hidden, keywords.any_term, null::integer;
        return hits;
    end if;
    for step in 1..3 loop
        terms := case step when 1 then keywords.likely when 2 then keywords.possible else keywords.any_term end;
        continue when cardinality(terms) = 0;
        execute best into more
            using keywords.weights, wanted, scope, hidden, terms, case when step > 1 then at_most end;
        hits := case when hits = '{}' then more else
                     array(select (record_id, chunk_key, score)::candidate from unnest(hits || more)
                           group by record_id, chunk_key, score order by score desc, record_id, chunk_key limit wanted) end;
        -- Where every term is rare, the first step has scored all that there are.
        exit when cardinality(hits) = wanted or cardinality(keywords.possible) = 0;
    end loop;
    return hits;
end $$;

-- The chunks that hold each of the phrases as it was typed. Of those with all their words, the best 10,000 are read.
create or replace function exact_candidates(
    generation generations, phrases text[], keywords keywords, wanted integer, scope bigint[], hidden bigint[]
) returns candidate[]
language plpgsql stable as $$
declare
    all_words tsquery := every_word(generation.languages, array_to_string(phrases, ' '));
    hits candidate[];
begin
    execute format($sql$
        select array(
            select (record_id, chunk_key, 1)::candidate
            from (select record_id, chunk_key from kh_generations.%I where ($5 is null or lexemes @@ $5) and %s
                  order by case when $5 is not null then weights <#> $1 end, record_id, chunk_key
                  limit most_scored()) as t
            where (select replace(unaccented(text), '\', '') ~* all($6) from kh_generations.%I c
                   where (c.record_id, c.chunk_key) = (t.record_id, t.chunk_key))
            limit $2)
    $sql$, 'chunk_terms_' || generation.number, in_scope(scope, false), 'content_chunks_' || generation.number)
    into hits using keywords.weights, wanted, scope, hidden, all_words, array(select phrase_pattern(unnest(phrases)));
    return hits;
end $$;
