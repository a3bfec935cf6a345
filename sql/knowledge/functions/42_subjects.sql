-- The records that a query is about. A question names its subject and its year, and the passage that answers it seldom
-- does, so records are scored on their names and openings too. Only a copy that is open to `workspaces` counts.

-- What a file's name may make of a query's words: neighbours run together, as in NorthernRail, or an acronym's whole.
create or replace function run_together_names(query text) returns tsquery
language sql immutable as $$
    select string_agg(spelling, ' | ')::tsquery
    from (select kh.quoted(array_to_string(words[place : place + more], ''))
          from string_to_array(lower(kh.matches(kh.unaccented(left(query, 400)), '[0-9A-Za-z]+')), ' ') as words,
               generate_series(1, 2) as more, generate_series(1, cardinality(words) - more) as place
          union all
          select kh.quoted(lower(acronym[1])) || ':*' from regexp_matches(left(query, 400), '\m[A-Z]{3,5}\M', 'g') as acronym
    ) as spellings (spelling)
$$;

-- How long the candidates' documents are, from 0 for an abstract to 1 for a report of some 450 chunks or more.
create or replace function document_length(generation generations, pool candidate[]) returns double precision
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return (select least(1, greatest(0, sum(times * ln(greatest(chunks, 1) / 3::double precision)) / sum(times) / 5))
            from (select record_id, count(*) as times from unnest(pool) group by 1) as r,
                 lateral (select chunks from publications p  -- `offset 0` keeps this a look-up by the index
                          where (p.generation, p.record_id) = ((document_length.generation).number, r.record_id) offset 0) as p);
end $$;

-- Scores the records of some candidates, and those whose names hold the query's weightier words. The lift grows with
-- the documents' `length`, since the longer they are, the less a passage says of what they are about.
-- Where only a `share` of the records pass the filters and they are not listed, more names are found, and then tested.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function subjects_of(
    generation generations, query text, pool candidate[], length double precision, wanted integer, scope bigint[],
    hidden bigint[], workspaces text[], filters jsonb, share real
) returns subject[]
language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    joined constant tsquery := run_together_names(query);
    spellings tsquery[];
    idfs double precision[];
    factors double precision[];
    whole double precision;
    probes tsquery[];
    few bigint[];
    named bigint[];
