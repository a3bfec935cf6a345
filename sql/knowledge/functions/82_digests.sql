-- Digests. They store only numbers, so each read shows what the workspace may see at that moment, and no more.

-- The items that a workspace may be shown: those that it holds, that have not expired, and that still pass an interest.
create or replace function standing_items(generation generations, in_workspace text) returns setof digest_items
language sql stable as $$
    select t.* from kh.digest_items t
    where (t.dataset, t.workspace) = (generation.dataset, in_workspace)
      and (select true
           from kh.source_documents d
           join kh.interest_matches m on m.document_id = d.id and m.passes
           join kh.interests i on i.id = m.interest_id and i.workspace = in_workspace
           join kh.content_item_workspaces w on (w.record_id, w.workspace) = (d.record_id, in_workspace)
           join kh.publications p on (p.generation, p.record_id) = ((standing_items.generation).number, d.record_id)
           where d.id = t.document_id and not d.excluded and in_workspace = any(kh.open_to(d))
             and d.record_id <> all((select kh.hidden_records(standing_items.generation)
                                            || kh.expired((standing_items.generation).dataset, array[in_workspace]))::bigint[])
           limit 1)
$$;

-- A record's passage with a key, or its first if it has none such.
create or replace function passage_of(in_generation integer, record bigint, key bigint)
returns table (text text, citation text)
language sql stable as $$
    select c.text, kh.citation(record, c.start_offset, c.end_offset, c.text)
    from ((select * from kh.content_chunks where (generation, record_id, chunk_key) = (in_generation, record, key))
          union all
          (select * from kh.content_chunks where (generation, record_id) = (in_generation, record) order by ordinal limit 1)
          limit 1) as c
$$;

-- The items of a workspace's last few digests, up to a day if one is given. What has gathered since the last digest
-- counts as the latest, and has no day. Null for a workspace that has no interests, or is not the reader's.
create or replace function get_digests(
    head jsonb, workspace text, until date default null, digests integer default 1, allowed text[] default null
) returns jsonb
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_custom_plan as $$
declare
    served generations := readable_generation(head);
    reader constant text := workspace;
    wanted constant integer := least(greatest(digests, 1), 31);
    days date[];
    earlier date;
begin
    if reader <> all(allowed) or not exists (select from interests i where (i.dataset, i.workspace) = (served.dataset, reader)) then
        return null;
    end if;
    -- One more than was asked for, which tells the reader where to go on.
    days := array(
        select coalesce(known.day, 'infinity')
        from (select distinct t.day from digest_items t
              where (t.dataset, t.workspace) = (served.dataset, reader) and (until is null or t.day <= until)
              order by 1 desc offset 0) as known
        where exists (select from standing_items(served, reader) as t where t.day = known.day)
           or (known.day is null and exists (select from standing_items(served, reader) as t where t.day is null))
        order by known.day desc limit wanted + 1);
    if cardinality(days) > wanted then
        earlier := days[wanted + 1];
        days := days[:wanted];
    end if;
    return jsonb_build_object('earlier', earlier, 'items', coalesce((
        select jsonb_agg(jsonb_build_object(
                   'day', t.day, 'story', t.story, 'added_at', t.added_at, 'version', shown_version(d),
                   'change', case when t.is_change then 'changed' else 'new' end,
                   'interest', best.name, 'interests', best.names, 'score', round(best.score::numeric, 3),
                   'relevant', best.mark, 'reason', best.reason,
                   'id', d.record_id, 'source', c.source, 'key', c.key, 'url', c.url, 'title', c.title, 'date', c.date,
                   'passage', p.text, 'citation', p.citation) order by t.day desc, t.id)
        from (select * from standing_items(served, reader) where day = any(days)
              union all
              select * from standing_items(served, reader) where day is null and days[1] = 'infinity') as t
        join source_documents d on d.id = t.document_id,
             lateral (select i.name, m.score, m.mark, m.chunk_key, case when m.is_borderline then m.reason end as reason,
                             array_agg(i.name) over () as names
                      from interest_matches m join interests i on i.id = m.interest_id
                      where m.document_id = d.id and m.passes and i.workspace = reader
                      order by m.mark nulls last, m.score desc, i.name limit 1) as best,
             lateral (select * from visible_copies(d.record_id, array[reader]) as v where v.id = d.id offset 0) as c,
             passage_of(served.number, d.record_id, coalesce(t.changed_key, best.chunk_key)) as p), '[]'));
end $$;
