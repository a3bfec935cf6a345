-- Whether two questions ask the same thing. A cosine cannot say: it is 0.96 for "TLS 1.2" against "TLS 1.3", and 0.79
-- for "How long are backups kept?" against "What is your backup retention period?". So the words decide.

-- A question's words and phrases in order, each as the meanings that question_words gives it, or else as its stem.
create or replace function meanings_of(question text) returns text[]
language plpgsql stable set search_path from current set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    -- A questionnaire has many names for whoever answers it.
    respondent constant text := '(?:(?:the|your|this) (?:company|organi[sz]ation|firm|business)'
                                '|the (?:supplier|vendor|bidder|tenderer))';
    -- What their product does, they do. But its name, its price and its certificates are not theirs.
    product constant text := '(?:the|your|this) (?:product|service|solution|platform|system|software|application)';
    ends_there constant text := '\M(?!-|(?:[''’]s)? (?:name|cost))';
    written text[];
    has_case boolean := question ~ '[a-z]';
    meanings text[] := '{}';
    reached integer := 0;
    part record;
begin
    question := regexp_replace(unaccented(as_typed(question)),
                               '\m(does|is|can|will|has|was|did) ' || respondent || ends_there, '\1 you', 'gi');
    question := regexp_replace(question, '\m(does|can|will) ' || product || ends_there, '\1 you', 'gi');
    if strpos(question, '(') > 0 then  -- an example adds nothing, and nor do the initials of the words before them
        question := regexp_replace(question, '\((?:e[.]?g|for example|such as)\M[^()]*\)', '', 'gi');
        question := regexp_replace(question, '\m((\w)\w*[ -](\w)\w*[ -](\w)\w*) \(\2\3\4s?\)', '\1', 'gi');
    end if;
    question := regexp_replace(question, '(?<!name )\m(?:of|in|at|within|for|by) ' || respondent || '\W*$', '', 'i');
    question := regexp_replace(question, '\m(?:in|within|by) ' || product || '\W*$', '', 'i');
    question := regexp_replace(question, '\mprocess\W*$', 'procedure', 'i');  -- at the end it is a noun
    -- Only the marks that part words are left out, since what counts as a letter depends on the server's locale.
    written := array(select run[1] from regexp_matches(
        replace(question, '&', ' '),
        '[0-9]+(?:[.,][0-9]+)*|[$£€¥%<>≤≥+\u0e01-\u0e5b\u3041-\u9fff]'
        '|[^\x01-\x40\x5b-\x60\x7b-\xbf\u060c\u061f\u0e01-\u0e5b\u2000-\u9fff]+', 'g') as run);
    for part in
        select place, word, known.size, known.meaning,
               coalesce((ts_lexize('english_stem', word))[1], lower(word)) as stem,
               -- US and IT are not us and it, and the A of "Annex A" is no article.
               has_case and (word ~ '^[A-Z]{2,3}$' and ts_lexize('english_stem', word) = '{}'
                                 and word !~ '^(?:NOT|ALL|ANY|AND|OR)$'
                             or word ~ '^[AST]$' and written[place - 1] ~ '^[A-Z][a-z]') as is_acronym
        from unnest(written) with ordinality as words (word, place)
        left join lateral (
            select size, meaning
            from generate_series(least(5, cardinality(written) - place + 1), 1, -1) as size,
                 -- `offset 0` keeps this a look-up for each phrase, the longest first.
                 lateral (select meaning from question_words
                          where phrase = lower(array_to_string(written[place:place + size - 1], ' ')) collate "C"
                          offset 0) as entry
            limit 1) as known on true
    loop
        continue when part.place <= reached;
        reached := part.place;
        if part.is_acronym then
            meanings := meanings || case part.word when 'US' then '!usa' else '!' || part.word end;
        elsif part.meaning = '{@order_if_first}' then
            meanings := meanings || case when meanings = '{}' then '@order' else part.stem end;
        elsif part.meaning is not null then
            meanings := meanings || part.meaning;
            reached := part.place + part.size - 1;
        elsif part.word ~ '^[0-9$£€¥<>≤≥+]|.[A-Z]' or (part.place > 1 and part.word ~ '^[A-Z]') then
            meanings := meanings || ('!' || part.stem);
        else
            meanings := meanings || part.stem;
        end if;
    end loop;
    return meanings;
end $$;

create or replace function sense_of(question text) returns question_sense
language plpgsql stable set search_path from current as $$
declare
    sense question_sense := ('{}', '{}', '{}', '{}', '{}', '{}', '{}');
    meaning text;
    word text;
    previous text;
    agent integer;