begin
    with words as (
        select *, sum(idf) over () as total, row_number() over (order by idf desc, spelling) as place,
               max(year) over () as latest
        from (select *, substring(spelling::text from '^''((?:19|20)[0-9]{2})''') as year
              from name_terms(generation, query)) as terms
    )
    -- Of several years the latest counts most, since a document looks back and not ahead.
    select array_agg(spelling), array_agg(idf), array_agg(case when year < latest then 0.5 else 1 end), max(total),
           array_agg(spelling) filter (where idf >= 0.15 * total)
               || array_agg(spelling && latest::tsquery) filter (where latest is not null and year is null and place <= 12)
               || string_agg('(' || spelling::text || ')', ' & ')::tsquery || joined
    into spellings, idfs, factors, whole, probes
    from words;

    if cardinality(scope) <= 200 then
        few := array(select id from source_documents where record_id = any(scope));
    end if;
    -- Only a plan that is made for this call looks a record up in a long list by hash, or lets a narrow scope lead.
    if scope is not null or cardinality(hidden) > 1000 then
        perform set_config('plan_cache_mode', 'force_custom_plan', true);
    end if;
    named := array(
        select record_id
        from (select distinct unnest(probes)) as each_probe (probe),
             -- The names lead. Under a limit, the planner would hope to meet enough of them among all the copies.
             lateral (select d.record_id
                      from (select document_id from copy_names
                            where lexemes @@ probe and case when few is null then true else document_id = any(few) end
                            offset 0) as n,
                           lateral (select record_id from open_copies(generation.dataset, workspaces)
                                    where id = n.document_id offset 0) as d
                      where coalesce(d.record_id = any(scope), true) and d.record_id <> all(hidden)
                      limit wanted * 2 / 5 / coalesce(share, 1)) as names);
    perform set_config('plan_cache_mode', 'force_generic_plan', true);
    if share is not null and named <> '{}' then
        named := search_scope(generation.dataset, workspaces, filters, named);
    end if;

    return array(
        with records as (
            select record_id, count(*) over ()::integer as total
            from (select unnest(named) union select record_id from unnest(pool)) as r (record_id)
        ), matches as (
            select r.record_id, r.total, c.id, w.*, c.name @@ w.spelling as in_name
            from records r,
                 lateral (select d.id, (select lexemes from copy_names where document_id = d.id) as name,
                                 (select lexemes from copy_openings where document_id = d.id) as opening
                          from open_copies(generation.dataset, workspaces) as d where d.record_id = r.record_id
                          limit 20) as c,
                 unnest(spellings || joined, idfs, factors) with ordinality as w (spelling, idf, factor, word)
            where c.name @@ w.spelling or (w.idf is not null and c.opening @@ w.spelling)
        ), weighed as (
            -- A word counts as far as it tells these records apart.
            select *, coalesce(factor, 1) * sqrt(idf(holders::integer, total) / idf(1, total)) as weight
            from matches join (select word, count(distinct record_id) as holders from matches group by 1) as h using (word)
        ), copies as (
            -- Words in an opening add ever less, or a wordy one would pass a name that fits.
            select record_id, coalesce(sum(idf) filter (where in_name), 0) ^ 2 / whole as name_score,
                   sum(case when in_name then 3 * weight else 0 end)
                       + sqrt(sum(case when in_name then 0 else weight * weight end)) as fit
            from weighed group by record_id, id
        ), best as (
            -- A name that is the whole query scores as BM25 does at most, and less if many share it.
            select record_id, max(name_score) > 0.999 * whole as is_whole,
                   2.2 * max(name_score) / (1 + log(count(*) over (partition by max(name_score)))) as name_score,
                   (max(fit) / max(max(fit)) over ()) ^ 4 * least(1, max(max(fit)) over () / 1.5) as naming
            from copies group by record_id
        )
        select (record_id, case when place <= wanted / 10 then nullif(name_score, 0) end, is_whole, naming,
                least(0.5, 2 * length) * naming)::subject
        from (select *, row_number() over (order by name_score desc, record_id) as place from best) as placed);
end $$;

-- More candidates for the subjects: the best chunk of each that has a good name, since its text may not match at all,
-- and a search within the few that are lifted most. `embedding` is null for a search by keywords alone.
create or replace function subject_candidates(
    generation generations, subjects subject[], embedding halfvec, keywords keywords, wanted integer, scope bigint[]
) returns candidate[]
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    named constant bigint[] := array(select record_id from unnest(subjects) where name_score is not null);
    leaders constant bigint[] := array(
        select record_id from unnest(subjects) where lift >= 0.1 and naming >= 0.5 order by lift desc, record_id limit 3);
    size bigint;
    hits candidate[] := '{}';
begin
    if named <> '{}' then
        execute format($sql$
            select array(
                select (n.record_id, best, null)::candidate
                from unnest($2) as n (record_id),
                     lateral (select chunk_key as best
                              from (select chunk_key from kh_generations.%I where record_id = n.record_id
                                    order by weights <#> $1 fetch first row with ties) as t
                              order by (select ordinal from kh_generations.%I
                                        where (record_id, chunk_key) = (n.record_id, t.chunk_key)) limit 1) as chunk)
        $sql$, 'chunk_terms_' || generation.number, 'content_chunks_' || generation.number)
        into hits using keywords.weights, named;
    end if;
    if leaders = '{}' or scope <@ leaders then
        return hits;
    end if;
    size := scope_size(generation, leaders);
    hits := hits || keyword_candidates(generation, keywords, wanted, leaders, size, '{}');
    if embedding is not null then
        hits := hits || vector_candidates(generation, embedding, wanted, leaders, size, '{}');
    end if;
    return hits;
end $$;
