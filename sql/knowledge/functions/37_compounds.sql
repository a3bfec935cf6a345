-- Compounds, such as Haftpflichtversicherung. No dictionary splits them: a query's word is looked for at the ends of
-- the corpus's long words, and the ends of a query's long word among the corpus's terms.

-- Whether a language writes its compounds as one word.
create or replace function joins_words(language text) returns boolean
language sql immutable parallel safe as $$
    select language in ('german', 'dutch', 'danish', 'norwegian', 'swedish', 'finnish', 'estonian', 'hungarian')
$$;

-- How long a lexeme must be for long_words. Other languages list only what is likely to be a foreign compound.
create or replace function shortest_long_word(generation integer) returns integer
language sql stable as $$
    select case when bool_or(kh.joins_words(language)) then 7 else 12 end
    from kh.generations g, unnest(g.languages) as language where g.number = generation
$$;

create or replace function stem_of(language regconfig, word text) returns text
language sql immutable parallel safe as $$
    select (tsvector_to_array(to_tsvector(language, word)))[1]
$$;

-- Some of the long words that begin or end with a word, in a language that joins words: a port is no part of a report.
-- `offset 0` keeps Postgres from merging a subquery into the query around it, so that it is run on its own.
create or replace function compounds_with(generation integer, language text, word text)
returns table (lexeme text, chunks integer)
language sql stable as $$
    select distinct found.lexeme collate "default", found.chunks
    from (values (kh.stem_of(language::regconfig, word) collate "C",
                  -- A stemmer takes more from the end of a long word than from a short one.
                  substr(kh.stem_of(language::regconfig, 'bababab' || word), 8) collate "C") offset 0
         ) as stems (alone, as_ending),
         lateral ((select w.lexeme, w.chunks from kh.long_words w
                   where w.generation = compounds_with.generation and w.lexeme > alone and w.lexeme < alone || chr(1114111)
                     and length(alone) >= 4 and length(w.lexeme) >= length(alone) + 4
                   limit 30)
                  union all
                  select ending.*
                  from (select distinct reverse(unnest(array[alone, as_ending]))) as reversed (part),
                       lateral (select w.lexeme, w.chunks from kh.long_words w
                                where w.generation = compounds_with.generation
                                  and reverse(w.lexeme) > part and reverse(w.lexeme) < part || chr(1114111)
                                  and length(part) >= 3 and length(w.lexeme) >= length(part) + 4
                                limit 30) as ending) as found
    where kh.joins_words(language) and alone is not null
$$;

-- The stems of the beginnings and endings that a compound may be made of, each with its share of the word. Each counts
-- whether or not the rest is a word, or a reader could test for the words of other workspaces.
create or replace function parts_of(language text, word text) returns table (lexeme text, share real)
language sql immutable as $$
    select kh.stem_of(language::regconfig, part), max(length(part))::real / length(word)
    from generate_series(5, length(word) - 4) as size, unnest(array[left(word, size), right(word, size)]) as part
    group by 1
$$;
