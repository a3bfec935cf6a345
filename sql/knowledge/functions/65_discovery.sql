-- What a reader may list. Each count is of records, and of only those that the reader may see.

-- The copies that a reader limited to some workspaces may see in a generation. Null is no limit.
create or replace function readable_copies(generation generations, allowed text[]) returns setof source_documents
language sql stable as $$
    select d.* from kh.open_copies(generation.dataset, allowed) as d
    where d.record_id <> all((select kh.hidden_records(generation))::bigint[])
      and exists (select from kh.publications p
                  where p.generation = (readable_copies.generation).number and p.record_id = d.record_id)
      and (allowed is null or d.record_id in (select w.record_id from kh.content_item_workspaces w
                                              where w.dataset = generation.dataset and w.workspace = any(allowed)))
$$;

create or replace function list_sources(head jsonb, allowed text[] default null)
returns table (name text, documents bigint)
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
begin
    if allowed is not null then
        return query select source, count(distinct record_id) from readable_copies(served, allowed) group by 1 order by 1;
        return;
    end if;
    return query
        select s.source, s.records - coalesce(hidden.records, 0)
        from served_sizes s
        left join (select source, count(distinct record_id) as records from source_documents d
                   where record_id = any((select hidden_records(served))::bigint[]) and conversion_id is not null and not excluded
                   group by 1) as hidden using (source)
        where s.generation = served.number and s.records > coalesce(hidden.records, 0) order by 1;
end $$;

create or replace function list_workspaces(head jsonb, allowed text[] default null)
returns table (name text, documents bigint)
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
    hidden bigint[] := hidden_records(served);
begin
    return query
        select workspace, count(*) from content_item_workspaces join publications using (record_id)
        where generation = served.number and (allowed is null or workspace = any(allowed)) and record_id <> all(hidden)
        group by 1 order by 1;
end $$;

-- The 200 commonest fields, each with its ten commonest values, and with its range if all are numbers or all are dates.
create or replace function list_fields(head jsonb, allowed text[] default null)
returns table (name text, type text, documents bigint, "values" text[], lowest jsonb, highest jsonb)
language plpgsql stable security definer set search_path from current set jit = off set timezone = 'UTC'
set plan_cache_mode = force_custom_plan set work_mem = '64MB' as $$
declare
    generation generations := readable_generation(head);
begin
    return query
        -- One pass gathers the records of each field and of each value. Counting distinct ones as it went would sort
        -- every row by its text.
        with counted as materialized (
            select field, value, kind, bounds,
                   case when cardinality(ids) = 1 then 1 else (select count(distinct id) from unnest(ids) as id) end as records
            from (select field, value, array_agg(d.record_id) as ids,
                         case count(*) when count(number) then 'number' when count(moment) then 'date' else 'text' end as kind,
                         case when value is not null then null
                              when count(*) = count(number) then jsonb_build_array(min(number), max(number))
                              when count(*) = count(moment) then jsonb_build_array(min(moment), max(moment)) end as bounds
                  from readable_copies(generation, allowed) as d join field_values f on f.document_id = d.id
                  group by grouping sets (field, (field, value))) as gathered
        ), fields as (
            select field, records, kind, bounds from counted where value is null order by 2 desc, 1 limit 200
        ), common as (
            select field, (array_agg(value order by records desc, value))[:10] as commonest
            from counted where length(value) <= 200 group by field
        )
        select field collate "default", kind, records, coalesce(commonest, '{}') collate "default", bounds -> 0, bounds -> 1
        from fields left join common using (field) order by records desc, field;
end $$;

-- The commonest entities whose names start so. Each has the spelling and the type that most visible records give it.
create or replace function list_entities(head jsonb, allowed text[] default null, prefix text default null, k integer default 100)
returns table (key text, name text, type text, documents bigint, spellings text[])
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    generation generations := readable_generation(head);
begin
    if (k between 1 and 1000) is not true then
        raise 'A list holds from 1 to 1,000 entities.' using errcode = 'KH002';
    end if;
    return query
        select m.key collate "default", mode() within group (order by m.name), mode() within group (order by m.type),
               count(distinct m.record_id), (array_agg(distinct m.name))[:10]
        from entity_mentions m
        where m.record_id in (select record_id from readable_copies(generation, allowed))
          and (prefix is null or starts_with(m.key, entity_key(prefix)))
        group by m.key order by 4 desc, m.key limit k;
end $$;

-- One row for each copy that passes the filters, which are those of a search. In the order of arrival, a cursor is a
-- copy's number. By date it is a place in the list, since a number would not say where a deleted copy stood.
create or replace function list_documents(
    head jsonb,
    workspaces text[] default null,
    filters jsonb default '{}',
    allowed text[] default null,
    after bigint default 0,
    k integer default 100,
    "order" text default 'arrival'
) returns setof listed_document
language plpgsql stable security definer set search_path from current set jit = off set random_page_cost = 1.1 as $$
declare
    generation generations := readable_generation(head);
    within text[] := workspaces_within(workspaces, allowed);
