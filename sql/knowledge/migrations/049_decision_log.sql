-- Who decided what in the inspector, and when. It names documents by number alone, so it can outlast their erasure.
create table decision_log (
    id         uuid primary key default gen_random_uuid(),  -- random, so that a restore can merge two logs
    decided_at timestamptz not null default now(),
    decided_by text not null,
    dataset    text not null,
    summary    text not null,
    records    bigint[] not null,
    has_ended  boolean not null default true                -- a line is written first, so no kill leaves a decision without one
);
create index on decision_log (decided_at);
create index on decision_log using gin (records);

-- What a promoted pair's document said before it changed, for the curator who reviews it.
alter table q_a_pairs add column approved_answer text;
alter table q_a_pairs alter approved_answer set statistics 0;
