-- A document with no date of its own is dated by its last change.

-- When the text that is served last changed. A trigger sets it, so it is null until the first change after this one.
alter table source_documents add column text_changed_at timestamptz;

alter type hit add attribute undated boolean;
alter type listed_document add attribute undated boolean;

drop function if exists visible_copies(bigint, text[]);
drop function if exists list_documents(jsonb, text[], jsonb, text[], bigint, integer);
