-- A text that is known under a prefix of a workspace map gains no workspace by turning up under a shorter one.

alter table sources add column marked_map jsonb;  -- its workspace map as last listed, with marks in place of paths

alter table source_documents
    drop column under_prefix,
    add column approved_input bytea;  -- the mark of the input whose wider access was approved

-- The prefixes under which texts lay before they were moved, edited or deleted.
create table former_places (
    input_mark    bytea not null,
    dataset       text not null,
    source        text not null,
    prefix        bytea not null,
    conversion_id bigint,
    primary key (input_mark, source, prefix),
    foreign key (dataset, source) references sources on delete cascade
);

-- A few hashes of a text's words, by which a changed copy finds it. Made for the texts under inner prefixes.
create table text_sketches (
    conversion_id bigint primary key references conversions on delete cascade,
    hashes        bigint[] not null
);
