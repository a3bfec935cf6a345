-- Interests, what matches them, readers' marks and digests. No table here holds a title, a URL or a passage.

-- The workspaces that interests give a feed's entry. regrant() alone writes it.
alter table source_documents add column by_interest text[] not null default '{}';

-- As the catalog last gave them. One that is reworded is a new row, so its old matches go at once.
create table interests (
    id        bigint generated always as identity primary key,
    dataset   text not null,
    workspace text not null,
    name      text not null,
    about     text not null,
    threshold double precision not null,
    sources   text[] not null,
    feeds     text[] not null,               -- those of its sources whose entries it grants
    judge     text,                          -- the chat model for its borderline entries
    queued_as text,                          -- the generation and the marks for which all was last queued
    unique (dataset, workspace, name)
);

-- The vectors of the interests' own words, and of the fixed sentences that show what unrelated texts score.
create table interest_vectors (
    dataset   text not null,
    space     text not null,
    text_hash bytea not null,
    embedding bytea not null,
    primary key (text_hash, space, dataset)
);

-- Each entry's title and summary as `keep.interests` scores them, in the binary forms of a halfvec and a sparsevec.
create table entry_teasers (
    article_id bigint primary key references feed_articles on delete cascade,
    input_hash bytea not null,
    dataset    text not null,
    space      text not null,
    text_hash  bytea not null,
    embedding  bytea not null,
    weights    bytea not null
);
create index on entry_teasers (text_hash);

-- The documents that wait to be scored.
create table interest_backlog (
    document_id bigint primary key,
    dataset     text not null,
    interests   bigint[]                     -- null for all
);

-- The documents that pass an interest, nearly pass it, or were marked. A row goes when its text changes.
create table interest_matches (
    interest_id   bigint not null references interests on delete cascade,
    document_id   bigint not null references source_documents on delete cascade,
    score         real not null default 0,
    chunk_key     bigint,                    -- the passage that matched best
    by_score      boolean not null default false,
    is_borderline boolean not null default false,
    was_asked     boolean not null default false,
    verdict       boolean,                   -- the chat model's, with its reason
    reason        text,
    mark          boolean,
    passes        boolean not null generated always as (
        coalesce(mark, case when is_borderline then verdict end, by_score)) stored,
    primary key (document_id, interest_id)
);
create index on interest_matches (interest_id);
create index on interest_matches (interest_id) where mark is not null;
create index on interest_matches (interest_id) where is_borderline and not was_asked;

-- A reader's last word on an entry. It names the entry by number and by mark, so a restored server finds it again.
create table interest_marks (
    dataset   text not null,
    workspace text not null,
    interest  text not null,
    key_mark  bytea not null,
    record_id bigint,                        -- null if `keep.interests` had left the entry out
    relevant  boolean,                       -- null once it is taken back
    marked_by text not null,
    marked_at timestamptz not null default clock_timestamp(),
    state     uuid not null unique default gen_random_uuid(),  -- names its copy in the archive
    primary key (dataset, workspace, interest, key_mark)
);

-- Each version of a document that a workspace has been told of, or is about to be.
create table digest_items (
    id           bigint generated always as identity primary key,
    dataset      text not null,
    workspace    text not null,
    document_id  bigint not null references source_documents on delete cascade,
    input_hash   bytea,
    content_mark bytea not null,
    chunk_keys   bigint[] not null,
    is_change    boolean not null,
    changed_key  bigint,                     -- the first passage that the version before did not have
    story        bigint not null,            -- the first document that told it
    day          date,                       -- null until its digest is made
    added_at     timestamptz not null default now()
);
create index on digest_items (document_id, workspace);
create index on digest_items (dataset, workspace, day);

-- The digests of the last weeks, and how the sending of each went.
create table digests (
    dataset      text not null,
    workspace    text not null,
    day          date not null,
    told         bytea[] not null,           -- its items' content marks, so that a restore does not tell them again
    destinations integer not null,
    sendings     jsonb not null default '{}',  -- by the mark of each recipient: begun, sent or unsure
    changed_at   timestamptz not null default clock_timestamp(),
    state        uuid not null unique default gen_random_uuid(),  -- names its copy in the archive
    primary key (dataset, workspace, day)
);
