-- A sync that a command made without Dagster, until Dagster has recorded it. It names no document.
create table run_reports (
    dagster_run_id text primary key,
    dataset        text not null,
    lane           text not null,
    options        jsonb not null,
    steps          jsonb not null default '{}',     -- the result of each step that has ended
    started_at     timestamptz not null default now(),
    ended_at       timestamptz
);
