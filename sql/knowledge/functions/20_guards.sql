-- A held change stays held, whichever program asks.
create or replace function refuse_held_change() returns trigger
language plpgsql as $$
begin
    raise 'This change is held at the brake: release it with `kh approve`.' using errcode = 'KH003';
end $$;

create or replace trigger held_documents_stay before delete on source_documents
    for each row when (old.hold is not null) execute function refuse_held_change();
create or replace trigger held_documents_keep_their_text before update of conversion_id on source_documents
    for each row when (old.hold is not null and new.conversion_id = old.next_conversion_id)
    execute function refuse_held_change();

-- A key as it was given. Where several pushed documents have one key, the stored ones differ in an ending.
create or replace function shown_key(key text) returns text
language sql immutable parallel safe as $$
    select split_part(key, E'\x1e\x1f', 1)
$$;

-- The worker owns few of the tables that it fills, and the planner must hear of a large load at once.
create or replace function refresh_statistics(tables regclass[]) returns void
language plpgsql security definer set search_path from current set default_statistics_target = 10 as $$
begin
    execute 'analyze (skip_locked) ' || array_to_string(tables, ', ');
end $$;
