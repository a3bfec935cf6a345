-- The deletes in push sources, and the puts that took a workspace away. They outlast the knowledge server from the moment
-- that they are acknowledged, while the archive hears of them only at the next sync.
create table retractions (
    dataset      text not null,
    source       text not null,
    key_mark     bytea not null,
    is_deletion  boolean not null,
    workspaces   text[] not null,           -- those that the document still has
    retracted_at timestamptz not null,
    primary key (key_mark, source, is_deletion)
);
create index on retractions (retracted_at);
