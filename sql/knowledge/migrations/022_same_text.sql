-- The pair was confirmed unasked because its two texts said the same, so the confirmation ends when they do not.
alter table near_duplicates add column while_same boolean not null default false;

-- Signs now count as text, so the proposals are weighed again.
delete from duplicate_scans where record_id in (select older from near_duplicates where state = 'proposed');
