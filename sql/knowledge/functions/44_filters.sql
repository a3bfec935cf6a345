-- Turns a request's filters into SQL. A caller's text enters it only through %L, as a literal.

-- The filters that are set, with `where`, `path` and `ids` among them.
create or replace function checked_filters(filters jsonb, conditions jsonb, path text, ids bigint[]) returns jsonb
language plpgsql immutable as $$
declare
    checked jsonb;
begin
    if jsonb_typeof(filters) not in ('object', 'null') then
        raise 'The filters must be a JSON object.' using errcode = 'KH002';
    end if;
    select coalesce(jsonb_object_agg(key, value), '{}') into checked
    from (select * from jsonb_each(nullif(filters, 'null'))
          union all values ('where', conditions), ('path', to_jsonb(path)), ('ids', to_jsonb(ids))) as given
    where value not in ('null', '{}');
    if checked - array['ids', 'sources', 'since', 'until', 'where', 'path', 'content_type', 'primary_domain', 'primary_subtopic',
                       'include_superseded'] <> '{}' then
        raise 'The filters are ids, sources, since, until, where, path, content_type, primary_domain, primary_subtopic and '
              'include_superseded.' using errcode = 'KH002';
    elsif checked ->> 'ids' !~ '^\[(-?[0-9]+(, -?[0-9]+)*)?\]$' or jsonb_typeof(checked -> 'ids') <> 'array'
          or checked @? 'strict $.ids[1000]' then
        raise '`ids` must be a list of up to 1,000 record numbers.' using errcode = 'KH002';
    elsif jsonb_typeof(checked -> 'where') <> 'object' then
        raise '`where` must be an object of fields, such as {"product": "router"}.' using errcode = 'KH002';
    elsif length(checked ->> 'where') > 65536 or checked @? 'strict $.where.**{5}'
          or (select count(*) from jsonb_object_keys(checked -> 'where')) > 32 then
        raise '`where` is too large: it takes up to 32 fields, 65,536 characters and four levels.' using errcode = 'KH002';
    end if;
    return checked;
end $$;

-- The test that a row of field_values compares so with a number or a date. A day stands for the whole of it.
create or replace function comparison(field text, operator text, bound jsonb) returns text
language plpgsql stable as $$
declare
    written constant text := bound #>> '{}';
    sign constant text := '{"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}'::jsonb ->> operator;
begin
    if as_number(written) is not null then
        return format('number %s %L', sign, as_number(written));
    elsif as_moment(written) is null then
        raise 'In `where`, `%` on "%" needs a number, or a date such as "2026-03-01".', operator, field
            using errcode = 'KH002';
    end if;
    return format('moment %s %L', sign, as_moment(written) + case when length(written) = 10 and operator in ('gt', 'lte')
                                                                  then interval '86399.999999 seconds' else '0' end);
end $$;

-- The test that a row of field_values equals one of a list's members.
create or replace function equality(field text, members jsonb) returns text
language plpgsql stable as $$
begin
    if members @? 'strict $[*] ? (@.type() == "object" || @.type() == "array" || @ == null)' then
        raise 'In `where`, "%" must be compared with text, a number, true or false. For any of several, write '
              '{"in": [...]}, and for no value, {"exists": false}.', field using errcode = 'KH002';
    elsif field = 'entities' then  -- under any spelling
        members := members || to_jsonb(array(select entity_key(name) from jsonb_array_elements_text(members) as name));
    end if;
    -- A source may hold accents composed or apart, and a caller may type them the other way.
    members := members || to_jsonb(array(
        select spelling from jsonb_array_elements_text(members) as written,
                             unnest(array[normalize(written, nfc), normalize(written, nfd)]) as spelling
        where spelling <> written));
    return (
        select '(' || coalesce(nullif(concat_ws(
                   ' or ',
                   'value in (' || string_agg(quote_literal(field_value(written)), ', ') filter (where not is_number) || ')',
                   'number in (' || string_agg(quote_literal(written), ', ') filter (where is_number) || ')',
                   string_agg('(' || comparison(field, 'gte', member) || ' and ' || comparison(field, 'lte', member) || ')',
                              ' or ') filter (where as_moment(written) is not null)), ''), 'false') || ')'
        from (select member, member #>> '{}' as written, jsonb_typeof(member) = 'number' as is_number
              from jsonb_array_elements(members) as member) as typed);
end $$;

-- The test that the copy `d` meets one field's condition. The comparisons must all hold for the same value.
create or replace function field_test(field text, condition jsonb) returns text
language plpgsql stable as $$
declare
    has_value constant text := 'exists (select from ' || values_of(field) || ' where document_id = d.id and field = %L and %s)';
    operator text;
    operand jsonb;
    of_value text[] := '{}';
    tests text[] := '{}';
begin
    if jsonb_typeof(condition) <> 'object' or condition = '{}' then
        return format(has_value, field, equality(field, jsonb_build_array(condition)));
    end if;
    for operator, operand in select * from jsonb_each(condition) loop
        if operator in ('gt', 'gte', 'lt', 'lte') then
            of_value := of_value || comparison(field, operator, operand);
        elsif operator = 'in' and jsonb_typeof(operand) = 'array' then
            of_value := of_value || equality(field, operand);
        elsif operator = 'not' then
            tests := tests || format('not (%s)', field_test(field, operand));
        elsif operator = 'exists' and jsonb_typeof(operand) = 'boolean' then
            tests := tests || (case when operand::boolean then '' else 'not ' end || format(has_value, field, 'true'));
        elsif operator in ('in', 'exists') then
            raise 'In `where`, `%` on "%" needs %.', operator, field,
                case operator when 'in' then 'a list' else 'true or false' end using errcode = 'KH002';
        else
            raise 'In `where`, "%" has the unknown operator "%": use in, not, exists, gt, gte, lt or lte.', field, operator
                using errcode = 'KH002';
        end if;
    end loop;
    if of_value <> '{}' then
        tests := tests || format(has_value, field, array_to_string(of_value, ' and '));
    end if;
    return array_to_string(tests, ' and ');
end $$;

-- The expression for the date of `d`, a row of source_documents: its own, or else that of its last change.
create or replace function copy_date() returns text
language sql immutable as $$
    select 'coalesce(d.corrected_date, d.dated_at, (select coalesce(c.dated_at, kh.last_change(d, c.created_at))
                                                    from conversions c where c.id = d.conversion_id))'
$$;

-- The test that `d`, a row of source_documents, passes the filters on copies. Null if there is none.
create or replace function copy_test(filters jsonb) returns text
language plpgsql stable strict as $$
begin
    if filters = '{}' then
        return null;
    end if;
    return (
        select string_agg(test, ' and ')
        from (select case key when 'sources' then format('%L::jsonb ? d.source', value)
                              when 'path' then format('starts_with(kh.shown_key(d.key), %L)', normalize(value #>> '{}'))
                              when 'since' then format('%s >= %L', copy_date(), (value #>> '{}')::timestamptz)
                              when 'until' then format('%s < %L', copy_date(), (value #>> '{}')::timestamptz) end
              from jsonb_each(filters)
              union all
              select field_test(key, value) from jsonb_each(filters -> 'where')) as tests (test));
end $$;
