-- A word that matches nothing is searched as the nearest word that does. Only the reader's workspaces decide both
-- whether a word matches and what is near it, so neither says anything of the others.

-- The text of up to `wanted` chunks that hold any of some lexemes and that some workspaces may read. Null is no limit.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function readable_chunks(generation generations, lexemes text[], workspaces text[], wanted integer)
returns setof text
language plpgsql stable set enable_seqscan = off as $$
declare
    terms tsquery;
    postings bigint;
    few bigint[];
begin
    select string_agg(quoted(lexeme), ' | '), sum(chunks) into terms, postings
    from unnest(lexemes) as lexeme, counted(generation.number, lexeme);
    if terms is null then
        return;
    elsif workspaces is not null and postings > 500 then  -- small workspaces are quicker to read than a common term's chunks
        few := array(select w.record_id from content_item_workspaces w
                     where w.dataset = generation.dataset and w.workspace = any(workspaces) limit postings / 10);
    end if;
    return query execute format($sql$
        select (select text from kh_generations.%I c where (c.record_id, c.chunk_key) = (t.record_id, t.chunk_key))
        from kh_generations.%I t where lexemes @@ $1 and record_id <> all($4) and %s limit $3
    $sql$, 'content_chunks_' || generation.number, 'chunk_terms_' || generation.number,
    case when workspaces is null then 'true'
         when cardinality(few) < postings / 10 then 'record_id = any($5)'
         else 'exists (select from content_item_workspaces w where w.record_id = t.record_id and w.workspace = any($2) offset 0)'
    end) using terms, workspaces, wanted, hidden_records(generation), few;
end $$;

-- Whether a reader would find anything by a word: as a term, in a compound or in a name. Most words are in the chunks
-- that the reader has just been given, whose terms are `seen`.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function is_findable(generation generations, word text, workspaces text[], seen tsvector[])
returns boolean
language plpgsql stable as $$
declare
    stems constant text[] := array(
        select lexeme from unnest(generation.languages::regconfig[]) as language,
                           unnest(to_tsvector(language, concat_ws(' ', word, as_typed(word), unaccented(word)))),
                           counted(generation.number, lexeme));
begin
    if stems <> '{}' and (workspaces is null or quoted(stems[1])::tsquery @@ any(seen)) then
        return true;
    end if;
    return exists (select from readable_chunks(generation, stems || array(
                       select lexeme from unnest(generation.languages) as language,
                                          compounds_with(generation.number, language, word)), workspaces, 1))
        or exists (select from name_terms(generation, word) as term,
                               lateral (select document_id from copy_names where lexemes @@ spelling offset 0) as named,
                               lateral (select from open_copies(generation.dataset, workspaces)
                                        where id = document_id offset 0) as copies);
end $$;

-- What a word becomes by one slip, the likeliest kinds first: two letters swapped, one left out or added, one changed.
-- `letters` are those to add or change to. A short word keeps its first letter, which is seldom the wrong one.
create or replace function slips(word text, letters text) returns table (spelling text, kind integer)
language sql immutable as $$
    select left(word, place) || rest, kind
    from generate_series((length(word) < 7)::integer, length(word)) as place, substr(word, place + 1) as tail,
         lateral (values (reverse(left(tail, 2)) || substr(tail, 3), 1), (left(tail, 1) || tail, 1), (substr(tail, 2), 2)
                  union all
                  select letter || substr(tail, kind - 1), kind
                  from string_to_table(letters, null) as letter, generate_series(2, 3) as kind) as changed (rest, kind)
$$;

-- The letters of the script that a word is written in. Terms have a spelling without accents too.
-- It uses no regular expression, since a session keeps only 32 compiled, and a search needs nearly all of them.
create or replace function alphabet(word text) returns text
language sql immutable as $$
    select string_agg(chr(code), '')
    from (values (97, 122), (945, 969), (1072, 1111), (1377, 1414), (1488, 1514), (1569, 1610), (2305, 2381), (4304, 4336))
         as scripts (first, last), generate_series(first, last) as code
    where exists (select from string_to_table(word, null) as letter where ascii(letter) between first and last offset 0)
$$;

-- Of some spellings, the one that most of the reader's passages hold as it is. Another form of it will do if none does.
create or replace function likeliest(generation generations, spellings text[], workspaces text[]) returns text
language sql stable as $$
    with stems as materialized (
        select spelling, place, kh.stem_of(language, spelling) as lexeme
        from unnest(spellings) with ordinality as s (spelling, place), unnest(generation.languages::regconfig[]) as language
    ), known as (
        -- Nearly all are no term, and one pass through the index finds the few that are.
        select lexeme, array_agg(spelling order by place) as forms, min(place) as place from stems
        where kh.term(lexeme) = any(array(select c.term from kh.term_counts c
                                          where c.generation = (likeliest.generation).number
                                            and c.term = any(array(select kh.term(lexeme) from stems))))
        group by lexeme
    )
    select form
    from known,
         lateral (select array_agg(' ' || lower(kh.unaccented(regexp_replace(passage, '\W+', ' ', 'g'))) || ' ')
                  from kh.readable_chunks(generation, array[lexeme], workspaces, 5) as passage
         ) as readable (passages),
         unnest(forms) with ordinality as f (form, rank),
         lateral (select count(*) from unnest(passages) as passage
                  where strpos(passage, ' ' || kh.unaccented(form) || ' ') > 0) as literal (holding)
    where holding > 0 or (passages is not null and length(lexeme) >= greatest(5, length(form) - 2))
    order by holding desc, place, rank limit 1
