-- How text becomes BM25 terms, for chunks and for queries alike.

-- The pattern for a stretch of a script that is written without spaces.
create or replace function unspaced_run() returns text
language sql immutable parallel safe as $$
    select '[\u0e01-\u0e5b\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002fa1f]+'
$$;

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
    from (values (kh.unspaced_run())) as runs (pattern)
$$;

-- Postgres's parser would keep paths, hosts and addresses whole, and drop whatever looks like a tag.
create or replace function words(body text, is_query boolean default false) returns text
language sql immutable parallel safe as $$
    select replace(replace(replace(replace(replace(
        case when octet_length(body) = length(body) then body
             else kh.split_unspaced(normalize(body, nfkc), is_query) end,
        '.', ' '), '/', ' '), '-', ' '), '<', ' '), '@', ' ')
$$;

-- The matches of a pattern, with a space between them.
create or replace function matches(body text, pattern text) returns text
language sql immutable parallel safe as $$
    select array_to_string(array(select regexp_matches(body, pattern, 'g')), ' ')
$$;

-- The text without its accents. No extension but pgvector may be assumed, so this stands in for unaccent.
create or replace function unaccented(body text) returns text
language sql immutable parallel safe as $$
    select case when octet_length(body) = length(body) then body else
        replace(replace(replace(replace(replace(replace(replace(
            translate(regexp_replace(normalize(body, nfkd), '[\u0300-\u036f]', '', 'g'), 'łŁøØđĐðÐħĦı', 'lLoOdDdDhHi'),
            'ß', 'ss'), 'æ', 'ae'), 'Æ', 'Ae'), 'œ', 'oe'), 'Œ', 'Oe'), 'þ', 'th'), 'Þ', 'Th') end
$$;

-- The plain spelling of each accented word in Latin or Greek letters, or with ё. The word itself is a term too, since
-- a stemmer needs its accents.
create or replace function plain_spellings(body text) returns text
language sql immutable parallel safe as $$
    select case when octet_length(body) = length(body) then ''
                else kh.unaccented(kh.matches(normalize(body, nfkc), letters || accented || letters)) end
    from (values ('[0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0386-\u04ff\u1e00-\u1fff]*',
                  '[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1fffΆ-ΐΪ-ΰϊ-ώЁё]')) as word (letters, accented)
$$;

-- Each identifier as one word: max_wal_size gives maxwalsize, as maxWalSize does. In a dotted name, such as
-- self.fetch_rows, each identifier between the dots counts too. A p keeps v2.31 and v23.1 apart.
-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
create or replace function whole_identifiers(body text) returns text
language sql immutable parallel safe as $$
    select translate(regexp_replace(regexp_replace(
               joined || ' ' || kh.matches(kh.matches(joined, '[^ ]*(?:[_-][^ ]*[.]|[.][^ ]*[_-])[^ ]*'), '[^ .]+[_-][^ .]+'),
               '\m[vV](?=[0-9]+[.][0-9])', '', 'g'), '([0-9])[._-](?=[0-9])', '\1p', 'g'), '._-', '')
    from (select kh.matches(replace(body, '\_', '_'), '[0-9A-Za-z]+(?:(?:[.-]|_+)[0-9A-Za-z]+)+') offset 0)
         as found (joined)
$$;

-- The words within names such as fetchLedgerRows and HTTPServer.
create or replace function camel_case_parts(body text) returns text
language sql immutable parallel safe as $$
    select regexp_replace(regexp_replace(
        kh.matches(body, '[A-Za-z]*(?:[a-z][a-z][A-Z]|[A-Z][A-Z][a-z][a-z])[A-Za-z]*'),
        '([a-z])([A-Z])', '\1 \2', 'g'), '([A-Z])([A-Z][a-z][a-z])', '\1 \2', 'g')
$$;

-- A spelling that no language takes for a stop word.
create or replace function as_acronym(word text) returns text
language sql immutable parallel safe as $$
    select upper(word) || '0CAPS'
$$;

-- Acronyms such as IT and WHO, which would pass for stop words.
create or replace function acronyms(language regconfig, body text) returns text
language sql immutable parallel safe as $$
    select coalesce(string_agg(kh.as_acronym(found[1]), ' '), '')
    from regexp_matches(body, '\m[A-Z]{2,5}\M', 'g') as found
    where to_tsvector(language, found[1]) = ''
$$;