begin
    if (k between 1 and 1000) is not true then
        raise 'A page holds from 1 to 1,000 documents.' using errcode = 'KH002';
    elsif ("order" in ('arrival', 'newest')) is not true then
        raise 'The order of a list must be arrival or newest.' using errcode = 'KH002';
    end if;
    filters := checked_filters(filters, null, null, null);
    return query execute format($sql$
        select d.record_id, v.source, v.key, v.url, v.title, coalesce(v.date, v.changed_at), v.metadata,
               record_workspaces(d.record_id, $3), d.cursor, classification_of(d.record_id), entities_of(d.record_id, 20),
               v.date is null
        from (select * from (select d.id, d.record_id, %s as cursor from readable_copies($1, $2) as d
                             where d.record_id <> all($6) and coalesce(d.record_id = any($7), true) and %s) as passing
              where cursor > $4 order by cursor limit $5) as d,
             lateral (select * from visible_copies(d.record_id, $2) as v where v.id = d.id) as v
        order by d.cursor
    $sql$, case "order" when 'newest' then format('row_number() over (order by %s desc, d.id desc)', copy_date()) else 'd.id' end,
           coalesce(copy_test(filters), 'true'))
    using generation, within, allowed, coalesce(after, 0), k, left_out(generation, within, filters),
          chosen_records(generation.dataset, filters, null);
end $$;

-- How alike two names look, from 0 to 1: the share of letters and of pairs of letters that they have in common.
create or replace function likeness(one text, other text) returns real
language sql immutable as $$
    select count(*) filter (where sides = 2) / count(*)::real
    from (select count(distinct side) as sides
          from unnest(array[one, other]) with ordinality as given (name, side),
               concat(' ', lower(left(name, 100)), ' ') as padded,
               generate_series(1, length(padded) - 1) as place, generate_series(1, 2) as size
          group by substr(padded, place, size)) as pieces
$$;

create or replace function holds_documents(served generations, workspaces text[]) returns boolean
language sql stable as $$
    select exists (select from kh.content_item_workspaces w join kh.publications p using (record_id)
                   where w.dataset = served.dataset and w.workspace = any(workspaces) and p.generation = served.number
                     and record_id <> all((select kh.hidden_records(served))::bigint[]))
$$;

-- Names each workspace, source and field of some filters that the reader has no document for, with the nearest one that
-- it has. Null if all are known. What is out of bounds reads the same as what does not exist.
create or replace function unknown_names(
    head jsonb, workspaces text[] default null, filters jsonb default '{}', allowed text[] default null
) returns text
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
    most_named constant integer := 5;
    kind text;
    asked text;
    known text[];
    notices text[] := '{}';
begin
    filters := checked_filters(filters, null, null, null);
    if allowed is not null and not holds_documents(served, allowed) then
        return format('None of your workspaces (%s) holds a document.', left(array_to_string(allowed, ', '), 500));
    end if;
    for kind, asked in
        select 'workspace', unnest(workspaces)
        union select 'source', jsonb_path_query(filters, '$.sources[*]') #>> '{}'
        union select 'field', jsonb_object_keys(filters -> 'where')
        order by 1 desc, 2 limit 100
    loop
        if kind = 'workspace' then
            continue when holds_documents(served, workspaces_within(array[asked], allowed));
            known := array(select name from list_workspaces(head, allowed));
        elsif kind = 'source' then
            continue when exists (select from readable_copies(served, allowed) where source = asked);
            known := array(select name from list_sources(head, allowed));
        else
            continue when exists (select from readable_copies(served, allowed) as d
                                  join field_values f on f.document_id = d.id where field = asked);
            known := array(select distinct field from readable_copies(served, allowed) as d
                           join field_values f on f.document_id = d.id);
        end if;
        notices := notices || (format('No document that you may see has the %s "%s".', kind, left(asked, 200)) || coalesce(
            (select format(' The nearest is "%s".', name) from unnest(known) as name order by likeness(name, asked) desc, name limit 1),
            ''));
        exit when cardinality(notices) = most_named;
    end loop;
    return nullif(array_to_string(notices, ' '), '');
end $$;

-- Which of the optional things a reader can use: `classifications`, `entity_mentions`, `digests` and promoted `answers`.
create or replace function features(head jsonb, allowed text[] default null) returns text[]
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    generation generations := readable_generation(head);
    hidden bigint[] := hidden_records(generation);
begin
    return array(
        select name
        from (values ('classifications', exists (select from readable_copies(generation, allowed)
                                                 join classifications using (record_id))),
                     ('entity_mentions', exists (select from readable_copies(generation, allowed)
                                                 join entity_mentions using (record_id))),
                     ('digests', exists (select from interests i where i.dataset = generation.dataset
                                           and (allowed is null or i.workspace = any(allowed)))),
                     ('answers', exists (select from served_pairs(generation.number, generation.dataset, allowed, hidden)))
             ) as feature (name, is_held)
        where is_held or head -> 'enrichment' ? name);
end $$;
