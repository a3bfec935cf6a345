alter table sources add column finds_duplicates boolean not null default true;

alter table near_duplicates
    add column decided_by text,             -- null where the hub decided
    add column decided_at timestamptz,
    add column is_retracted boolean not null default false;  -- no longer proposed, and kept only for its decision

-- What differs between two texts, which takes a while to work out. It quotes both, and so goes with either.
create table pair_differences (
    older_conversion bigint not null references conversions on delete cascade,
    newer_conversion bigint not null references conversions on delete cascade,
    differences      jsonb not null,
    primary key (older_conversion, newer_conversion)
);
create index on pair_differences (newer_conversion);
