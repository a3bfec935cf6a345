-- Dagster's unfinished backfills, so that commands can show that they wait, and can start them.
create table backfills (
    id      text primary key,
    sources text[] not null,                -- each as dataset/source
    started boolean not null default false  -- someone has asked for it not to wait for the night
);
