-- How a query's text is read. No text is ever a syntax error.

create or replace function quoted(lexeme text) returns text
language sql immutable parallel safe as $$
    select array_to_tsvector(array[lexeme])::text
$$;

-- How many chunks of a generation hold a term. Term 0 counts them all.
create or replace function holding(generation integer, term integer) returns integer
language plpgsql stable as $$
begin
    return coalesce((select c.chunks from kh.term_counts c
                     where (c.generation, c.term) = (holding.generation, holding.term)), 0);
end $$;

-- A lexeme's term, and how many chunks hold it. It gives a row, and not a value, so that Postgres inlines it.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function counted(generation integer, lexeme text) returns table (term integer, chunks integer)
language sql stable as $$
    select c.term, c.chunks from kh.term_counts c where c.generation = counted.generation and c.term = kh.term(lexeme) offset 0
$$;

create or replace function idf(chunks integer, total integer) returns double precision
language sql immutable parallel safe as $$
    select ln(1 + (total - chunks + 0.5::double precision) / (chunks + 0.5::double precision))
$$;

-- A query's acronyms. A sentence typed in capitals has none, and AND, OR or NOT between words is meant as an operator.
create or replace function query_acronyms(language regconfig, query text) returns text
language sql immutable parallel safe as $$
    select case when query !~ '[A-Z]{2}' or (query !~ '[a-z]' and query ~ '(\S+\s+){3}\S') then ''
                else kh.acronyms(language, regexp_replace(query, '(\S)(\s+(AND|OR|NOT))+(?=\s+\S)', '\1', 'g')) end
$$;

-- In a corpus of several languages, a query is taken to be in the one whose stop words it has most of, and at least two.
-- Those words go, or another language would take them for rare terms.
create or replace function without_stop_words(languages text[], query text) returns text
language sql stable as $$
    select coalesce((
        select regexp_replace(query, '(?<![\w.-])(?:' || string_agg(word[1], '|') || ')(?![\w.-])', ' ', 'g')
        from unnest(languages::regconfig[]) as language, regexp_matches(query, '\m[[:alpha:]]{1,12}\M', 'g') as word
        where cardinality(languages) > 1 and to_tsvector(language, word[1]) = ''
        group by language having count(*) > 1 order by count(*) desc, language limit 1), query)
$$;

-- A query's lexemes, each weighed by how often it occurs. An identifier's whole outweighs its parts, which count half
-- in snake_case and camelCase. Hyphens alone make an ordinary compound, whose parts matter more. A word's spelling
-- without accents counts little, since most chunks that hold it have counted the word already.
-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
create or replace function query_lexemes(languages text[], written text, version integer default 3)
returns table (lexeme text, weight real)
language sql stable as $$
    select lexeme, max(weight)
    from (select language, lexeme, sum(factor * cardinality(positions))::real as weight
          from (select case when version > 2 then kh.as_typed(written) else written end offset 0) as typed (query),
               lateral (select case when cardinality(languages) > 1 then kh.without_stop_words(languages, query)
                                    else query end offset 0) as kept (plain),
               unnest(languages::regconfig[]) as language,
               lateral (values (concat_ws(' ', kh.words(plain, true), kh.query_acronyms(language, query),
                                          case when query ~ '[0-9]{2}' then kh.years(query) end,
                                          case when query ~ '[0-9][ ./_-][0-9]' then kh.run_together(query) end), 1),
                               (kh.camel_case_parts(query), 0.5), (kh.plain_spellings(plain), 0.25)
                        union all
                        select kh.whole_identifiers(token[1]),
                               case when token[1] ~ '[_0-9]' then 2 when token[1] ~ '[.]' then 1 else 0.5 end
                        from regexp_matches(query, '[0-9A-Za-z]+(?:[._-]+[0-9A-Za-z]+)+', 'g') as token
                        union all
                        select kh.matches(query, '\w+_\w+'), -0.5 where strpos(query, '_') > 0) as parts (words, factor),
               unnest(to_tsvector(language, words))
          group by 1, 2) as each_language
    where weight > 0
    group by lexeme
$$;

