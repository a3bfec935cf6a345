-- Each copy's earlier versions, and what curators have corrected.

alter table source_documents
    add column version                 integer not null default 1,
    add column served_from             timestamptz,  -- of this version; null if an earlier release published it
    add column former_workspaces       text[],       -- lost since a listing last saw this version
    add column correction_id           uuid,         -- the one that holds, or that has lapsed and awaits review
    add column lapsed_at               timestamptz,
    add column corrected_conversion_id bigint,
    add column corrected_title         text,
    add column corrected_date          timestamptz;
create index on source_documents (dataset, source) where former_workspaces is not null;
create index on source_documents (record_id) where correction_id is not null;

-- A version gets its row when it is replaced, so a first ingest writes none.
create table earlier_versions (
    document_id   bigint not null,
    version       integer not null,
    record_id     bigint not null,       -- as it was then
    conversion_id bigint not null references conversions on delete cascade,
    served_from   timestamptz not null,
    served_until  timestamptz not null,
    workspaces    text[] not null,
    title         text,
    corrected     boolean not null,
    primary key (document_id, version)
);
create index on earlier_versions (conversion_id);

-- A correction belongs to an original, whichever copies hold that. One that was undone stays, and corrects nothing.
create table corrections (
    id            uuid primary key,
    dataset       text not null,
    originals     bytea[] not null,      -- what it knows its original by
    marks         bytea[] not null,      -- what a withdrawal knows that original by
    member_marks  bytea[] not null,
    transforms    text,                  -- those that have seen it
    conversion_id bigint references conversions on delete cascade,
    title         text,
    dated_at      timestamptz,
    decided_by    text not null,
    decided_at    timestamptz not null,
    reviewed      bytea[] not null default '{}',  -- the content hashes of the texts for which its lapse was accepted
    unused_since  timestamptz
);
create index on corrections using gin (originals) with (fastupdate = off);
create index on corrections using gin (marks) with (fastupdate = off);

-- The planner's samples would outlive a withdrawal.
alter table earlier_versions alter title set statistics 0;
alter table corrections alter title set statistics 0;

-- A correction has changed what these datasets' records serve, and their generations have yet to follow.
create table unpublished_corrections (
    id      bigint generated always as identity primary key,
    dataset text not null
);

-- The archive's copies of single rows that this server has written or read.
create table kept_objects (name text primary key);

alter type hit add attribute corrected boolean;
