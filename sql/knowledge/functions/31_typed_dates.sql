-- Dates as people type them.

-- The number of a month, from its name in English, German, French, Spanish, Italian, Portuguese or Dutch, without accents.
create or replace function month_number(word text) returns integer
language sql immutable parallel safe as $$
    select number::integer
    from unnest(array[
        'jan(uary?|uari|vier|v|eiro|ner)?|ene(ro)?|gen(naio)?', 'feb(ruary?|ruari|rero|braio)?|fev(r|rier|ereiro)?',
        'mar(ch|z|s|zo|co)?|maerz|maart', 'apr(ile?)?|avr(il)?|abr(il)?', 'ma[yi]o?|mag(gio)?|mei',
        'jun(e|io?|ho)?|juin|giu(gno)?', 'jul(y|io?|ho)?|juil(let)?|lug(lio)?', 'aug(ust(us)?)?|aout|ago(sto)?',
        'sep(t|tember|tembre|tiembre)?|set(tembre|embro)?', 'o[ck]t(ober|obre|ubre)?|ott(obre)?|out(ubro)?',
        'nov(ember|i?embre|embro)?', 'de[cz](ember|embre|embro)?|dic(i?embre)?']) with ordinality as months (names, number)
    where word ~ ('^(' || names || ')$')
$$;

-- Null for a day that no calendar has. With no day, it is the month's last.
create or replace function calendar_day(year integer, month integer, day integer default null) returns date
language sql immutable parallel safe as $$
    select case when year between 1000 and 9999 and month between 1 and 12 then (
        select case when day is null then last when day between 1 and extract(day from last) then make_date(year, month, day) end
        from (select (make_date(year, month, 1) + interval '1 month - 1 day')::date) as months (last)) end
$$;

-- The days that a date may mean, earliest first: two for 01/02/2026, and none if it cannot be read. A month, a quarter
-- or a year stands for its last day, and a time of day is left out.
create or replace function typed_days(written text) returns date[]
language plpgsql immutable parallel safe as $$
declare
    plain constant text := regexp_replace(lower(kh.unaccented(written)), 't?[0-9]{1,2}:[0-9]{2}.*', '');
    quarter constant integer := substring(plain from '(?<![a-z])q([1-4])(?![0-9])');
    figures text[];
    n integer[];
    month integer;
    days date[];
begin
    figures := coalesce(regexp_match(plain, '^\s*([0-9]{4})([0-9]{2})([0-9]{2})\s*$'),
                        array(select part[1] from regexp_matches(plain, '(?<![q0-9])[0-9]+', 'g') as part));
    if length(written) > 80 or exists (select from unnest(figures) as figure where length(figure) > 4) then
        return '{}';
    end if;
    n := figures;
    -- The last name, since "mar" may also be a Tuesday.
    month := coalesce(quarter * 3, (
        select number from regexp_matches(plain, '[a-z]{3,}', 'g') with ordinality as words (part, place),
                           kh.month_number(part[1]) as number
        where number is not null order by place desc limit 1));
    if cardinality(n) = 3 - (month is not null)::integer and n[1] < 100 and n[cardinality(n)] < 100 then
        n[cardinality(n)] := n[cardinality(n)] + 2000;
    end if;

    days := case
        when month is not null then case cardinality(n)
            when 1 then array[kh.calendar_day(n[1], month)]
            when 2 then array[kh.calendar_day(greatest(n[1], n[2]), month, least(n[1], n[2]))] end
        when cardinality(n) = 1 and plain ~ '^\s*(end of )?[0-9]{4}\s*$' then array[kh.calendar_day(n[1], 12)]
        when cardinality(n) = 2 and plain !~ '[a-z]' then array[kh.calendar_day(greatest(n[1], n[2]), least(n[1], n[2]))]
        when cardinality(n) <> 3 then null
        when n[1] >= 1000 then array[kh.calendar_day(n[1], n[2], n[3])]
        when plain ~ '[0-9][.]' then  -- with dots, the day comes first wherever it can
            array[coalesce(kh.calendar_day(n[3], n[2], n[1]), kh.calendar_day(n[3], n[1], n[2]))]
        else array[kh.calendar_day(n[3], n[2], n[1]), kh.calendar_day(n[3], n[1], n[2])] end;
    return array(select distinct day from unnest(days) as day where day is not null order by 1);
end $$;

-- The moments at which a deadline may pass, as for typed_days. A day lasts to its end in UTC, and "never" is infinity.
create or replace function typed_deadlines(written text) returns timestamptz[]
language plpgsql immutable strict as $$
declare
    rest_of_day constant interval := '86399.999999 seconds';
    moment constant timestamptz := kh.as_moment(written);
begin
    if moment > '1000-01-01Z' then
        return array[case when length(written) = 10 then moment + rest_of_day else moment end];
    elsif lower(written) in ('never', 'none', 'no', 'false', 'n/a') then
        return '{infinity}';
    end if;
    return array(select (day + rest_of_day) at time zone 'UTC' from unnest(kh.typed_days(written)) as day);
end $$;

-- Null for never, which some write as a day in the year 9999.
create or replace function unless_never(moment timestamptz) returns timestamptz
language sql immutable parallel safe as $$
    select nullif(least(coalesce(moment, 'infinity'), '9999-01-01Z'), '9999-01-01Z')
$$;
