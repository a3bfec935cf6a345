-- Access follows the text. Programs say what a listing gave and what was published, and these triggers alone decide
-- who may find a record.

create or replace function common(one text[], other text[]) returns text[]
language sql immutable parallel safe as $$
    select array(select name from unnest(one) as name where name = any(other))
$$;

create or replace function apart_from(one text[], other text[]) returns text[]
language sql immutable parallel safe as $$
    select array(select name from unnest(one) as name where name <> all(other))
$$;

-- The listed workspaces are those of the listed version. While any other is being served, its readers can only dwindle.
create or replace function follow_the_text() returns trigger
language plpgsql as $$
begin
    new.served_workspaces := case
        when new.conversion_id is null then '{}'
        when new.served_input = new.input_hash and new.missing_listings = 0 then new.workspaces
        else kh.common(kh.common(old.served_workspaces, new.served_workspaces), new.workspaces) end;
    -- If the next listing brings another version, these were lost with that one, and did hold this one.
    if not old.served_workspaces <@ new.served_workspaces then
        new.former_workspaces := new.former_workspaces
                                 || kh.apart_from(old.served_workspaces, new.served_workspaces || old.withheld);
    end if;
    return new;
end $$;

-- A row with a text and no served input is one that upgrade_format_1 is filling in.
create or replace trigger access_follows_the_text before update on source_documents for each row
    when ((old.conversion_id is null or old.served_input is not null)
          and (new.workspaces <> '{}' or new.served_workspaces <> '{}'))
    execute function follow_the_text();

-- An interest gives its workspace one version of a feed's entry. So an edit's labels wait until its text is published.
create or replace function hold_labels() returns trigger
language plpgsql as $$
begin
    if new.conversion_id is null or new.served_input = new.input_hash then
        if new.input_hash = old.input_hash then
            new := jsonb_populate_record(new, old.next_labels);
        end if;
        new.next_labels := null;
    elsif (new.input_hash, new.title, new.author, new.dated_at, new.metadata)
          is distinct from (old.input_hash, old.title, old.author, old.dated_at, old.metadata) then
        new.next_labels := jsonb_build_object('title', new.title, 'author', new.author, 'dated_at', new.dated_at,
                                              'metadata', new.metadata);
        new.title := old.title;
        new.author := old.author;
        new.dated_at := old.dated_at;
        new.metadata := old.metadata;
    end if;
    return new;
end $$;

create or replace trigger labels_wait_for_the_text before update on source_documents for each row
    when (old.next_labels is not null
          or (new.served_input <> new.input_hash and new.conversion_id is not null and starts_with(new.converter, 'entry/')))
    execute function hold_labels();

-- The workspaces that may see a copy's own name and metadata, unless its record was unlinked from them.
create or replace function open_to(copy source_documents) returns text[]
language sql immutable parallel safe as $$
    select case when copy.withheld = '{}' then copy.served_workspaces
                else kh.apart_from(copy.served_workspaces, copy.withheld) end || copy.linked || copy.by_interest
$$;

