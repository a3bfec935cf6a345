-- A sync reads what has changed, and not the whole source.

-- The documents that are anything but plainly indexed. A query that asks for any one of these conditions can use it.
create index unsettled_documents on source_documents (dataset, source, id)
where todo is not null or missing_listings > 0 or rewritten or retry_at is not null or failed_stage is not null
   or record_id is null or hold is not null or is_held or left_prefix is not null;

-- Totals, which triggers keep.
create table source_sizes (
    dataset   text not null,
    source    text not null,
    documents bigint not null,
    with_text bigint not null,  -- those of them that have been published
    primary key (dataset, source)
);
create table served_sizes (
    generation integer not null,
    dataset    text not null,
    source     text not null,
    documents  bigint not null,
    chunks     bigint not null,  -- a record's count once, however many copies it has in the source
    records    bigint not null,
    primary key (generation, dataset, source)
);

-- Changes of a record's text are numbered, and a generation remembers up to which number it has them all.
alter table content_items add column revision bigint;
create index on content_items (dataset, revision) where revision is not null;
alter table generations add column level_with bigint;

-- A row in a change of totals. Its sign is 1 as it is now, and -1 as it was.
create type counted_document as (dataset text, source text, record_id bigint, has_text boolean, excluded boolean, sign integer);
create type counted_publication as (generation integer, record_id bigint, chunks integer, sign integer);
