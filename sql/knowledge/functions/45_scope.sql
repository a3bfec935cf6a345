-- Which records a search may return.

-- The workspaces that were asked for and are allowed. Null is no limit.
create or replace function workspaces_within(asked text[], allowed text[]) returns text[]
language sql immutable as $$
    select case when allowed is null then asked when asked is null then allowed else kh.common(asked, allowed) end
$$;

-- Those records of a scope that have the numbers and the classifications which the filters name. Null is all records.
create or replace function chosen_records(dataset text, filters jsonb, scope bigint[]) returns bigint[]
language plpgsql stable set plan_cache_mode = force_custom_plan as $$
declare
    labels constant text[] := array['content_type', 'primary_domain', 'primary_subtopic'];
begin
    if filters ? 'ids' then  -- a merged record's number stands for the one that it became
        scope := array(select distinct coalesce(i.merged_into, i.id) from content_items i
                       where i.id = any(array(select jsonb_array_elements(filters -> 'ids')::bigint))
                         and i.dataset = chosen_records.dataset
                         and (scope is null or coalesce(i.merged_into, i.id) = any(scope)));
    end if;
    if not filters ?| labels then
        return scope;
    end if;
    return array(select c.record_id from classifications c
                 where c.dataset = chosen_records.dataset and (scope is null or c.record_id = any(scope))
                   and to_jsonb(c) @> (select jsonb_object_agg(key, value) from jsonb_each(filters) where key = any(labels)));
end $$;

-- The records that pass the workspaces and filters, or null where nothing narrows the search. One copy must pass
-- every filter, and be open to those workspaces. Where `among` is given, only those records are looked at.
create or replace function search_scope(dataset text, workspaces text[], filters jsonb, among bigint[] default null)
returns bigint[]
language plpgsql stable set plan_cache_mode = force_custom_plan as $$
#variable_conflict use_variable
declare
    test text := copy_test(filters);
    scope bigint[] := among;
begin
    -- With `among`, each test is a subquery, so that it is put to those records and never joined with all that pass.
    if workspaces is not null and among is not null then
        scope := array(select distinct w.record_id from content_item_workspaces w
                       where w.record_id = any(among) and (select w.workspace = any(workspaces)));
    elsif cardinality(workspaces) = 1 then  -- no record can come twice
        scope := array(select w.record_id from content_item_workspaces w
                       where w.dataset = dataset and w.workspace = any(workspaces));
    elsif workspaces is not null then
        scope := array(select distinct w.record_id from content_item_workspaces w
                       where w.dataset = dataset and w.workspace = any(workspaces));
    end if;
    if test is not null then
        execute format(case when among is null
                            then 'select array(select record_id from open_copies($1, $2) as d
                                               where coalesce(record_id = any($3), true) and %s)'
                            else 'select array(select record_id from open_copies($1, $2) as d
                                               where record_id = any((select $3)::bigint[]) and (select %s))' end, test)
            into scope using dataset, workspaces, scope;
    end if;
    return chosen_records(dataset, filters, scope);
end $$;

-- How many records a search lists as its scope, where it could test its candidates instead.
create or replace function most_listed() returns integer
language sql immutable parallel safe as $$
    select 5000
$$;

-- The share of the records that pass, judged from a sample, if they are too many to list and common enough to be met
-- among any query's candidates. Otherwise null.
create or replace function broad_share(generation generations, workspaces text[], filters jsonb) returns real
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    is_filtered constant boolean := filters - 'include_superseded' <> '{}';
    -- A workspace's records are listed from one index, where a filter reads each copy.
    most constant integer := most_listed() * case when is_filtered then 1 else 4 end;
    records bigint;
    sample bigint[];
    share real;
begin
    if (workspaces is null and not is_filtered) or filters ? 'ids' then
        return null;
    end if;
    records := (select sum(s.records) from served_sizes s where s.generation = (broad_share.generation).number);
    if coalesce(records, 0) <= most then
        return null;
    end if;
    sample := array(
        with published as not materialized (
            select record_id from publications p where p.generation = (broad_share.generation).number)
        select distinct (select min(record_id) from published where record_id >= first + (last - first) * step / 39)
        from (select min(record_id), max(record_id) from published) as ends (first, last), generate_series(0, 39) as step);
    share := (select count(distinct id) from unnest(search_scope(generation.dataset, workspaces, filters, sample)) as id)
             / cardinality(sample)::real;
    -- Short records may be many and still have few enough chunks to be searched in full.
    return case when share >= 0.2 and share * records > most and share * holding(generation.number, 0) > 6 * most_listed()
                then share end;
end $$;

-- How many chunks a scope holds. It only chooses a plan, so that of a large scope is judged from a sample.
create or replace function scope_size(generation generations, scope bigint[]) returns bigint
language plpgsql stable as $$
declare
    step integer := cardinality(scope) / 100 + 1;
    sample bigint[] := array(select scope[place] from generate_series(1, cardinality(scope), step) as place);
begin
    return step * (select coalesce(sum(p.chunks), 0) from publications p
                   where p.generation = (scope_size.generation).number and p.record_id = any(sample));
end $$;

-- Older versions leave a search wherever their successor stands in for them.
create or replace function superseded(generation generations, workspaces text[]) returns bigint[]
language sql stable as $$
    select array(
        select n.older from kh.near_duplicates n
        where n.dataset = generation.dataset and n.state = 'confirmed'
          and n.newer <> all((select kh.hidden_records(generation))::bigint[])
          and exists (select from kh.publications p
                      where p.generation = (superseded.generation).number and p.record_id = n.newer)
          and not exists (
              select from kh.content_item_workspaces w
              where w.record_id = n.older and w.workspace = any(workspaces) and not exists (
                  select from kh.content_item_workspaces v where v.record_id = n.newer and v.workspace = w.workspace)))
$$;

-- The records that a generation holds and that these filters do not return, whatever the scope.
create or replace function left_out(generation generations, workspaces text[], filters jsonb) returns bigint[]
language plpgsql stable as $$
begin
    if filters -> 'include_superseded' = 'true' then
        return kh.hidden_records(generation);
    end if;
    return kh.hidden_records(generation) || kh.superseded(generation, workspaces) || kh.expired(generation.dataset, workspaces);
end $$;
