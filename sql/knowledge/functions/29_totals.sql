-- Keeps each source's totals, so that no one has to count its documents.

create or replace function add_to_served(gains served_sizes[]) returns void
language plpgsql as $$
begin
    insert into kh.served_sizes as s select * from unnest(gains)
    on conflict (generation, dataset, source) do update
        set documents = s.documents + excluded.documents, chunks = s.chunks + excluded.chunks,
            records = s.records + excluded.records;
end $$;

create or replace function count_documents() returns trigger
language plpgsql set enable_nestloop = on set enable_seqscan = off set jit = off as $$
declare
    changes kh.counted_document[] := '{}';
begin
    if tg_op <> 'INSERT' then
        changes := array(select (dataset, source, record_id, conversion_id is not null, excluded, -1)::kh.counted_document
                         from earlier);
    end if;
    if tg_op <> 'DELETE' then
        changes := changes || array(
            select (dataset, source, record_id, conversion_id is not null, excluded, 1)::kh.counted_document from later);
    end if;

    insert into kh.source_sizes as s
    select dataset, source, sum(sign), sum(sign * has_text::integer) from unnest(changes)
    group by 1, 2 having sum(sign) <> 0 or sum(sign * has_text::integer) <> 0
    on conflict (dataset, source) do update
        set documents = s.documents + excluded.documents, with_text = s.with_text + excluded.with_text;

    -- A record's chunks come with its first copy in the source, and go with its last.
    perform kh.add_to_served(array(
        select (generation, c.dataset, c.source, sum(gained), sum(chunks * arrived), sum(arrived))::kh.served_sizes
        from (select dataset, source, record_id, sum(sign) as gained from unnest(changes) as c where has_text and not c.excluded
              group by 1, 2, 3 having sum(sign) <> 0) as c
        join kh.generations g using (dataset),
        -- `offset 0` keeps this a look-up of each record, though the plan was made while the table was empty.
        lateral (select generation, chunks from kh.publications p
                 where (p.generation, p.record_id) = (g.number, c.record_id) and chunks > 0 offset 0) as published,
        lateral (select count(*) filter (where source = c.source and conversion_id is not null and not d.excluded) as copies
                 from kh.source_documents d where record_id = c.record_id) as present,
        lateral (select (copies > 0)::integer - (copies > gained)::integer as arrived) as record
        group by generation, c.dataset, c.source));
    return null;
end $$;

create or replace function count_served(changes counted_publication[]) returns void
language plpgsql set enable_nestloop = on set enable_seqscan = off set jit = off as $$
begin
    perform kh.add_to_served(array(
        select (generation, dataset, source, sum(sign * copies), sum(sign * p.chunks), sum(sign))::kh.served_sizes
        from unnest(changes) as p,
             lateral (select dataset, source, count(*) as copies from kh.source_documents d
                      where d.record_id = p.record_id and conversion_id is not null and not d.excluded group by 1, 2) as d
        where p.chunks > 0 group by generation, dataset, source));
end $$;

create or replace function count_publications() returns trigger
language plpgsql as $$
begin
    if tg_op <> 'INSERT' then
        perform kh.count_served(array(select (generation, record_id, chunks, -1)::kh.counted_publication from earlier));
    end if;
    if tg_op <> 'DELETE' then
        perform kh.count_served(array(select (generation, record_id, chunks, 1)::kh.counted_publication from later));
    end if;
    return null;
end $$;

-- Postgres fires triggers in the order of their names. These come before `deleted_copies_relink` and the others, which
-- change the two tables again.
create or replace trigger count_deleted_documents after delete on source_documents
    referencing old table as earlier for each statement execute function count_documents();
create or replace trigger count_new_documents after insert on source_documents
    referencing new table as later for each statement execute function count_documents();
create or replace trigger count_updated_documents after update on source_documents
    referencing old table as earlier new table as later for each statement execute function count_documents();
create or replace trigger count_deleted_publications after delete on publications
    referencing old table as earlier for each statement execute function count_publications();
create or replace trigger count_new_publications after insert on publications
    referencing new table as later for each statement execute function count_publications();
create or replace trigger count_updated_publications after update on publications
    referencing old table as earlier new table as later for each statement execute function count_publications();

create or replace function recount(in_dataset text) returns void
language sql as $$
    delete from kh.source_sizes where dataset = in_dataset;
    delete from kh.served_sizes where dataset = in_dataset;
    insert into kh.source_sizes
    select dataset, source, count(*), count(conversion_id) from kh.source_documents where dataset = in_dataset group by 1, 2;
    select kh.count_served(array(select (number, record_id, chunks, 1)::kh.counted_publication
                                 from kh.generations join kh.publications on generation = number where dataset = in_dataset));
$$;

-- For what was stored before there were triggers.
select recount(dataset) from (select dataset from sources except select dataset from source_sizes) as uncounted;

-- The corpus lock lets one writer at a time number its changes.
create or replace function number_revision() returns trigger
language plpgsql set enable_seqscan = off as $$
begin
    new.revision := coalesce((select max(revision) from kh.content_items where dataset = new.dataset and revision is not null), 0) + 1;
    return new;
end $$;

create or replace trigger revisions_are_numbered before update of conversion_id on content_items
    for each row when (old.conversion_id is distinct from new.conversion_id) execute function number_revision();
