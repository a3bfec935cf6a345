-- What readers asked. A row is a search, or a caller's mark on one hit. Neither the archive nor a backup holds it.
-- It has no key and refers to no table, so that a writer never waits for another's rows.
create table search_log (
    dataset     text not null,
    logged_at   timestamptz not null,
    expires_at  timestamptz not null,
    query       text,                           -- null for a mark whose search is not known
    hits        bigint[] not null,              -- records, best first
    notice      text,
    is_weak     boolean not null default false, -- nothing matched well
    useful      boolean,                        -- null unless it is a mark
    fingerprint text,                           -- of the recipe that made the vector
    embedding   halfvec                         -- a weak search's, by which it is grouped with others
);
create index on search_log (expires_at);
-- The planner's samples would outlive the rows.
alter table search_log alter query set statistics 0, alter notice set statistics 0, alter embedding set statistics 0;