$$;

-- The first of some spellings that the name or the title of one of the reader's documents holds as a word.
-- Its lexemes will not do, since they also run words together, and "welded" is one slip from weld.md.
-- `offset 0` has the names found by their words first, and only then checked.
create or replace function first_in_a_name(generation generations, spellings text[], workspaces text[]) returns text
language plpgsql stable set enable_seqscan = off as $$
declare
    plain constant text[] := array(select unaccented(unnest(spellings)));
    any_of constant tsquery := (select string_agg(quoted(spelling), ' | ') from unnest(plain) as spelling);
begin
    return (select spellings[min(array_position(plain, word))]
            from (select document_id from copy_names where lexemes @@ any_of offset 0) as named,
                 lateral (select copy_name(d) from open_copies(generation.dataset, workspaces) as d
                          where id = document_id offset 0) as copies (name),
                 unnest(tsvector_to_array(to_tsvector('simple', words(unaccented(name))))) as word);
end $$;

-- A word of the reader's passages that holds this one anywhere, such as in its middle, where no index reaches.
create or replace function compound_around(generation generations, word text, workspaces text[]) returns text
language sql stable as $$
    select lower(found)
    from (select array_agg(lexeme) collate "default"
          from (select w.lexeme from kh.long_words w
                where w.generation = (compound_around.generation).number and length(w.lexeme) >= length(word) + 4
                  and strpos(w.lexeme, (select kh.unaccented(word))) > 0 limit 200) as holding) as compounds (lexemes),
         kh.readable_chunks(generation, lexemes, workspaces, 1) as passage,
         substring(kh.unaccented(passage) from '(?i)\w*' || kh.unaccented(word) || '\w*') as found
$$;

-- `is_thorough` adds the dearer ways, which suit a query that depends on this word.
create or replace function nearest_word(generation generations, word text, workspaces text[], is_thorough boolean)
returns text
language plpgsql stable as $$
declare
    one_slip constant text[] := array(select spelling from slips(word, alphabet(word)) group by 1 order by min(kind), 1);
begin
    return coalesce(
        case when is_thorough then compound_around(generation, word, workspaces) end,
        likeliest(generation, one_slip, workspaces),
        case when is_thorough then first_in_a_name(generation, one_slip, workspaces) end,
        -- Two slips are too many to try with every letter, and most second ones are in a vowel or a doubled letter.
        case when is_thorough and length(word) between 8 and 16 then
            likeliest(generation, array(select second.spelling
                                        from slips(word, '') as first, slips(first.spelling, 'aeiou') as second
                                        group by 1 order by min(first.kind + second.kind), 1), workspaces) end);
end $$;

-- The query with up to three of its words mended. Only plain words count: no phrase, identifier or acronym.
-- Where they are half of what it asks for, the caller is told by a notice with the code KH100.
-- `ranked` is what the query found as it was typed, which only saves time.
create or replace function respelt(generation generations, asked text, workspaces text[], ranked ranked_chunk[])
returns text
language plpgsql stable as $$
declare
    words constant text[] := array(
        select distinct word[1] from regexp_matches(left(asked, 300), '[\w.+#-]*[\w+#]', 'g') as word
        where not exists (select from unnest(generation.languages::regconfig[]) as language
                          where to_tsvector(language, word[1]) = '') order by 1);
    seen tsvector[];
    word text;
    nearest text;
    changes text[] := '{}';
begin
    if length(asked) > 300 or phrases_of(asked) <> '{}' then
        return asked;
    elsif workspaces is not null then
        execute format('select array(select (select lexemes from kh_generations.%I
                                     where record_id = r.record_id and chunk_key = r.chunk_key) from unnest($1) as r)',
                       'chunk_terms_' || generation.number) into seen using ranked[:40];
    end if;
    for word in select plain from unnest(words) as plain
                where plain ~ '^[[:alpha:]]{5,30}$' and substr(plain, 2) = lower(substr(plain, 2))
                  and alphabet(lower(plain)) is not null and not is_findable(generation, plain, workspaces, seen)
                limit 3 loop
        nearest := nearest_word(generation, lower(word), workspaces, cardinality(words) <= 2);
        if nearest is not null then
            asked := regexp_replace(asked, '\m' || word || '\M', nearest, 'g');
            changes := changes || format('"%s" in place of "%s"', nearest, word);
        end if;
    end loop;
    if changes <> '{}' and 2 * cardinality(changes) >= cardinality(words) then
        raise notice 'The search used %, which matches nothing.', array_to_string(changes, ', and ') using errcode = 'KH100';
    end if;
    return asked;
end $$;
