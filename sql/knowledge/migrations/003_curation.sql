-- Records that are versions of one another. A row goes when either record is deleted or withdrawn.
create table near_duplicates (
    older            bigint not null,
    newer            bigint not null,
    dataset          text not null,
    similarity       real not null,
    evidence         text not null,         -- dates and version numbers at most, never a quotation
    state            text not null default 'proposed' check (state in ('proposed', 'confirmed', 'dismissed')),
    older_conversion bigint,                -- the texts for which a confirmation was last checked
    newer_conversion bigint,
    granted          text[] not null default '{}',   -- the workspaces that the confirmation gave the newer
    manual           boolean not null default false, -- only a person may confirm it
    primary key (older, newer),
    check (older <> newer)
);
create unique index on near_duplicates (least(older, newer), greatest(older, newer));
create index on near_duplicates (newer);
create index on near_duplicates (dataset) where state = 'confirmed';

-- The records whose present text has been looked up among the others.
create table duplicate_scans (
    record_id bigint primary key references content_items on delete cascade
);

-- The records whose present text was part of a large backlog in a lane, and so waits for the night while that is large.
create table backlogs (
    record_id bigint not null references content_items on delete cascade,
    lane      text not null,
    primary key (record_id, lane)
);

create table classifications (
    record_id        bigint primary key,
    dataset          text not null,
    content_type     text,
    primary_domain   text,
    primary_subtopic text
);

create table q_a_extractions (
    record_id bigint not null references content_items on delete cascade,
    dataset   text not null,
    question  text not null,
    answer    text not null
);
create index on q_a_extractions (record_id);

create table entity_mentions (
    record_id bigint not null references content_items on delete cascade,
    dataset   text not null,
    name      text not null,
    type      text not null,
    mentions  integer not null
);
create index on entity_mentions (record_id);

-- How each enrichment task last went for a record's present text.
create table enrichments (
    record_id   bigint not null references content_items on delete cascade,
    task        text not null,
    fingerprint text not null,              -- of the model, prompt and taxonomy
    reason      text,                       -- null unless it failed
    attempts    integer not null default 0,
    retry_at    timestamptz,
    primary key (record_id, task)
);

-- The chat model's replies. Each record holds its own copy, so that erasing one leaves nothing of it.
create table enrichment_replies (
    request_hash  bytea not null,
    record_id     bigint not null references content_items on delete cascade,
    conversion_id bigint not null references conversions on delete cascade,
    reply         text not null,
    primary key (request_hash, record_id, conversion_id)
);
create index on enrichment_replies (record_id);
create index on enrichment_replies (conversion_id);
