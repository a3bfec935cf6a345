-- What a server that has gone back knows a document by, if its id is newer than that server's state.
alter table narrowings
    add column source      text,
    add column key_mark    bytea,
    add column input_mark  bytea,
    add column left_prefix bytea;  -- where the text is from, if the workspace is one that it waits for
create index on narrowings (input_mark) where left_prefix is not null;
