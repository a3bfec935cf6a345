-- Records that are versions of one another.
create table near_duplicates (
    older      bigint not null,
    newer      bigint not null,
    dataset    text not null,
    similarity real not null,
    evidence   text not null,
    state      text not null default 'proposed' check (state in ('proposed', 'confirmed', 'dismissed')),
    primary key (older, newer)
);
create index on near_duplicates (newer);
create index on near_duplicates (dataset) where state = 'confirmed';

create table classifications (
    record_id        bigint primary key,
    dataset          text not null,
    content_type     text,
    primary_domain   text,
    primary_subtopic text
);
