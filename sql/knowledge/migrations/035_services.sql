-- Sources that follow a change log, and the groups that their permissions name.

-- How far a source has been read. It commits with the listing that it covers.
create table source_cursors (
    dataset   text not null,
    source    text not null,
    cursor    text not null,         -- JSON that only the source understands
    settings  text not null,         -- a mark of all else that the listing depended on
    listed_at timestamptz not null,
    full_at   timestamptz not null,  -- when it was last listed in full
    primary key (dataset, source),
    foreign key (dataset, source) references sources on delete cascade
);

-- A group is a workspace, and so is each of its members.
create table source_groups (
    dataset    text not null,
    source     text not null,
    name       text not null,
    members    text[] not null,
    problem    text,                  -- why it could not be read, and so has no members
    read_at    timestamptz not null,
    expires_at timestamptz not null,
    has_lost   boolean not null default false,  -- someone has left it, and the platform server has yet to hear
    primary key (name, dataset, source),
    foreign key (dataset, source) references sources on delete cascade
);
create index on source_groups using gin (members) with (fastupdate = off);
