-- Versions. Each copy has its own line of them, which therefore follows it through moves, merges and forks.

-- When a copy's version was first served. For one that an earlier release published, its conversion says.
create or replace function served_since(copy source_documents) returns timestamptz
language sql stable as $$
    select coalesce(copy.served_from, (select created_at from kh.conversions where id = copy.conversion_id))
$$;

-- The version that a copy is serving, as it would be kept if it were replaced now.
-- A listed title may already be that of the next version, so the title is the text's own.
create or replace function present_version(copy source_documents) returns earlier_versions
language sql stable as $$
    select copy.id, copy.version, copy.record_id, coalesce(copy.corrected_conversion_id, copy.conversion_id),
           kh.served_since(copy), now(),
           array(select unnest(kh.open_to(copy) || copy.shared_links || copy.former_workspaces)
                 except select workspace from kh.unlinks where record_id = copy.record_id),
           coalesce(copy.corrected_title, (select title from kh.conversions where id = copy.conversion_id)),
           copy.corrected_conversion_id is not null
$$;

create or replace function keep_replaced_version() returns trigger
language plpgsql as $$
declare
    replaced kh.earlier_versions;
begin
    if old.conversion_id is null then
        new.served_from := coalesce(old.served_from, now());
        return new;
    end if;
    replaced := kh.present_version(old);
    if (select o.content_hash = n.content_hash from kh.conversions o, kh.conversions n
        where o.id = replaced.conversion_id and n.id = coalesce(new.corrected_conversion_id, new.conversion_id)) then
        new.served_from := replaced.served_from;
        return new;
    end if;
    insert into kh.earlier_versions select replaced.* where exists (select from kh.conversions where id = replaced.conversion_id);
    -- The text may have been served again since the night job found it unused.
    update kh.conversions set unused_since = null where id = replaced.conversion_id and unused_since is not null;
    new.version := old.version + 1;
    new.served_from := case when new.conversion_id is not null then now() end;
    new.former_workspaces := null;
    return new;
end $$;

-- Its name has it fire after the triggers of access and of corrections.
create or replace trigger versions_are_kept before update of conversion_id, correction_id on source_documents for each row
    when (coalesce(old.corrected_conversion_id, old.conversion_id)
          is distinct from coalesce(new.corrected_conversion_id, new.conversion_id))
    execute function keep_replaced_version();

-- Each heir takes a departed copy's place, and carries on its line unless it has one of its own.
-- The settings have each row looked up by its key, whatever the statistics say.
create or replace function carry_on(departures source_documents[], heirs bigint[]) returns void
language sql set enable_nestloop = on set enable_seqscan = off set jit = off as $$
    with carried as (
        update kh.source_documents d
        set version = (departed).version, served_from = least(kh.served_since(departed), kh.served_since(d)),
            correction_id = coalesce(d.correction_id, (departed).correction_id),
            edited_at = (departed).edited_at, rescheduled = (departed).rescheduled
        from (select unnest(departures) as departed, unnest(heirs) as heir) as pairs
        where d.id = heir and d.version = 1 and (d.conversion_id is null or d.record_id = (departed).record_id)
        returning (departed).id as departure, heir
    )
    update kh.earlier_versions set document_id = heir from carried where document_id = departure
$$;

-- A deleted copy's versions go with it, unless its record lives on in another. Of several, the earliest with a past counts.
create or replace function pass_on_versions() returns trigger
language plpgsql set enable_seqscan = off set jit = off as $$
begin
    perform kh.carry_on(array_agg(row(t.*)::kh.source_documents), array_agg(heir.id))
    from (select distinct on (record_id) * from touched
          where conversion_id is not null and (version > 1 or lapsed_at is not null) order by record_id, version = 1, id) as t,
         lateral (select id from kh.source_documents d
                  where d.record_id = t.record_id and d.conversion_id is not null and d.version = 1 order by id limit 1) as heir
    having count(*) > 0;
    delete from kh.earlier_versions where document_id = any(array(select id from touched where version > 1));
    return null;
end $$;

create or replace trigger deleted_copies_pass_on_versions after delete on source_documents
    referencing old table as touched for each statement execute function pass_on_versions();
