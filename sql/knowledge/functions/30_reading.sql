-- What the reader's functions share.

-- The generation that a head names, if this server may answer for it.
create or replace function readable_generation(head jsonb) returns generations
language plpgsql stable as $$
declare
    generation generations;
begin
    if (select platform_id::text from binding) <> head ->> 'platform' then
        raise 'This knowledge server belongs to another hub: check the two URLs.' using errcode = 'KH002';
    end if;
    if ((select coalesce(max(number), 0) from withdrawals) >= (head ->> 'withdrawals')::bigint) is not true then
        raise 'The knowledge server is not ready: it is behind the withdrawal log, and `kh up` catches it up.'
            using errcode = 'KH001';
    end if;
    if (select last_narrowing from lineage) < (head ->> 'narrowings')::bigint then
        raise 'The knowledge server is not ready: it is behind a change of access, and `kh up` catches it up.'
            using errcode = 'KH001';
    end if;
    select * into generation from generations g
    where g.number = (head ->> 'generation')::integer and g.dataset = head ->> 'dataset'
      and g.fingerprint = head ->> 'fingerprint' and g.attached;
    if not found then
        raise 'The knowledge server is not ready: that generation is not attached, so call head again or run `kh up`.'
            using errcode = 'KH001';
    end if;
    return generation;
end $$;

-- For a function that finds its generation's partitions gone.
create or replace function refuse_detached() returns void
language plpgsql as $$
begin
    raise 'The knowledge server is not ready: that generation is not attached, so call head again.' using errcode = 'KH001';
end $$;

-- A copy's metadata: what its text says of itself, under what its source says of it.
create or replace function copy_metadata(converted jsonb, listed jsonb) returns jsonb
language sql immutable parallel safe as $$
    select converted || coalesce(listed, '{}')
$$;

-- When a copy's text last changed. For a version that an earlier release stored, its file or its conversion says.
create or replace function last_change(copy source_documents, converted_at timestamptz) returns timestamptz
language sql immutable parallel safe as $$
    select coalesce(copy.text_changed_at, copy.modified_at, converted_at)
$$;

-- The copies of a record that a reader limited to some workspaces may see. Null is no limit.
-- A link that was made on a record of several copies says nothing of which was meant, so it shows none of them.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function visible_copies(record bigint, allowed text[])
returns table (id bigint, source text, key text, url text, title text, author text, date timestamptz, changed_at timestamptz,
               metadata jsonb, extraction_method text, stale boolean, missing boolean, workspaces text[])
language sql stable as $$
    select d.id, d.source, kh.shown_key(d.key), d.url, coalesce(d.corrected_title, d.title, c.title),
           coalesce(d.author, c.metadata ->> 'author'), coalesce(d.corrected_date, d.dated_at, c.dated_at),
           kh.last_change(d, c.created_at),
           kh.copy_metadata(c.metadata, d.metadata), c.method,
           d.state in ('failed', 'pending'), d.state = 'missing', kh.open_to(d)
    -- A look-up for each copy. During a first ingest, the statistics make a merge with all conversions look cheaper.
    from kh.source_documents d,
         lateral (select title, dated_at, metadata, method, created_at from kh.conversions
                  where id = d.conversion_id offset 0) as c
    where d.record_id = record and not d.excluded
      and (allowed is null
           or kh.open_to(d) && array(select unnest(allowed) except
                                     select u.workspace from kh.unlinks u where u.record_id = record)
           or not exists (select from kh.source_documents other where other.record_id = record and other.id <> d.id))
$$;

-- The served copies that some workspaces may see, as visible_copies has them. Only doubtful ones are put to it.
create or replace function open_copies(dataset text, workspaces text[]) returns setof source_documents
language sql stable as $$
    select d.* from kh.source_documents d
    where d.dataset = open_copies.dataset and d.conversion_id is not null and not d.excluded
      and (open_copies.workspaces is null
           or (kh.open_to(d) && open_copies.workspaces and d.record_id not in (select u.record_id from kh.unlinks u))
           or ((kh.open_to(d) || d.shared_links) && open_copies.workspaces
               and d.id in (select id from kh.visible_copies(d.record_id, open_copies.workspaces))))
$$;

create or replace function record_workspaces(record bigint, allowed text[]) returns text[]
language plpgsql stable as $$
begin
    return array(select w.workspace from kh.content_item_workspaces w
                 where w.record_id = record and (allowed is null or w.workspace = any(allowed)) order by 1);
end $$;

-- The record that a number now stands for, if it is published and the reader may see it.
create or replace function visible_record(generation generations, number bigint, allowed text[]) returns publications
language sql stable as $$
    select p
    from kh.content_items i
    join kh.publications p on p.generation = (visible_record.generation).number
                          and p.record_id = coalesce(i.merged_into, i.id)
    where i.id = number and p.record_id <> all(kh.hidden_records(visible_record.generation))
      and (allowed is null or exists (
          select from kh.content_item_workspaces w where w.record_id = p.record_id and w.workspace = any(allowed)))
$$;

-- The record that replaces this one, at the end of a chain of confirmed versions.
create or replace function successor(generation generations, record bigint, allowed text[]) returns bigint
language sql stable as $$
    with recursive chain (id, depth) as (
        select record, 0
        union all
        select n.newer, depth + 1
        from chain join kh.near_duplicates n on n.older = chain.id and n.state = 'confirmed'
        where (kh.visible_record(generation, n.newer, allowed)).record_id is not null
    ) cycle id set looped using path
    select id from chain where depth > 0 and not looped order by depth desc, id desc limit 1
$$;

-- The stretch of Markdown that a chunk holds, without the table header or the code fences that were put around it.
-- A chunk ends in a line break only if its last line is such a fence.
create or replace function chunk_passage(chunk text, characters integer) returns text
language sql immutable as $$
    select right(case when right(chunk, 1) = chr(10) then regexp_replace(chunk, '\n[^\n]*\n$', '') else chunk end,
                 characters)
$$;

create or replace function passage_digest(passage text) returns text
language sql immutable as $$
    select left(encode(sha256(convert_to(passage, 'UTF8')), 'hex'), 12)
$$;

create or replace function citation(record bigint, start_offset integer, end_offset integer, chunk text) returns text
language sql stable as $$
    select concat_ws('-', record, start_offset, end_offset - start_offset,
                     kh.passage_digest(kh.chunk_passage(chunk, end_offset - start_offset)))
$$;
