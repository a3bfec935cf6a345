-- A reader's list of sources counts records, and not copies. The functions count again where there are no totals.
delete from source_sizes;
delete from served_sizes;
alter table served_sizes add column records bigint not null;
