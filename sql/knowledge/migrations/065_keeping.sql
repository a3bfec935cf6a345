-- The kinds of kept rows that have changed since they were last copied to the archive. No two transactions share a row,
-- so none waits for another.
create table kept_changes (
    folder      text not null,
    transaction bigint not null default txid_current(),
    primary key (folder, transaction)
);

-- The archive's stamp when this server last knew of all its kept objects. At first it matches no archive's.
create table kept_stamp (
    singleton boolean primary key default true check (singleton),
    stamp     uuid default gen_random_uuid()
);
insert into kept_stamp default values;

-- When the archive that this server was rebuilt from was made.
alter table lineage add column archived_at timestamptz;

-- The title, author, date and metadata of a feed entry's edit, until that is published.
alter table source_documents add column next_labels jsonb;
alter table source_documents alter next_labels set statistics 0;
