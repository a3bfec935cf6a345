-- Indexes each served copy's name, opening and metadata, and dates its changes. They can change without a publication,
-- so no generation holds them.

-- A value as copy_fields holds it. A long one ends in a digest, since an index entry's size is limited.
create or replace function field_value(value text) returns text
language sql immutable parallel safe as $$
    select case when length(value) <= 200 then value
                else left(value, 200) || encode(sha256(convert_to(value, 'UTF8')), 'hex') end
$$;

create or replace function as_number(value text) returns numeric
language sql immutable parallel safe as $$
    select case when left(value, 1) collate "C" <= '9' and length(value) <= 80
                 and value ~ '^[+-]?[0-9]+(?:[.][0-9]+)?(?:[eE][+-]?[0-9][0-9]?)?$' then value::numeric end
$$;

-- The time that an ISO 8601 date stands for, in UTC unless it says otherwise. Null for any other text.
create or replace function as_moment(value text) returns timestamptz
language plpgsql immutable set timezone = 'UTC' as $$
begin
    if value !~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}[0-9:.]* ?(Z|UTC|[+-][0-9:]+)?)?$' then
        return null;
    end if;
    begin
        return value::timestamptz;
    exception when data_exception then
        return null;
    end;
end $$;

-- The years and quarters within words such as FY18, report2021 and 2023Q2.
create or replace function periods(body text) returns text
language sql immutable parallel safe as $$
    select case when body ~ '[A-Za-z][0-9]{2}|[0-9]{4}[A-Za-z]' then
        kh.years(replace(body, '_', ' ')) || ' '
        || kh.matches(body, '(?<![0-9])(?:19|20)[0-9]{2}(?![0-9])|(?<=[0-9]{4})[QHqh][1-4](?![0-9])') end
$$;

-- The words of a name. They are not stemmed, since they outlast any recipe's languages. A file's extension counts only
-- as part of its whole name, or "pdf" would find every PDF.
create or replace function name_lexemes(name text, is_query boolean default false) returns text[]
language plpgsql immutable parallel safe as $$
declare
    plain text := kh.unaccented(name);
    stem text := kh.as_typed(regexp_replace(plain, '(\S)[.][A-Za-z][0-9A-Za-z]{0,4}$', '\1'));
begin
    return tsvector_to_array(to_tsvector('simple', concat_ws(
        ' ', kh.words(stem, is_query), kh.camel_case_parts(stem), kh.whole_identifiers(stem || ' ' || plain),
        kh.periods(stem))));
end $$;

-- A copy's title and its file's name.
create or replace function copy_name(copy source_documents) returns text
language sql stable as $$
    select concat_ws(' ', left(coalesce(copy.corrected_title, copy.title), 500),
                     right(split_part(rtrim(kh.shown_key(copy.key), '/'), '/', -1), 255))
$$;

