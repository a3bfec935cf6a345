-- The parts of a text: its sections, its pages, and what surrounds a hit.
-- A section has the number of its heading, counted from 1. Section 0 is whatever stands before the first heading.

-- The section that a chunk is in. A chunk may hold several headings, and its own is the last in its path.
create or replace function section_of(outline outlines, start_offset integer, end_offset integer, headings text[])
returns integer language plpgsql immutable as $$
declare
    starts constant integer[] := outline.starts;
    first constant integer := width_bucket(start_offset, starts);
begin
    for later in reverse coalesce(width_bucket(end_offset - 1, starts), 0) .. coalesce(first, 0) + 1 loop
        if outline.titles[later] = headings[cardinality(headings)] then
            return later;
        end if;
    end loop;
    return first;
end $$;

create or replace function section_span(outline outlines, section integer, characters integer) returns int4range
language sql immutable as $$
    select case section when 0 then int4range(0, coalesce(outline.starts[1], characters))
                        else int4range(outline.starts[section], outline.ends[section]) end
$$;

create or replace function outline_of(conversion bigint) returns outlines
language plpgsql stable as $$
declare
    outline outlines;
begin
    select * into outline from outlines where conversion_id = conversion;
    if outline.starts is null and conversion is not null then
        raise 'The headings of this hub have not been read since its upgrade: run `kh up`.' using errcode = 'KH002';
    end if;
    return outline;
end $$;

-- A section by its number, or else by its title in any case.
create or replace function named_section(conversion bigint, section text) returns int4range
language plpgsql stable as $$
declare
    outline outlines := outline_of(conversion);
    headings constant integer := cardinality(outline.starts);
    numbers integer[];
begin
    if (case when section ~ '^[0-9]{1,9}$' then section::integer <= headings end) then
        numbers := array[section::integer];
    else
        numbers := array(select number from unnest(outline.titles) with ordinality as heading (title, number)
                         where upper(title) = upper(normalize(btrim(section))));
    end if;
    if numbers = '{}' then
        raise 'The document has no such section: give a title from its outline, or a number from 0 to %.', headings
            using errcode = 'KH002';
    elsif cardinality(numbers) > 1 then
        raise 'Several sections have that title: give a number, such as %.', array_to_string(numbers[:10], ' or ')
            using errcode = 'KH002';
    end if;
    return section_span(outline, numbers[1], (select characters from conversions where id = conversion));
end $$;

-- Where each page, slide, sheet or enclosed file lies.
create or replace function page_spans(conversion bigint) returns table (page jsonb, span int4range)
language sql stable as $$
    select entry -> 1, int4range(start, lead(start, 1, c.characters) over (order by start, place))
    from kh.conversions c, jsonb_array_elements(c.pages) with ordinality as p (entry, place),
         least((entry ->> 0)::integer, c.characters) as start
    where c.id = conversion
$$;

-- One page by its number or name, or pages such as 3-5 or 3-.
create or replace function named_pages(conversion bigint, pages text) returns int4range
language plpgsql stable as $$
declare
    bounds constant text[] := regexp_match(pages, '^ *([0-9]{1,9}) *[-–] *([0-9]{1,9})? *$');
    wanted int4range;
    known text;
begin
    select case when count(*) > 0 then range_merge(range_agg(span)) end into wanted
    from page_spans(conversion)
    where normalize(btrim(page #>> '{}')) = normalize(btrim(pages))
       or (jsonb_typeof(page) = 'number' and page >= to_jsonb(bounds[1]::integer)
           and (page <= to_jsonb(bounds[2]::integer)) is not false);
    if wanted is null then
        select case when every(jsonb_typeof(page) = 'number')
                    then concat(jsonb_agg(page order by span) -> 0, '-', jsonb_agg(page order by span) -> -1)
                    else array_to_string((array_agg(page #>> '{}' order by span))[:20], ', ') end
        into known from page_spans(conversion);
        raise '%', coalesce('The document has no such pages: it has ' || known || '.',
                            'The document is not divided into pages: ask for a section of its outline.')
            using errcode = 'KH002';
    end if;
    return wanted;
end $$;

-- A stretch of a record's Markdown. Where it cuts a table or a code block, it has the header or the fences too,
-- which are taken from the chunks at its two ends.
create or replace function stretch(published publications, span int4range) returns text
language plpgsql stable as $$
declare
    blanks constant text := E' \t\r\n';
    piece text := (select substr(markdown, lower(span) + 1, upper(span) - lower(span)) from conversions
                   where id = published.conversion_id and not isempty(span));
    body constant text := btrim(piece, blanks);
    first constant integer := lower(span) + length(piece) - length(ltrim(piece, blanks));
begin
    execute format($sql$
        select concat(max(left(text, start_offset - end_offset - length(closing))) filter (where start_offset = $2), $4,
                      max(closing) filter (where end_offset = $3))
        from kh_generations.%I, coalesce(substring(text from '\n[^\n]*\n$'), '') as closing
        where record_id = $1 and (start_offset = $2 or end_offset = $3)
    $sql$, 'content_chunks_' || published.generation) into piece using published.record_id, first, first + length(body), body;
    return piece;
end $$;

-- The context of each of some chunks: so many chunks on each side, or its section. Contexts that overlap are joined,
-- and only the first of their chunks gets that text.
create or replace function contexts_of(generation generations, chunks content_chunks[], context text) returns text[]
language plpgsql stable as $$
declare
    longest_section constant integer := 20000;
    around_in_a_longer_one constant integer := 3;
    contexts text[];
begin
    if context = '0' then
        return null;
    elsif (context ~ '^([1-9]|10|section)$') is not true then
        raise 'context must be from 0 to 10 chunks, or "section".' using errcode = 'KH002';
    end if;
    execute format($sql$
        with wanted as (
            select place, p as published,
                   case when upper(section) - lower(section) <= $5
                        then range_merge(section, int4range(c.start_offset, c.end_offset))
                        else (select int4range(min(n.start_offset), max(n.end_offset)) from kh_generations.%I n
                              where n.record_id = c.record_id and abs(n.ordinal - c.ordinal) <= $4
                                and (n.ordinal = c.ordinal or int4range(n.start_offset, n.end_offset) && section) is not false)
                   end as span
            from generate_subscripts($1, 1) as place
            cross join lateral (select ($1[place]).*) as c
            join publications p on p.generation = $2 and p.record_id = c.record_id
            left join lateral (select section_span(o, section_of(o, c.start_offset, c.end_offset, c.headings), v.characters)
                                   as section
                               from conversions v, outline_of(v.id) as o where $3 and v.id = p.conversion_id) as s on true
        ), joined as (
            select min(place) as place, published, whole
            from (select published, unnest(range_agg(span)) as whole from wanted group by published) as wholes
            join wanted using (published)
            where span <@ whole group by published, whole
        )
        select array(select case when whole is not null then stretch(published, whole) end
                     from generate_subscripts($1, 1) as place left join joined using (place) order by place)
    $sql$, 'content_chunks_' || generation.number)
    into contexts
    using chunks, generation.number, context = 'section',
          coalesce(nullif(context, 'section')::integer, around_in_a_longer_one), longest_section;
    return contexts;
end $$;
