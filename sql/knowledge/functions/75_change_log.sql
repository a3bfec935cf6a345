-- Notes how each commit changes what is served. Triggers only collect the records that may have changed. At the commit,
-- each workspace's view of them is compared with its last, so no workspace hears of a change that it cannot see.

-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
create or replace function log_changes(records bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off
set enable_seqscan = off set timezone = 'UTC' as $$
declare
    served generations;
    hidden bigint[];
    this_commit bigint;
    is_news boolean := false;
    has_labels boolean;
begin
    if records = '{}' then
        return;
    end if;
    -- Held to the end of the transaction, so that commits become visible in the order of their numbers.
    perform pg_advisory_xact_lock(hashtextextended('changes', 0));
    has_labels := exists (select from classifications) or exists (select from entity_mentions);
    select max(ordinal) + 1 into this_commit from change_commits;
    -- A record also shows which other supersedes it.
    records := array(with recursive affected (id) as (
                         select unnest(records)
                         union
                         select older from near_duplicates join affected on newer = id where state = 'confirmed')
                     table affected);

    for served in select * from generations
                  where dataset in (select dataset from content_items where id = any(records)) loop
        hidden := hidden_records(served);
        with views as (
            select p.record_id, audience.workspace, hashtextextended(jsonb_build_array(
                       (select jsonb_build_array(content_hash, pages) from conversions where id = p.conversion_id),
                       (select jsonb_agg(jsonb_build_array(source, key, url, title, author, date, metadata)
                                         order by missing, id)
                        from visible_copies(p.record_id, audience.allowed)),
                       case when audience.allowed is null then own.workspaces end, own.labels,
                       case when exists (select from near_duplicates where older = p.record_id and state = 'confirmed')
                            then successor(served, p.record_id, audience.allowed) end)::text
                       -- A version's number can change alone, as when a copy takes over the past of one that has gone.
                       || coalesce((select version::text from versions_of(p.record_id, p.record_id, null, audience.allowed)
                                    where own.has_past and served_until is null and version > 1), ''), 0) as digest
            from publications p,
                 lateral (select array(select workspace from content_item_workspaces w
                                       where w.record_id = p.record_id order by 1),
                                 case when has_labels then labels_of(p.record_id) end,
                                 (select max(version) > 1 from source_documents d where d.record_id = p.record_id)
                          offset 0) as own (workspaces, labels, has_past),
                 lateral (select '', null union all select name, array[name] from unnest(own.workspaces) as name)
                     as audience (workspace, allowed)
            where p.generation = served.number and p.record_id = any(records) and p.record_id <> all(hidden)
            union all
            select record_id, workspace, null from record_changes
            where record_id = any(records) and generation + 0 = served.number
        )
        insert into record_changes as known
        select record_id, served.number, workspace, served.dataset, max(digest), this_commit, this_commit
        from views group by record_id, workspace
        on conflict (record_id, generation, workspace) do update
            set digest = excluded.digest, changed_in = this_commit,
                added_in = case when known.digest is null then this_commit else known.added_in end
            where known.digest is distinct from excluded.digest;
        is_news := is_news or found;
    end loop;
    if is_news then
        insert into change_commits (ordinal) values (this_commit);
    end if;
end $$;

create or replace function log_touched_records() returns trigger
language plpgsql as $$
declare
    touched bigint[];
begin
    with taken as (delete from kh.touched_records returning records)
    select array(select unnest(records) from taken) into touched;
    perform kh.log_changes(touched);
    return null;
end $$;

create or replace function touch_records() returns trigger
language plpgsql as $$
begin
    insert into kh.touched_records select array_agg(record_id) from touched having count(record_id) > 0;
    return null;
end $$;

create or replace function touch_updated_copies() returns trigger
language plpgsql set enable_nestloop = off set jit = off as $$
begin
    insert into kh.touched_records
    select array_agg(o.record_id) || array_agg(n.record_id) from earlier o join later n using (id)
    where coalesce(o.conversion_id, n.conversion_id) is not null
      and (o.record_id, o.conversion_id, o.source, o.key, o.url, o.title, o.author, o.dated_at, o.metadata, o.excluded,
           o.served_workspaces, o.withheld, o.linked, o.by_interest, o.missing_listings > 0, o.corrected_title, o.corrected_date,
           o.version)
          is distinct from
          (n.record_id, n.conversion_id, n.source, n.key, n.url, n.title, n.author, n.dated_at, n.metadata, n.excluded,
           n.served_workspaces, n.withheld, n.linked, n.by_interest, n.missing_listings > 0, n.corrected_title, n.corrected_date,
           n.version)
    having count(*) > 0;
    return null;
end $$;

create or replace function touch_superseded() returns trigger
language plpgsql as $$
begin
    if 'confirmed' in (old.state, new.state) then
        insert into kh.touched_records values (array[old.older, new.older]);
    end if;
    return null;
end $$;

-- A dropped generation leaves only the rows that no other has, which tell an old cursor what has gone.
create or replace function forget_changes() returns trigger
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(hashtextextended('changes', 0));
    delete from kh.record_changes own using kh.record_changes other
    where own.generation = old.number and other.generation <> old.number
      and (other.record_id, other.workspace) = (own.record_id, own.workspace);
    update kh.record_changes set digest = null where generation = old.number;
    return null;
end $$;

create or replace trigger new_publications_touch after insert on publications
    referencing new table as touched for each statement execute function touch_records();
create or replace trigger updated_publications_touch after update on publications
    referencing new table as touched for each statement execute function touch_records();
create or replace trigger deleted_publications_touch after delete on publications
    referencing old table as touched for each statement execute function touch_records();
create or replace trigger new_workspaces_touch after insert on content_item_workspaces
    referencing new table as touched for each statement execute function touch_records();
create or replace trigger lost_workspaces_touch after delete on content_item_workspaces
    referencing old table as touched for each statement execute function touch_records();
create or replace trigger updated_copies_touch after update on source_documents
    referencing old table as earlier new table as later for each statement execute function touch_updated_copies();
create or replace trigger deleted_copies_touch after delete on source_documents
    referencing old table as touched for each statement execute function touch_records();
create or replace trigger new_enrichments_touch after insert on enrichments
    referencing new table as touched for each statement execute function touch_records();
create or replace trigger updated_enrichments_touch after update on enrichments
    referencing new table as touched for each statement execute function touch_records();
create or replace trigger decided_pairs_touch after insert or update or delete on near_duplicates
    for each row execute function touch_superseded();

-- These wait for the commit, when the transaction needs no other lock. Such triggers cannot be replaced.
do $$
begin
    create constraint trigger touched_records_are_logged after insert on touched_records
        initially deferred for each row execute function log_touched_records();
    create constraint trigger dropped_generations_are_forgotten after delete on generations
        initially deferred for each row execute function forget_changes();
exception when duplicate_object then
    null;
end $$;

-- Those that were published before there were triggers.
select log_changes(array(select record_id from publications except select record_id from record_changes));