-- One spelling for what people type in several ways, from index version 3 on. Vowel points, stress marks and soft
-- hyphens go, 48,750 becomes 48750, and C# and C++ become words, which the parser would both read as C. Other scripts'
-- digits and separators become ASCII, and Persian's forms of kaf and yeh become Arabic's.
create or replace function as_typed(body text) returns text
language plpgsql immutable parallel safe as $$
begin
    if octet_length(body) > length(body) then
        body := regexp_replace(regexp_replace(
            normalize(body, nfkc), '([\u0400-\u04ff])\u0301', '\1', 'g'),
            '[\u00ad\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652\u0670]', '', 'g');
        body := translate(body, U&'\2010\066b\066c\06a9\06cc' || '٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹०१२३४५६७८९০১২৩৪৫৬৭৮৯๐๑๒๓๔๕๖๗๘๙',
                          U&'-.,\0643\064a' || repeat('0123456789', 5));
        -- Chinese and Japanese leave no space around a word such as C# or FY2018.
        body := regexp_replace(body, kh.unspaced_run(), ' \& ', 'g');
        -- Arabic's stemmer leaves a word whole where "and" is joined to its article.
        body := regexp_replace(body, '\m\u0648(?=\u0627\u0644[\u0621-\u064a]{3})', '', 'g');
    end if;
    if body ~ '[0-9][,''’][0-9]' then
        body := regexp_replace(body, '(?<![0-9]{4})(?<=[0-9])[,''’](?=(?:[0-9]{2},)*[0-9]{3}(?![0-9]))', '', 'g');
    end if;
    if strpos(body, '#') > 0 or strpos(body, '++') > 0 then
        body := regexp_replace(regexp_replace(body, '\m([A-Za-z])\\?#(?![\w#])', '\1sharp', 'g'),
                               '([A-Za-z])\\?[+]\\?[+](?![A-Za-z+])', '\1plusplus ', 'g');
    end if;
    return body;
end $$;

-- Figures and part numbers without their separators: 47.02.19.063, QRT.0816-45, 48.750 and 48 750, but not 3.14159.
create or replace function run_together(body text) returns text
language sql immutable parallel safe as $$
    select kh.matches(translate(
               regexp_replace(kh.matches(regexp_replace(body, '([0-9])/(?=[0-9])', '\1-', 'g'),
                                         '[0-9A-Za-z._-]*[0-9][._-][0-9](?:[0-9A-Za-z._-]*[0-9A-Za-z])?'),
                              '(?:^| )(?![1-9][0-9]{0,2}[.][0-9]{3}(?: |$))[0-9]+[.][0-9]+(?= |$)', '', 'g'),
               '._-', ''), '[^ ]{4,}')
           || ' ' || replace(array_to_string(array(
               select regexp_matches(body, '\m[0-9]{1,4}(?: [0-9]{2,4})+\M', 'g')), ','), ' ', '')
$$;

-- The year in FY2018, FY18 and 2018Q3.
create or replace function years(body text) returns text
language sql immutable parallel safe as $$
    select coalesce(string_agg(coalesce(found[1], '20' || found[2], found[3]), ' '), '')
    from regexp_matches(body, '\m(?:[FC]Y(?:([0-9]{4})|([0-9]{2}))|([0-9]{4})[QH][1-4])\M', 'gi') as found
$$;

-- The index version that a generation was made under, which ends its fingerprint from version 2 on.
create or replace function index_version(fingerprint text) returns integer
language sql immutable parallel safe as $$
    select coalesce(nullif(split_part(fingerprint, '.', 2), '')::integer, 1)
$$;

-- The terms of a chunk's text, or of any word in it. The conditions only spare most words the dearer patterns.
create or replace function chunk_lexemes(version integer, language regconfig, body text) returns tsvector
language plpgsql stable parallel safe as $$
begin
    if body ~ '^ ?[A-Za-z][a-z]*$' then
        return to_tsvector(language, body);
    elsif version = 1 then
        return to_tsvector(language, kh.words(body));
    elsif version > 2 then
        body := kh.as_typed(body);
    end if;
    return to_tsvector(language, concat_ws(
        ' ', kh.words(body), kh.plain_spellings(body),
        case when body ~ '[._-][0-9A-Za-z]' then kh.whole_identifiers(body) end,
        case when body ~ '[A-Za-z][A-Z]' then kh.camel_case_parts(body) || ' ' || kh.acronyms(language, body) end,
        case when version > 2 and body ~ '[0-9][ ./_-][0-9]' then kh.run_together(body) end,
        -- The number in a code such as ERR4012 is a term too, as it is in ERR-4012.
        case when version > 2 and body ~ '[A-Za-z][0-9]{2}|[0-9][QHqh]' then
            kh.years(body) || ' ' || kh.matches(body, '\m(?![FCfc][Yy])[A-Za-z]{1,4}([0-9]{3,})\M') end));
end $$;

-- The lexeme that marks the chunks in which another has great weight. A search for one common word reads only those.
create or replace function prominent(lexeme text) returns text
language sql immutable parallel safe as $$
    select lexeme || '!'
$$;

-- A lexeme's place in a sparse vector.
create or replace function term(lexeme text) returns integer
language sql immutable parallel safe as $$
    select (hashtext(lexeme collate "C") & 536870911) + 1
$$;