-- The terms that a query's words are parts or compounds of. They count for less than the words themselves. A word's
-- compounds share one rarity, that of the word wherever it stands. Only the twelve longest words are looked at.
create or replace function related_terms(generation generations, query text, total integer)
returns table (lexeme text, weight double precision)
language sql stable as $$
    select related.*
    from unnest(generation.languages) as language,
         lateral (select lower(found[1]) from regexp_matches(query, '\m[[:alpha:]]{3,40}\M', 'g') as found
                  where kh.joins_words(language)
                  group by 1 order by length(lower(found[1])) desc, 1 limit 12) as longest (word),
         kh.holding(generation.number, kh.term(kh.stem_of(language::regconfig, word))) as alone,
         lateral (select lexeme, kh.idf(least(total, alone + sum(chunks) over ())::integer, total) / 2
                  from kh.compounds_with(generation.number, language, word)
                  union all
                  select lexeme, share * kh.idf(chunks, total)
                  from kh.parts_of(language, word), kh.counted(generation.number, lexeme)) as related
$$;

-- How many chunks a step of a search reads at most, where the query's words are too common to choose between them.
create or replace function most_scored() returns integer
language sql immutable parallel safe as $$
    select 10000
$$;

-- Where even the two rarest lexemes meet too often, this finds the chunks in which one of them is prominent, or which
-- hold the next two as well.
create or replace function strong_pairs(lexemes text[]) returns tsquery[]
language plpgsql immutable as $$
declare
    a constant text := kh.quoted(lexemes[1]);
    b constant text := kh.quoted(lexemes[2]);
begin
    return array[kh.quoted(kh.prominent(lexemes[1])) || ' & ' || b, kh.quoted(kh.prominent(lexemes[2])) || ' & ' || a]
           || array(select a || ' & ' || b || ' & ' || string_agg(kh.quoted(lexeme), ' & ')
                    from unnest(lexemes[3:4]) as lexeme having count(*) > 0);
end $$;

-- `budget` is how many chunks to score for the rare terms. Pairs of the others get as many, and what the rare ones leave.
create or replace function keywords_of(generation generations, query text, budget double precision) returns keywords
language plpgsql stable set plan_cache_mode = force_generic_plan as $$
declare
    total integer := holding(generation.number, 0);
    found_terms keywords;
begin
    with known as (
        select distinct on (term) term, chunks, lexeme, quoted(lexeme), is_typed,
               case when is_typed then weight * idf(chunks, total) else weight end as weight
        from (select *, true from query_lexemes(generation.languages, query, index_version(generation.fingerprint))
              union all
              select *, false from related_terms(generation, query, total)) as asked (lexeme, weight, is_typed),
             counted(generation.number, lexeme)
        where chunks > 0
        order by term, is_typed desc, asked.weight desc
    ), ranked as (
        -- A related term takes only what is left of the budget, and otherwise just adds to the scores.
        select *, sum(chunks) over rarest <= budget as rare, row_number() over rarest as place
        from known window rarest as (order by not is_typed, chunks, term)
    ), pairs as (
        select a.quoted as rarer, b.quoted as commoner,
               -- Words of one query meet more often than chance would have them.
               sum(least(a.chunks, 2 * a.chunks::double precision * b.chunks / total)) over rarest as reach,
               row_number() over rarest as place
        from ranked a join ranked b on a.place < b.place
        where not a.rare and b.place <= 40 and b.is_typed
        window rarest as (order by a.chunks::bigint * b.chunks, a.place, b.place)
    ), summed as (
        select '{' || string_agg(term || ':' || weight::real, ',') || '}/536870912' as weights, sum(chunks) as postings,
               string_agg(quoted, ' | ') as any_term, string_agg(quoted, ' | ') filter (where rare) as rare_terms,
               string_agg(quoted, ' | ') filter (where not rare and not is_typed) as common_related,
               2 * budget - coalesce(sum(chunks) filter (where rare), 0) as room,
               array_agg(lexeme order by place) filter (where not rare and is_typed) as common,
               min(chunks) filter (where not rare and is_typed) as fewest
        from ranked
    )
    select weights, postings, array[any_term::tsquery],
           -- GIN skips through a common term's list only in a scan that one rarer term leads.
           array(select rare_terms::tsquery where rare_terms is not null
                 union all
                 select (rarer || ' & (' || string_agg(commoner, ' | ') || ')')::tsquery
                 from pairs where reach <= room or (place = 1 and reach <= 2 * budget) group by rarer
                 union all
                 select unnest(strong_pairs(common)) from pairs where place = 1 and reach > 2 * budget),
           array(select case when common[2] is null then quoted(prominent(common[1]))
                             when fewest <= most_scored() then quoted(common[1])
                             else quoted(common[1]) || ' & ' || quoted(common[2]) end::tsquery
                 where common is not null
                 union all
                 select common_related::tsquery where common is null and common_related is not null)
    into found_terms
    from summed;
    return found_terms;