-- A record is in the workspaces of its served copies, less those that it was unlinked from.
create or replace function relink(records bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set enable_nestloop = off
set jit = off as $$
declare
    widened bigint[];
begin
    if records = '{}' then
        return;
    end if;
    with wanted as (
        select record_id, dataset, unnest(open_to(d) || shared_links) as workspace from source_documents d
        where record_id = any(records) and conversion_id is not null and not excluded
        except
        select record_id, dataset, workspace from unlinks join content_items on id = record_id
        where record_id = any(records) and id = any(records)
    ), lost as (
        delete from content_item_workspaces w
        where record_id = any(records)
          and not exists (select from wanted where (wanted.record_id, wanted.workspace) = (w.record_id, w.workspace))
    ), gained as (
        insert into content_item_workspaces select * from wanted on conflict do nothing returning record_id
    )
    select array(select distinct record_id from gained) into widened;

    -- The newcomers must find neither an earlier version in a generation that lags, nor the labels that it was given.
    update publications p set outdated = true
    where generation = any(array(select number from generations)) and record_id = any(widened)
      and not exists (select from source_documents d
                      where d.record_id = any(widened) and d.record_id = p.record_id
                        and coalesce(d.corrected_conversion_id, d.conversion_id) = p.conversion_id);
    delete from classifications c
    where record_id = any(widened)
      and (exists (select from publications p
                   where p.generation = any(array(select number from generations)) and outdated
                     and p.record_id = c.record_id)
           or not exists (select from enrichments e
                          where e.record_id = any(widened) and (e.record_id, e.task) = (c.record_id, 'classifications')));
end $$;

create or replace function relink_updated() returns trigger
language plpgsql set search_path from current set enable_nestloop = off set jit = off as $$
declare
    records bigint[];
begin
    with changed as materialized (
        select id, array[o.record_id, n.record_id] as records, n.source, o.key_mark, n.input_mark, n.left_prefix, n.withheld,
               o.workspaces as was_listed, n.workspaces as listed, o.served_workspaces as was_served,
               case when n.excluded and not o.excluded then '{}' else n.served_workspaces end as served
        from earlier o join later n using (id)
        where o.workspaces || o.linked || o.shared_links || o.by_interest
              || n.workspaces || n.linked || n.shared_links || n.by_interest <> '{}'
          and ((o.record_id, o.conversion_id is null, o.workspaces, o.served_workspaces, o.withheld, o.excluded, o.linked,
                o.shared_links, o.by_interest)
               is distinct from
               (n.record_id, n.conversion_id is null, n.workspaces, n.served_workspaces, n.withheld, n.excluded, n.linked,
                n.shared_links, n.by_interest)
               or (n.withheld <> '{}' and o.input_mark <> n.input_mark))
    ), noted as (
        insert into narrowings (document_id, workspace, source, key_mark, input_mark, left_prefix)
        select distinct id, lost, source, key_mark, input_mark, case when lost = any(withheld) then left_prefix end
        from changed, unnest(apart_from(was_listed, listed) || apart_from(was_served, served) || withheld) as lost
        where not (was_listed <@ listed and was_served <@ served and withheld = '{}')
        on conflict (document_id, workspace) do update
        set narrowed_at = now(), is_shared = false, key_mark = excluded.key_mark, input_mark = excluded.input_mark,
            source = excluded.source, left_prefix = excluded.left_prefix
    )
    select array(select distinct unnest(changed.records) from changed) into records;
    perform relink(records);
    return null;
end $$;

create or replace function relink_touched() returns trigger
language plpgsql as $$
begin
    perform kh.relink(array(select distinct record_id from touched));
    return null;
end $$;

create or replace trigger updated_copies_relink after update on source_documents
    referencing old table as earlier new table as later for each statement execute function relink_updated();
create or replace trigger deleted_copies_relink after delete on source_documents
    referencing old table as touched for each statement execute function relink_touched();
create or replace trigger new_unlinks_relink after insert on unlinks
    referencing new table as touched for each statement execute function relink_touched();
create or replace trigger lifted_unlinks_relink after delete on unlinks
    referencing old table as touched for each statement execute function relink_touched();

-- The records that a generation holds and that no reader may find in it.
create or replace function hidden_records(generation generations) returns bigint[]
language sql stable as $$
    select array(
        select d.record_id from kh.source_documents d
        where d.dataset = (hidden_records.generation).dataset and d.excluded and not exists (
            select from kh.source_documents other where other.record_id = d.record_id and not other.excluded)
        union
        select p.record_id from kh.publications p
        where p.generation = (hidden_records.generation).number and p.outdated
          and p.conversion_id is distinct from (select i.conversion_id from kh.content_items i where i.id = p.record_id))
$$;
