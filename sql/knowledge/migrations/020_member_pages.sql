-- Where the files inside an archive or a message lie in its text, so that one can be cut out without the original.
-- {pages: how many `pages` there were, spans: for each of `member_marks`, its first page and the one after its last}
alter table conversions add column member_pages jsonb;
