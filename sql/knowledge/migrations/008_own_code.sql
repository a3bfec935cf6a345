-- What push sources hold, and what transforms need.

-- Each document or URL that was pushed and has not been deleted. This is what a push source lists.
create table pushed_documents (
    id         bigint generated always as identity,
    dataset    text not null,
    source     text not null,
    key        text not null,
    key_mark   bytea not null,
    is_page    boolean not null,            -- a URL to fetch
    name       text not null,               -- the file name that tells its format; empty for text
    input_hash bytea not null,
    input_mark bytea not null,
    converter  text not null,               -- as it was when the document was pushed
    stamp      text not null,               -- of all but its workspaces
    size       bigint not null,
    workspaces text[] not null,
    url        text,
    title      text,
    author     text,
    dated_at   timestamptz,
    metadata   jsonb,
    data       bytea,                       -- until it is converted
    primary key (dataset, source, id),
    unique (key_mark, source),
    foreign key (dataset, source) references sources on delete cascade
) with (fillfactor = 60);                   -- room for each row without its original, so that no index is written again
create index on pushed_documents (input_mark);

-- Where the hub holds the only copy, the conversion that stands in for the listed input.
alter table source_documents add column kept_conversion_id bigint;

-- The mark of the text as it was before the transforms, so that a withdrawal holds when they change.
alter table conversions add column original_mark bytea;

-- Set once an entry has let go of its original, after the transforms have run on it.
alter table feed_articles
    add column forgotten_size  integer,
    add column forgotten_title bytea;       -- the title's SHA-256
