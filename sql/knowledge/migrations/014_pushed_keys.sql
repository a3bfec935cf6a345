-- Callers who cannot see one another's documents may push under one key. Each document then has a slot of its own.

alter table pushed_documents
    add column given_mark bytea,                    -- of the key as it was given, where `key` has a slot's ending
    add column place_mark bytea,                    -- a withdrawal of its URL, in any source, has this mark
    add column writer     text not null default ''; -- stands for the workspaces that its last writer was limited to
create index on pushed_documents (given_mark) where given_mark is not null;
create index on pushed_documents (place_mark) where place_mark is not null;

-- The slots whose documents were deleted or withdrawn, and whose they were.
create table released_slots (
    key_mark   bytea primary key,
    given_mark bytea not null,
    place_mark bytea,
    workspaces text[] not null                      -- an empty name stands for a document that had none
);
create index on released_slots (given_mark);