end $$;

-- Matches the chunks that hold every word of a text, in any index version and with or without accents. Null if all are stop words.
create or replace function every_word(languages text[], body text) returns tsquery
language sql stable as $$
    select string_agg(distinct '(' || all_words || ')', ' | ')::tsquery
    from unnest(languages::regconfig[]) as language, unnest(array[body, kh.unaccented(body)]) as written,
         unnest(array[written, kh.as_typed(written)]) as spelling,
         lateral (select string_agg(kh.quoted(lexeme), ' & ')
                  from unnest(to_tsvector(language,
                                          kh.words(spelling, true) || ' ' || kh.query_acronyms(language, spelling)))
         ) as parsed (all_words)
$$;

-- What must be matched exactly to rank first: the query's quoted phrases, or all of it if it is one identifier.
create or replace function phrases_of(query text) returns text[]
language plpgsql immutable as $$
begin
    if query ~ '^[^\s"“”„«»]+$'
       and query ~ '[0-9A-Za-z][._-]+[0-9A-Za-z]|[a-z]{2}[A-Z]|^_|[A-Za-z][+#]' then
        return array[query];
    end if;
    return array(select phrase[1] from regexp_matches(query, '["“”„«»]([^"“”„«»]*)["“”„«»]', 'g') as phrase
                 where kh.phrase_pattern(phrase[1]) is not null limit 8);
end $$;

-- A regular expression for the first 40 words of a phrase, whatever spaces, marks and apostrophes lie between them.
-- Only ASCII has to end at the edge of a word, and another script is such an edge, since some leave no spaces.
create or replace function phrase_pattern(phrase text) returns text
language sql immutable as $$
    select case when joined ~ '^[0-9A-Za-z]' then '(^|[^0-9A-Za-z_])_*' else '' end || joined
           || case when joined ~ '[0-9A-Za-z]$' then '_*([^0-9A-Za-z_]|$)' else '' end
    from (select string_agg(regexp_replace(left(word[1], 100), '[!-/:-@[-`{-~]', '\\\&', 'g'), '[^[:alnum:]]+')
          from (select regexp_matches(replace(kh.unaccented(phrase), '\', ''),
                                      '[^\s,;:!?.''‘’]+(?:[.][^\s,;:!?.''‘’]+)*', 'g') limit 40) as words (word)
    ) as escaped (joined)
$$;

-- The words that a name is searched for, without stop words. Names are not stemmed, so a stem matches as a prefix.
create or replace function name_terms(generation generations, query text)
returns table (spelling tsquery, idf double precision)
language sql stable as $$
    select (kh.quoted(word) || case when length(stem) >= 4 then ' | ' || kh.quoted(stem) || ':*' else '' end)::tsquery,
           kh.idf(coalesce(chunks, 0), (select kh.holding(generation.number, 0)))
    from unnest(generation.languages[:1]::regconfig[]) as language, kh.query_acronyms(language, query) as acronyms,
         unnest(kh.name_lexemes(query, true)) as word,
         lateral (select min(lexeme)
                  from unnest(to_tsvector(language, case when kh.as_acronym(word) = any(string_to_array(acronyms, ' '))
                                                         then kh.as_acronym(word) else word end))) as stems (stem)
         left join kh.counted(generation.number, stem) on true
    where stem is not null
$$;
