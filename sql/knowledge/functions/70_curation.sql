-- What was worked out from a record's text goes with that text, in the same transaction.
-- Labels quote nothing, so they keep an edited record within search's filters until it is classified again.
create or replace function forget_derived() returns trigger
language plpgsql as $$
begin
    delete from kh.duplicate_scans where record_id = old.id;
    delete from kh.backlogs where record_id = old.id;
    delete from kh.enrichments where record_id = old.id;
    delete from kh.q_a_extractions where record_id = old.id;
    delete from kh.entity_mentions where record_id = old.id;
    if new.conversion_id is null then
        delete from kh.enrichment_replies where record_id = old.id;
    end if;
    return null;
end $$;

create or replace trigger forget_derived after update of conversion_id on content_items
for each row when (old.conversion_id is not null and old.conversion_id is distinct from new.conversion_id)
execute function forget_derived();

-- The records that only sources with `duplicates: false` hold.
create or replace view uncompared_records as
select d.record_id from sources s join source_documents d on (d.dataset, d.source) = (s.dataset, s.name)
where not s.finds_duplicates
  and not exists (select from source_documents o join sources t on (t.dataset, t.name) = (o.dataset, o.source)
                  where o.record_id = d.record_id and t.finds_duplicates);

-- The pairs, less those retracted and the proposals that a source has since opted out of, which return if it opts in.
create or replace view standing_pairs as
select * from near_duplicates n
where not is_retracted
  and not exists (select from uncompared_records u where u.record_id = n.older and n.state = 'proposed')
  and not exists (select from uncompared_records u where u.record_id = n.newer and n.state = 'proposed');

-- The archive's bundles of the pairs that curators have decided on. A bundle's name changes with whatever is in it.
create or replace view duplicate_bundles as
select dataset, bundle_of(older) as bundle,
       bundle_of(older) || '-' || md5(concat_ws(' ', dataset, sum(
           hash_record_extended((older, newer, state, decided_at), 0)))) as name
from near_duplicates where decided_at is not null group by dataset, bundle_of(older);

create or replace function is_in_sources(older bigint, newer bigint, sources text[]) returns boolean
language sql stable as $$
    select exists (select from kh.source_documents where record_id in (older, newer) and source = any(sources))
$$;

-- For each of some records' longest chunks, the other records that have the nearest codes, each with its rank.
-- A chunk's key is a hash of its text, so two versions tend to probe with the same passages. One statement makes every
-- probe, since planning each apart takes half as long again.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
create or replace function probe_records(graph graphs, records bigint[], probes integer, hits integer)
returns table (id bigint, other bigint, place bigint)
language plpgsql stable as $$
declare
    bits constant integer := (select code_bits(s.dimensions) from generations g join vector_spaces s using (dataset, space)
                              where g.number = graph.generation);
    -- Only the cast form can use HNSW.
    parts constant text := (
        select string_agg(format('(select record_id, code::bit(%s) <~> probe.code as distance
                                   from kh_generations.chunk_vectors_%s where %s and record_id <> r.id
                                   order by distance limit $3)', bits, graph.generation, graph_part(part, graph.parts)),
                          ' union all ')
        from generate_series(0, graph.parts - 1) as part);
begin
    -- A narrow beam will do, since a version lies very near, and each of the two records probes for the other.
    perform set_config('hnsw.ef_search', ceil(24 / sqrt(graph.parts))::text, true);
    return query execute format($sql$
        select r.id, near.record_id, near.place
        from unnest($1) as r (id),
             lateral (select chunk_key from kh_generations.content_chunks_%1$s c where c.record_id = r.id
                      order by least(length(c.text), 400) desc, chunk_key limit $2) as chosen,
             lateral (select code from kh_generations.chunk_vectors_%1$s v
                      where v.record_id = r.id and v.chunk_key = chosen.chunk_key offset 0) as probe,
             unnest(array(select record_id from (%2$s) as parts order by distance limit $3))
                 with ordinality as near (record_id, place)
    $sql$, graph.generation, parts) using records, probes, hits;
end $$;
