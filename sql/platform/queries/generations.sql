-- name: generations
select number, dataset, fingerprint, space, recipe, state, checks, activated_at, reason from generations
where state <> 'dropped' and dataset = coalesce(%(dataset)s::text, dataset)
order by number

-- name: lock
select pg_advisory_xact_lock(hashtextextended('generations/' || %(dataset)s, 0))

-- name: requested_recipe
select requested_recipe from datasets where name = %(dataset)s

-- name: request_recipe
insert into datasets (name, requested_recipe) values (%(dataset)s, %(fingerprint)s)
on conflict (name) do update set requested_recipe = excluded.requested_recipe

-- name: choice
select choice from datasets where name = %(dataset)s

-- name: record_choice
update datasets set choice = %(choice)s where name = %(dataset)s

-- name: refresh_access
-- How a model is reached can change without a new generation.
update generations g
set recipe = jsonb_set(g.recipe, '{embedding}', wanted.embedding)
from (select number, (%(recipe)s::jsonb -> 'embedding') - array['max_tokens', 'query_prefix']
                     || jsonb_strip_nulls(jsonb_build_object('max_tokens', recipe #> '{embedding,max_tokens}',
                                                             'query_prefix', recipe #> '{embedding,query_prefix}'))
                     as embedding
      from generations where dataset = %(dataset)s and space = %(space)s and state <> 'dropped') as wanted
where g.number = wanted.number and g.recipe -> 'embedding' <> wanted.embedding

-- name: add
insert into generations (dataset, fingerprint, space, recipe, state, reason, activated_at)
values (%(dataset)s, %(fingerprint)s, %(space)s, %(recipe)s, %(state)s, %(reason)s,
        case when %(state)s = 'active' then now() end)

-- name: set_state
update generations
set state = %(state)s,
    checks = case when %(state)s <> 'ready' then checks end,
    activated_at = case when %(state)s = 'active' then now() else activated_at end,
    retired_at = case when %(state)s = 'retired' then now() end
where number = %(number)s and state <> 'dropped'

-- name: record_checks
-- Not if it was activated, or ceased to be wanted, while the checks ran.
update generations set state = 'ready', checks = %(checks)s
where number = %(number)s and state in ('waiting', 'building', 'ready')

-- name: expire
update generations set state = 'dropped'
where dataset = %(dataset)s and state = 'retired' and retired_at <= now() - %(keep)s

-- name: clear_faults
-- Those of generations that have since been activated or dropped, which nothing else would look at again.
update faults set cleared = true
where not cleared and split_part(key, '/', 1) in ('gate', 'standby')
  and key not in (select 'gate/' || dataset from generations where state = 'ready'
                  union all
                  select concat_ws('/', 'standby', dataset, number) from generations where state in ('ready', 'retired'))

-- name: dropped
select number from generations where state = 'dropped' order by number

-- name: drop_dataset
with forgotten as (delete from datasets where name = %(dataset)s)
update generations set state = 'dropped' where dataset = %(dataset)s

-- name: head_of
-- What head() would give if this generation were the active one.
select head(%(dataset)s) || jsonb_build_object('generation', number, 'fingerprint', fingerprint, 'recipe', recipe)
from generations where number = %(number)s

-- name: prices
-- Each model's price as the catalog last gave it. A dropped generation still prices what was spent on it.
select dataset, space, price
from (select distinct on (dataset, space) dataset, space, (recipe #>> '{embedding,price}')::float8 as price
      from generations order by dataset, space, number desc) as latest
where price is not null

-- name: switches
select generation, replaced, activated_at from activations where dataset = %(dataset)s order by id desc limit %(limit)s

-- name: windows
select windows from datasets where name = %(dataset)s

-- name: record_window
update datasets set windows = windows || %(window)s where name = %(dataset)s
