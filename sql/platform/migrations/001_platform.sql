-- The platform server holds intent. Nothing here names a document, except by record number or HMAC.

create table hub (
    singleton   boolean primary key default true check (singleton),
    id          uuid not null default gen_random_uuid(),
    created_at  timestamptz not null default now(),
    key_check   bytea,                      -- shows that the id key is the one that made the marks
    last_record bigint not null default 0   -- keeps a restored knowledge server from reusing a number
);
insert into hub default values;

create table catalog_versions (
    number      integer generated always as identity primary key,
    recorded_at timestamptz not null default now(),
    recorded_by text not null,
    content     jsonb not null,
    deletion    jsonb                       -- {dataset, source, reason}, where this version deletes something
);

create table datasets (
    name             text primary key,
    requested_recipe text not null          -- a build is requested when this changes, so a rollback sticks
);

-- Names that were deleted on purpose. A kh.yaml that still holds one recreates nothing.
create table deletions (
    dataset text not null,
    source  text not null,                  -- '' for the dataset itself
    version integer not null references catalog_versions,
    applied boolean not null default false,
    primary key (dataset, source)
);

create table generations (
    number       integer generated always as identity primary key,
    dataset      text not null,
    fingerprint  text not null,
    space        text not null,
    recipe       jsonb not null,
    state        text not null check (state in ('waiting', 'building', 'ready', 'active', 'retired', 'dropped')),
    checks       jsonb,
    created_at   timestamptz not null default now(),
    activated_at timestamptz,
    retired_at   timestamptz
);
create unique index one_active_generation on generations (dataset) where state = 'active';
create unique index one_coming_generation on generations (dataset) where state in ('waiting', 'building', 'ready');

-- A lane is a source's name, or @build or @upkeep.
create table runs (
    id             bigint generated always as identity primary key,
    dataset        text not null,
    lane           text not null,
    state          text not null
                   check (state in ('queued', 'waiting', 'running', 'succeeded', 'failed', 'cancelled')),
    nightly        boolean not null default false,
    listed         boolean not null default false,  -- whoever queued it has made its listing
    dagster_run_id text,
    counts         jsonb not null default '{}',
    error          text,
    created_at     timestamptz not null default now(),
    requested_at   timestamptz,
    started_at     timestamptz,
    ended_at       timestamptz
);
create unique index one_run_of_each_open_state on runs (dataset, lane, state)
    where state in ('queued', 'waiting', 'running');
create index on runs (dataset, lane, ended_at);
create index on runs (dagster_run_id);

-- The leases of Dagster runs at work. Between the steps of a run that spans machines there is no process.
create table workers (
    dagster_run_id text primary key,
    host           text not null,
    pid            integer,
    lease_until    timestamptz not null,
    dead           boolean not null default false
);

create table withdrawals (
    number       bigint primary key,
    dataset      text not null,
    withdrawn_on date not null,
    marks        bytea[] not null
);

-- Faults that stand. Each alerts once when it is raised and once when it clears.
create table faults (
    key       text primary key,
    title     text not null,
    advice    text not null,
    raised_at timestamptz not null default now(),
    announced boolean not null default false,
    cleared   boolean not null default false
);