create or replace function index_names(documents bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    if documents = '{}' then
        return;
    end if;
    delete from copy_names where document_id = any(documents);
    insert into copy_names
    select id, array_to_tsvector(name_lexemes(copy_name(d))) from source_documents d
    where id = any(documents) and conversion_id is not null;
end $$;

-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
create or replace function index_fields(documents bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    if documents = '{}' then
        return;
    end if;
    delete from copy_fields where document_id = any(documents);
    -- A list's members count as values of its field, and an object's as fields with dotted names.
    insert into copy_fields
    with recursive nodes (document_id, field, node) as (
        select d.id, f.key, f.value
        from source_documents d,
             jsonb_each(copy_metadata((select c.metadata from conversions c where c.id = d.conversion_id), d.metadata)) as f
        where d.id = any(documents)
        union all
        select document_id, field || suffix, child
        from nodes, lateral (select '.' || key, value from jsonb_each(case jsonb_typeof(node) when 'object' then node end)
                             union all
                             select '', value from jsonb_array_elements(case jsonb_typeof(node) when 'array' then node end)
                    ) as children (suffix, child)
        where jsonb_typeof(node) in ('object', 'array')
    )
    select document_id, field, field_value(value), as_number(value),
           case when value like '____-__-__%' then as_moment(value) end
    from (select document_id, field, node #>> '{}' as value from nodes
          where jsonb_typeof(node) in ('string', 'number', 'boolean') and length(field) <= 200 offset 0) as scalars;
end $$;

create or replace function index_copies(documents bigint[]) returns void
language plpgsql as $$
begin
    perform kh.index_names(documents), kh.index_fields(documents);
end $$;

create or replace function index_updated_copies() returns trigger
language plpgsql set enable_nestloop = off set jit = off as $$
begin
    perform kh.index_names(coalesce(array_agg(id) filter (
                where (o.conversion_id is null, o.key, o.title, o.corrected_title)
                      is distinct from (n.conversion_id is null, n.key, n.title, n.corrected_title)), '{}')),
            kh.index_fields(coalesce(array_agg(id) filter (
                where (o.conversion_id, o.metadata) is distinct from (n.conversion_id, n.metadata)), '{}')),
            kh.index_openings(coalesce(array_agg(id) filter (
                where (o.conversion_id, o.dated_at, o.corrected_conversion_id, o.corrected_title, o.corrected_date)
                      is distinct from
                      (n.conversion_id, n.dated_at, n.corrected_conversion_id, n.corrected_title, n.corrected_date)), '{}'))
    from earlier o join later n using (id)
    where coalesce(o.conversion_id, n.conversion_id) is not null;
    return null;
end $$;

-- For rows that are deleted, and those that are served as soon as they are inserted, as when the archive is loaded.
create or replace function index_touched_copies() returns trigger
language plpgsql as $$
begin
    perform kh.index_copies(served), kh.index_openings(served)
    from (select array(select id from touched where conversion_id is not null)) as copies (served);
    return null;
end $$;

create or replace function index_openings(documents bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    if documents = '{}' then
        return;
    end if;
    delete from copy_openings where document_id = any(documents);
    insert into copy_openings
    select d.id, strip(to_tsvector('simple', concat_ws(' ', words(opening), periods(opening), year)))
    from source_documents d,
         lateral (select as_typed(unaccented(concat_ws(' ', left(coalesce(d.corrected_title, c.title), 500),
                                                       substr(c.markdown, 1, 1000)))),
                         extract(year from coalesce(d.corrected_date, d.dated_at, c.dated_at) at time zone 'UTC')
                  from conversions c where c.id = coalesce(d.corrected_conversion_id, d.conversion_id) offset 0) as c (opening, year)
    where d.id = any(documents);
end $$;

-- A file that is only touched, converted again, or saved with the same words has not changed.
create or replace function is_edit(old_conversion bigint, new_conversion bigint) returns boolean
language sql stable as $$
    select o.input_hash <> n.input_hash and o.content_hash <> n.content_hash
    from kh.conversions o, kh.conversions n where o.id = old_conversion and n.id = new_conversion
$$;

create or replace function date_the_change() returns trigger
language plpgsql as $$
begin
    if old.conversion_id is null or kh.is_edit(old.conversion_id, new.conversion_id) then
        new.text_changed_at := least(new.modified_at, now());
    end if;
    return new;
end $$;

create or replace trigger changes_are_dated before update of conversion_id on source_documents for each row
    when (new.conversion_id is not null and new.conversion_id is distinct from old.conversion_id)
    execute function date_the_change();
create or replace trigger updated_copies_are_indexed after update on source_documents
    referencing old table as earlier new table as later for each statement execute function index_updated_copies();
create or replace trigger inserted_copies_are_indexed after insert on source_documents
    referencing new table as touched for each statement execute function index_touched_copies();
create or replace trigger deleted_copies_are_unindexed after delete on source_documents
    referencing old table as touched for each statement execute function index_touched_copies();

-- Those that were stored before there were triggers.
select index_copies(array(select id from source_documents where conversion_id is not null
                          except select document_id from copy_names));
select index_openings(array(select id from source_documents where conversion_id is not null
                            except select document_id from copy_openings));
