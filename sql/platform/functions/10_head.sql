-- What a reader passes to the knowledge server. A reader that names no dataset gets `default`, or the only one.
-- With `generation`, that one answers in place of the active one.
create or replace function head(dataset text default null, generation integer default null) returns jsonb
language plpgsql stable security definer set search_path from current as $$
declare
    heads jsonb[];
    chosen jsonb;
begin
    select array_agg(jsonb_build_object(
               'platform', (select id from hub),
               'dataset', g.dataset,
               'generation', g.number,
               'fingerprint', g.fingerprint,
               'recipe', g.recipe,
               'search', written -> 'search',
               'enrichment', case when jsonb_typeof(written -> 'enrichment') = 'object' then coalesce(
                   written #> '{enrichment,tasks}', '["classifications", "q_a_extractions", "entity_mentions"]') end,
               'narrowings', (select last_narrowing from hub),
               'withdrawals', (select coalesce(max(number), 0) from withdrawals)))
    into heads
    from generations g
    left join lateral (select content #> array['datasets', g.dataset] from catalog_versions order by number desc limit 1)
        as latest (written) on true
    where g.state = 'active' and coalesce(g.dataset = coalesce(head.dataset, (
              select d.dataset from generations d where d.state = 'active' and d.dataset = 'default')), true);

    if heads is null and dataset is null then
        raise 'Nothing has been ingested yet: run `kh ingest` first.' using errcode = 'KH002';
    elsif heads is null then
        raise 'No dataset of that name has been ingested: `kh status` lists them.' using errcode = 'KH002';
    elsif cardinality(heads) > 1 then
        raise 'There are several datasets: name one of %.',
            (select string_agg(h ->> 'dataset', ', ' order by h ->> 'dataset') from unnest(heads) h)
            using errcode = 'KH002';
    elsif generation is null then
        return heads[1];
    end if;
    select jsonb_build_object('generation', g.number, 'fingerprint', g.fingerprint, 'recipe', g.recipe) into chosen
    from generations g
    where g.number = generation and g.dataset = heads[1] ->> 'dataset' and g.state in ('active', 'ready', 'retired');
    if chosen is null then
        raise 'The dataset has no built generation %: `kh generations` lists them.', generation using errcode = 'KH002';
    end if;
    return heads[1] || chosen;
end $$;
