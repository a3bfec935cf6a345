-- As on the knowledge server.
alter table narrowings
    add column source      text,
    add column key_mark    bytea,
    add column input_mark  bytea,
    add column left_prefix bytea;  -- where the text is from, if the workspace is one that it waits for