begin
    foreach meaning in array meanings_of(question) loop
        -- "Who" and "when" ask only where nothing has yet: later they open a clause. An order or a verb must come first.
        meaning := case
            when meaning in ('@what', '@who', '@when') then
                case when sense.kinds = '{}' or (sense.kinds = '{what}' and sense.words = '{}') then '?' || substr(meaning, 2) end
            when meaning = '@order' then case when sense.kinds || sense.words = '{}' then '?what' end
            when meaning = '@whether' then case when sense.kinds = '{}' then '?whether' end
            when meaning in ('@can', '@should') then case when 'whether' = any(sense.kinds) then substr(meaning, 2) end
            when meaning = '@retention' then case when sense.kinds && '{what,how_long}' then '?how_long' else 'retention' end
            else meaning end;
        continue when meaning is null;
        word := ltrim(meaning, '?!~@');
        case left(meaning, 1)
        when '?' then
            sense.kinds := array_remove(array_remove(sense.kinds, 'what'), word) || word;
        when '~' then
            sense.light := sense.light || word;
            sense.roles := sense.roles || word;
        when '@' then
            if word = 'by' then
                agent := cardinality(sense.roles) + 1;
            elsif word in ('you', 'your', 'we', 'our') then
                sense.roles := sense.roles || word;
            end if;
        else
            sense.words := sense.words || word;
            if meaning like '!%' then
                sense.firm := sense.firm || word;
            end if;
            if word not in ('can', 'should', 'must', 'past', 'not') then
                sense.roles := sense.roles || word;
            end if;
            if previous = '@from' then
                sense.origins := sense.origins || word;
            elsif previous = '@to' then
                sense.targets := sense.targets || word;
            end if;
        end case;
        previous := case when meaning in ('@your', '@our') then previous else meaning end;
    end loop;
    if sense.kinds = '{how_much}' and 'price' = any(sense.words) then
        sense.kinds := '{what}';
    end if;
    if agent > 1 then  -- "Are you audited by suppliers?" is "Do suppliers audit you?"
        sense.roles := sense.roles[agent:] || sense.roles[agent - 1] || sense.roles[:agent - 2];
    end if;
    if sense.kinds = '{who}' then  -- "Who do you audit?" asks for the object, and "Who audits you?" for the subject
        sense.roles := case when sense.roles[1] = 'you' then sense.roles || sense.kinds else sense.kinds || sense.roles end;
    end if;
    sense.words := array(select distinct each collate "C" from unnest(sense.words) as each order by 1);
    if sense.words = '{}' then  -- nothing but grammar, as in "Who are you?", so only the very same words will do
        sense.words := array[regexp_replace(lower(question), '[[:punct:][:space:]]+', '', 'g')];
    end if;
    return sense;
end $$;

-- Whether two words have changed sides around a third, as when you audit suppliers and suppliers audit you.
create or replace function swaps_roles(one text[], other text[]) returns boolean
language sql immutable parallel safe as $$
    select exists (
        select from (
            select place, max(place) over (order by first rows unbounded preceding exclude current row) as before,
                   min(place) over (order by first desc rows unbounded preceding exclude current row) as after
            from (select distinct array_position(one, word) as first, array_position(other, word) as place
                  from unnest(one) as word where word = any(other)) as shared) as placed
        where before > place and place > after)
$$;

-- Each stretch of words that the other question lacks, with the shared words before and after it.
create or replace function gaps_in(one text[], other text[]) returns table (neighbours text[], words integer)
language sql immutable parallel safe as $$
    select array[one[previous], one[place]], place - previous - 1
    from (select place, lag(place, 1, 0) over (order by place) as previous
          from generate_series(1, cardinality(one) + 1) as place
          where place > cardinality(one) or one[place] = any(other)) as shared
    where place > previous + 1
$$;

-- Whether a single word has given its very place to another word or a phrase, as "critical" to "low severity".
create or replace function replaces_a_word(one text[], other text[]) returns boolean
language sql immutable parallel safe as $$
    select exists (select from kh.gaps_in(one, other) as a join kh.gaps_in(other, one) as b using (neighbours)
                   where 1 in (a.words, b.words))
$$;

-- 'same' if an answer to the stored question answers the one that is asked, 'alike' if a person should judge that, and
-- otherwise null. `nearness` runs from 0 for unrelated questions to 1 for equal ones, and is null without vectors.
create or replace function likeness(asked question_sense, stored question_sense, nearness double precision) returns text
language plpgsql immutable parallel safe as $$
declare
    is_same_kind constant boolean := asked.kinds = '{}' or (asked.kinds @> stored.kinds and asked.kinds <@ stored.kinds)
                                     or (stored.kinds = '{}' and asked.kinds = '{what}');
    is_open constant boolean := asked.kinds || stored.kinds <@ '{what,how}';
    shared integer;
    added integer;
    lacking integer;
    is_swapped boolean;
begin
    if not (asked.firm <@ stored.words and stored.firm <@ asked.words and (is_same_kind or is_open))
       or (asked.origins <> stored.origins and (asked.origins && stored.targets or asked.targets && stored.origins)) then
        return null;
    elsif asked.roles <> stored.roles and kh.swaps_roles(asked.roles, stored.roles) then
        return null;
    end if;
    select count(*) into shared from unnest(asked.words) as word where word = any(stored.words);
    added := cardinality(asked.words) - shared;
    lacking := cardinality(stored.words) - shared;
    is_swapped := (added > 0 or not array_remove(asked.light, 'company') <@ stored.light)
              and (lacking > 0 or not array_remove(stored.light, 'company') <@ asked.light);
    if added + lacking = 0 and is_same_kind and not is_swapped then
        return 'same';
    elsif (nearness >= 0.7) is not true then
        return null;
    elsif kh.replaces_a_word(asked.roles, stored.roles) then
        return case when nearness >= 0.9 then 'alike' end;
    -- A near miss differs by a word or two, which hardly moves the cosine. Where more differ and the cosine is still
    -- high, it is the meaning that they share. To ask for more than was answered is never the same.
    elsif nearness >= 0.8 and added + lacking >= 3 and lacking >= 2 and (added > 0 or is_open)
          and asked.kinds <> '{}' and stored.kinds <> '{}' then
        return 'same';
    end if;
    return case when nearness >= 0.8 or not is_swapped then 'alike' end;
end $$;

create or replace function nearness(cosine double precision, unrelated real) returns double precision
language sql immutable parallel safe as $$
    select (cosine - unrelated) / nullif(1 - unrelated, 0)
$$;
