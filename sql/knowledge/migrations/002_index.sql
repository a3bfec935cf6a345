create table vector_spaces (
    dataset    text not null,
    space      text not null,
    dimensions integer not null,
    probe      real[] not null,             -- a fixed text's vector, which shows that the model is still the same
    primary key (dataset, space)
);

-- The vector cache.
create table vectors (
    text_hash  bytea not null,
    space      text not null,
    dataset    text not null,
    embedding  halfvec not null,
    created_at timestamptz not null default now(),
    primary key (text_hash, space, dataset)
) with (toast_tuple_target = 8160);

create table token_usage (
    dataset text not null,
    lane    text not null,
    texts   bigint not null,
    tokens  bigint not null,
    primary key (dataset, lane)
);

create table generations (
    number        integer primary key,
    dataset       text not null,
    fingerprint   text not null,
    space         text not null,
    languages     text[] not null,
    average_terms real,                     -- BM25's average length, frozen by the first batch
    attached      boolean not null default false
);

-- Which version of each record a generation holds.
create table publications (
    generation    integer not null,
    record_id     bigint not null,
    conversion_id bigint not null,
    chunks        integer not null,
    primary key (generation, record_id)
);

-- Text, vectors and terms lie apart, so that a chunk can shift in its document without touching HNSW or GIN.
create table content_chunks (
    generation   integer not null,
    record_id    bigint not null,
    chunk_key    bigint not null,
    ordinal      integer not null,
    start_offset integer not null,
    end_offset   integer not null,
    page         jsonb,
    headings     text[] not null,
    text         text not null,
    primary key (record_id, chunk_key, generation)
) partition by list (generation);

create table chunk_vectors (
    generation integer not null,
    record_id  bigint not null,
    chunk_key  bigint not null,
    embedding  halfvec not null,
    primary key (record_id, chunk_key, generation)
) partition by list (generation);

create table chunk_terms (
    generation integer not null,
    record_id  bigint not null,
    chunk_key  bigint not null,
    lexemes    tsvector not null,
    weights    sparsevec not null,
    primary key (record_id, chunk_key, generation)
) partition by list (generation);

-- How many chunks hold each term. Term 0 counts all chunks. Only the holder of the corpus lock writes here.
create table term_counts (
    generation integer not null,
    term       integer not null,
    chunks     integer not null,
    primary key (generation, term)
) with (fillfactor = 60);

-- Chunks on their way to a generation. A crash empties both tables, and they are made again at no cost in tokens.
create unlogged table staged_conversions (
    generation    integer not null,
    lane          text not null,
    conversion_id bigint not null,
    chunks        integer not null,
    embedded      boolean not null default false,
    primary key (generation, lane, conversion_id)
);
create unlogged table staged_chunks (
    generation    integer not null,
    conversion_id bigint not null,
    chunk_key     bigint not null,
    ordinal       integer not null,
    start_offset  integer not null,
    end_offset    integer not null,
    bucket        smallint not null,        -- of the text hash: what an embedding worker claims
    lane          text not null,
    text_hash     bytea not null,
    page          jsonb,
    headings      text[] not null,
    context       text not null,            -- what is embedded ahead of the text
    text          text not null,
    lexemes       tsvector not null,
    weights       sparsevec not null
) with (toast_tuple_target = 8160);
create index on staged_chunks (conversion_id);
create index on staged_chunks (generation, bucket);

-- A chunk that one half of a search puts forward.
create type candidate as (record_id bigint, chunk_key bigint, score double precision);
