-- A pushed document has no source to come back from, so each put and delete is dated and copied to the archive.

-- When each slot of a push source was last written. One that `pushed_documents` lacks is empty.
create table push_log (
    dataset    text not null,
    source     text not null,
    key_mark   bytea not null,
    written_at timestamptz not null,
    segment    text,                        -- the archive's object that holds this state; null until it is sent
    digest     text,                        -- of the state as it was sent
    primary key (key_mark, source),
    foreign key (dataset, source) references sources on delete cascade
) with (fillfactor = 70);
create index on push_log (segment);

-- The archive's segments that this server has written or read.
create table push_segments (
    name    text primary key,
    entries integer not null default 0,
    weight  bigint not null default 0       -- about its bytes before they are packed
);

-- A document that came back without its original has these until it is listed.
alter table pushed_documents
    add column recovered_conversion_id bigint references conversions on delete cascade,
    add column was_served              boolean not null default false;
create index on pushed_documents (recovered_conversion_id) where recovered_conversion_id is not null;

-- The latest of the platform server's retractions that this server has carried out.
alter table lineage add column last_retraction timestamptz not null default 'epoch';

-- Logs what release 2.0.0 stored, which has no dates. It also runs when an archive of that release is loaded.
-- What is left of a deleted document names no source, so it is logged in each that may be a push source and lacks it.
create function log_undated_pushes() returns void
language sql set search_path from current as $$
    insert into push_log (dataset, source, key_mark, written_at)
    select dataset, source, key_mark, 'epoch'::timestamptz from pushed_documents
    union
    select s.dataset, s.name, r.key_mark, 'epoch' from released_slots r, sources s
    where not exists (select from source_documents d where (d.dataset, d.source) = (s.dataset, s.name) and not d.excluded)
    union
    select s.dataset, s.source, gone.key_mark, 'epoch'
    from (select distinct dataset, source from pushed_documents) as s,
         (select key_mark from released_slots union select marks[1] from tombstones) as gone
$$;
select log_undated_pushes();
