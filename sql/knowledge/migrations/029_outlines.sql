-- The headings of each chunked text, in order. The chunking stage derives them, so the archive does not hold them.
create table outlines (
    conversion_id bigint primary key references conversions on delete cascade,
    starts        integer[],  -- null until a text that was chunked by an earlier release has been read
    ends          integer[],  -- of each heading's section, with its subsections
    levels        smallint[],
    titles        text[]
);
alter table outlines alter titles set statistics 0;
create index on outlines (conversion_id) where starts is null;
insert into outlines select id from conversions
where id in (select conversion_id from publications union all select conversion_id from staged_conversions);

alter type hit add attribute section text;

drop function if exists hits_of, get_document, checked_filters, classified;
