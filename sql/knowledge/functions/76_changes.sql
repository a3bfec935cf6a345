-- Tells a reader what has changed since its cursor.

-- Ends a cursor, so that one which was cut short, or is of another hub or dataset, is refused.
create or replace function cursor_check(head jsonb, body text) returns text
language sql immutable as $$
    select left(md5(concat_ws('/', head ->> 'platform', head ->> 'dataset', body)), 8)
$$;

-- Commits go by their tokens, which say nothing of how much happens in other workspaces.
create or replace function cursor_text(head jsonb, place change_cursor) returns text
language sql stable as $$
    select body || '-' || kh.cursor_check(head, body)
    from concat_ws('-', place.scope, place.generation, place.sweep,
                   (select token from kh.change_commits where ordinal = place.since),
                   (select token from kh.change_commits where ordinal = place.until),
                   (select token from kh.change_commits where ordinal = place.seen), place.after, place.highest) as body
$$;

-- A commit that this server does not know is null.
create or replace function read_cursor(head jsonb, cursor text) returns change_cursor
language plpgsql stable as $$
declare
    parts text[] := regexp_match(
        cursor, '^((\w+)-([0-9]{1,9})-(changed|known|all)-(\w+)-(\w+)-(\w+)-([0-9]{1,18})-([0-9]{1,18}))-(\w+)$');
begin
    if (parts[10] = kh.cursor_check(head, parts[1])) is not true then
        raise 'That is not a cursor of this dataset: pass the last one as it is, or none to start again.'
            using errcode = 'KH002';
    end if;
    return (parts[2], parts[3], parts[4], (select ordinal from kh.change_commits where token = parts[5]),
            (select ordinal from kh.change_commits where token = parts[6]),
            (select ordinal from kh.change_commits where token = parts[7]), parts[8], parts[9])::kh.change_cursor;
end $$;

-- The next records of a round, in order. Null is no limit.
create or replace function round_records(dataset text, workspaces text[], place change_cursor, k bigint) returns bigint[]
language plpgsql stable set plan_cache_mode = force_custom_plan as $$
begin
    if place.sweep = 'changed' then
        return array(select distinct record_id from kh.record_changes
                     where generation = place.generation and workspace = any(workspaces) and changed_in > place.since
                       and record_id > place.after order by 1 limit k);
    end if;
    return array((select distinct record_id from kh.record_changes c
                  where c.dataset = round_records.dataset and workspace = any(workspaces) and record_id > place.after
                  order by 1 limit k)
                 union
                 select generate_series(place.after + 1, least(place.highest, place.after + k)) where place.sweep = 'all'
                 order by 1 limit k);
end $$;

-- A round goes through the changed records in the order of their numbers, k to a page. What is committed meanwhile
-- comes in the next round.
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
create or replace function changes(head jsonb, since text default null, allowed text[] default null, k integer default 10000)
returns change_page
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
    workspaces text[] := case when allowed is null then '{""}'
                              else array(select distinct unnest(array_remove(allowed, '')) order by 1) end;
    scope text := left(md5(workspaces::text), 8);
    place change_cursor := (scope, served.number, 'changed', 0, 0, 0, 0, 0);
    newest bigint := (select coalesce(max((select max(changed_in) from record_changes
                                           where generation = served.number and workspace = name)), 0)
                      from unnest(workspaces) as name);
    records bigint[];
    page change_page;
begin
    if k < 1 then
        raise 'A page holds one record or more.' using errcode = 'KH002';
    elsif since is not null then
        place := read_cursor(head, since);
    end if;
    if place.seen is null or place.scope <> scope then
        -- After a restore, or under other limits, nothing says what the reader holds. So every number that it may have
        -- been given is accounted for. Those that it cannot see are all removed alike, which tells it nothing of them.
        place := (scope, served.number, 'all', 0, 0, 0, 0, place.highest);
    elsif place.generation <> served.number then
        place := (scope, served.number, case place.sweep when 'all' then 'all' else 'known' end, 0, 0, place.seen, 0,
                  place.highest);
    end if;
    if place.after = 0 then
        place.until := newest;
    end if;

    records := round_records(served.dataset, workspaces, place, k::bigint + 1);
    page.more := coalesce(cardinality(records) > k, false);
    records := records[:coalesce(k, cardinality(records))];
    select coalesce(array_agg(id order by id) filter (where is_there and not was_there), '{}'),
           coalesce(array_agg(id order by id) filter (where is_there and was_there), '{}'),
           coalesce(array_agg(id order by id) filter (where not is_there), '{}')
    into page.added, page.changed, page.removed
    from unnest(records) as id, lateral (
        select count(digest) > 0 as is_there,
               case when place.sweep <> 'changed' then id <= place.highest
                    else bool_or(added_in <= place.since and (digest is not null or changed_in > place.since)) end as was_there
        from record_changes where record_id = id and generation + 0 = served.number and workspace = any(workspaces)) as known;

    place.seen := greatest(place.seen, newest);
    place.highest := greatest(place.highest, records[cardinality(records)]);
    if page.more then
        place.after := records[k];
    else
        place := (scope, served.number, 'changed', place.until, place.until, place.seen, 0, place.highest);
    end if;
    page.cursor := cursor_text(head, place);
    return page;
end $$;
