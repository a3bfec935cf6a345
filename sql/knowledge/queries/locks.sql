-- name: take_corpus
-- Statistics lag behind a bulk load, and a nested loop chosen on them is quadratic. So under this lock joins hash,
-- and a query reaches into a large table by `= any(...)` or by a subquery.
select pg_advisory_xact_lock(hashtextextended('corpus/' || %(dataset)s, 0)),
       array[set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true),
             set_config('work_mem', '64MB', true), set_config('random_page_cost', '1.1', true)]

-- name: share_corpus
select pg_advisory_xact_lock_shared(hashtextextended('corpus/' || %(dataset)s, 0)),
       array[set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true),
             set_config('work_mem', '64MB', true), set_config('random_page_cost', '1.1', true)]

-- name: take_vectors
select pg_advisory_xact_lock(hashtextextended('vectors/' || %(dataset)s, 0))

-- name: share_vectors
select pg_advisory_xact_lock_shared(hashtextextended('vectors/' || %(dataset)s, 0)),
       array[set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true)]

-- name: try_claim
select part from unnest(%(parts)s::integer[]) as part where pg_try_advisory_lock(hashtext(%(scope)s), part)

-- name: await_claim
select part from unnest(%(parts)s::integer[]) as part, pg_advisory_lock(hashtext(%(scope)s), part)

-- name: release_claim
select pg_advisory_unlock(hashtext(%(scope)s), part) from unnest(%(parts)s::integer[]) as part

-- name: refresh_statistics
select refresh_statistics(%(tables)s::regclass[])
