-- Owners, review dates and expiry.

-- Its `review` setting, as {path: {every, owner}}. The empty path is the whole source.
alter table sources add column review jsonb;

alter table source_documents
    add column edited_at   timestamptz,                     -- when the hub last saw its text change
    add column rescheduled boolean not null default false;  -- that edit also changed `review_by`

-- Each time that a curator marked a text as reviewed. A text is known only by its mark, so a review follows it through
-- moves, merges and forks, and finds it again under a new number after a restore.
create table reviews (
    dataset     text not null,
    text_mark   bytea not null,
    reviewed_at timestamptz not null,
    reviewed_by text not null,
    met         date[] not null,            -- the dates that the text's copies asked for
    primary key (text_mark, reviewed_at)
);

-- One row for each served copy of a source that has a `review` setting. Triggers derive it.
create table review_dates (
    document_id bigint primary key,
    record_id   bigint not null,
    dataset     text not null,
    source      text not null,
    text_mark   bytea not null,
    is_alone    boolean not null,           -- its record has no other copy
    owner       text collate "C",
    review_by   date,
    due_at      timestamptz,
    expires_at  timestamptz,
    problem     text,                       -- with a date in its metadata
    key         text not null,              -- this and the next spare a long list a join
    seen        bigint not null             -- its conversion
);
create index on review_dates (dataset, owner, due_at, record_id);
create index on review_dates (record_id);
create index on review_dates (text_mark);
create index on review_dates (dataset, expires_at) include (record_id, is_alone) where expires_at is not null;

alter type hit add attribute review_overdue boolean;
