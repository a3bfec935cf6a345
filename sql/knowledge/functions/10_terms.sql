-- How text becomes BM25 terms, for chunks and for queries alike.

-- Scripts that are written without spaces are indexed as single characters and overlapping pairs. A query asks for
-- the pairs, and for a single character only where it stands alone.
create or replace function split_unspaced(body text, is_query boolean) returns text
language sql immutable parallel safe as $$
    select regexp_replace(body, runs.pattern, ' ', 'g') || ' ' || coalesce((
               select string_agg(concat_ws(' ', case when not is_query or length(found[1]) = 1 then letter end,
                                           letter || following), ' ')
               from regexp_matches(body, runs.pattern, 'g') as run (found),
                    string_to_array(found[1], null) as letters,
                    unnest(letters, letters[2:]) as pair (letter, following)), '')
    from (values ('[\u0e01-\u0e5b\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002fa1f]+'))
         as runs (pattern)
$$;

-- Postgres's parser would keep paths, hosts and addresses whole, and drop whatever looks like a tag.
create or replace function words(body text, is_query boolean default false) returns text
language sql immutable parallel safe as $$
    select replace(replace(replace(replace(replace(
        case when octet_length(body) = length(body) then body
             else kh.split_unspaced(normalize(body, nfkc), is_query) end,
        '.', ' '), '/', ' '), '-', ' '), '<', ' '), '@', ' ')
$$;

-- A lexeme's place in a sparse vector.
create or replace function term(lexeme text) returns integer
language sql immutable parallel safe as $$
    select (hashtext(lexeme collate "C") & 536870911) + 1
$$;

-- BM25's term weights (k1 = 1.2, b = 0.75) in thousandths, since whole numbers print and parse fastest.
-- It gives a row, and not a value, so that Postgres inlines it.
create or replace function weigh(parsed tsvector, average_terms real) returns table (weights sparsevec)
language sql stable parallel safe as $$
    select ('{' || coalesce(string_agg(
               concat(t, ':', (2200::real * n / (n + 0.3::real + 0.9::real * total / average_terms))::integer), ','), '')
           || '}/536870912')::sparsevec
    from (select kh.term(lexeme) as t, max(cardinality(positions)) as n, sum(max(cardinality(positions))) over () as total
          from unnest(parsed) group by 1) as found
$$;
