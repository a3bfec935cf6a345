-- Whole records and their chunks by number, for a reader that keeps a copy.

-- Those of the records that the reader may see, each under the copy that a search would show.
create or replace function exported_records(served generations, ids bigint[], allowed text[])
returns table (id bigint, source text, key text, url text, title text, date timestamptz, metadata jsonb,
               workspaces text[], superseded_by bigint, conversion_id bigint)
language sql stable as $$
    select p.record_id, shown.source, shown.key, shown.url, shown.title, shown.date, coalesce(shown.metadata, '{}'),
           own.workspaces,
           case when exists (select from kh.near_duplicates where older = p.record_id and state = 'confirmed')
                then kh.successor(served, p.record_id, allowed) end,
           p.conversion_id
    from kh.publications p
    cross join kh.record_workspaces(p.record_id, allowed) as own (workspaces)
    left join lateral (select * from kh.visible_copies(p.record_id, allowed) as v order by v.missing, v.id limit 1) as shown
        on true
    where p.generation = served.number and p.record_id = any(ids)
      and p.record_id <> all((select kh.hidden_records(served))::bigint[]) and (allowed is null or own.workspaces <> '{}')
$$;

create or replace function export_records(head jsonb, ids bigint[], allowed text[] default null)
returns setof exported_record
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
begin
    return query
        select id, source, key, url, title, date, metadata, workspaces, superseded_by,
               (select markdown from conversions c where c.id = r.conversion_id)
        from exported_records(served, ids, allowed) as r order by id;
end $$;

-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function export_chunks(head jsonb, ids bigint[], allowed text[] default null, vectors boolean default false)
returns setof exported_chunk
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
begin
    -- No change is logged when a record's vectors arrive, so a copy that went on from here would never get them.
    if vectors and exists (select from exported_records(served, array(
            select record_id from unembedded
            where generation = served.number and record_id = any(ids) and waits is distinct from 'refused'), allowed)) then
        raise 'Some records are yet to be embedded: let `kh ingest` finish, or export without vectors.' using errcode = 'KH002';
    end if;
    return query
        select id, source, key, url, coalesce(title, headings[1]), date, metadata, workspaces, superseded_by,
               citation(id, start_offset, end_offset, text), ordinal, headings, page, text,
               case when vectors then (select embedding::real[] from chunk_embeddings v
                                       where (v.generation, v.record_id, v.chunk_key) = (served.number, id, c.chunk_key)) end
        from exported_records(served, ids, allowed) as r,
             lateral (select * from content_chunks where generation = served.number and record_id = r.id offset 0) as c
        order by id, ordinal;
end $$;
