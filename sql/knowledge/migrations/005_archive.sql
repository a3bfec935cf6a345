-- A rebuilt server takes the archive's id, so that one which started afresh can be kept from overwriting it.
create table lineage (
    singleton  boolean primary key default true check (singleton),
    id         uuid not null default gen_random_uuid(),
    unfinished boolean not null default false   -- loaded from the archive, with its generations yet to be written
);
insert into lineage default values;

-- The marks of versions that have left the cache, so that a later withdrawal still keeps them out.
create table record_marks (
    record_id bigint not null references content_items on delete cascade,
    mark      bytea not null,
    primary key (record_id, mark)
);
