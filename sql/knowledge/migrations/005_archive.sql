-- A rebuilt server takes the archive's id, so that one which started afresh can be kept from overwriting it.
create table lineage (
    singleton  boolean primary key default true check (singleton),
    id         uuid not null default gen_random_uuid(),
    unfinished boolean not null default false   -- loaded from the archive, with its generations yet to be written
);
insert into lineage default values;
