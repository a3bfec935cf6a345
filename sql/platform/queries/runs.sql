-- name: enqueue
insert into runs (dataset, lane, state, counts, listed, nightly, requested_at)
values (%(dataset)s, %(lane)s, 'queued', %(counts)s, %(listed)s, %(nightly)s, case when %(launched)s then now() end)
on conflict (dataset, lane, state) where state in ('queued', 'waiting', 'running') do update
    set counts = add_counts(runs.counts - array['unchanged', 'missing'], excluded.counts),
        listed = runs.listed and excluded.listed, nightly = runs.nightly or excluded.nightly,
        requested_at = coalesce(excluded.requested_at, runs.requested_at)

-- name: wait
insert into runs (dataset, lane, state, nightly)
select %(dataset)s, %(lane)s, 'waiting', true
where not exists (select from runs where dataset = %(dataset)s and lane = %(lane)s and state = 'waiting')
on conflict do nothing

-- name: stop_waiting
delete from runs where dataset = %(dataset)s and lane = %(lane)s and state = 'waiting'

-- name: open_runs
select id, dataset, lane, state, nightly, dagster_run_id, created_at, started_at from runs
where state in ('queued', 'waiting', 'running') order by id

-- name: last_ended
-- A Dagster run may leave a record for each of its steps. They count once it has left the lane, and a failure first.
select distinct on (dataset, lane) id, dataset, lane, state, error, dagster_run_id, ended_at, now() - ended_at as age,
       count(*) filter (where state = 'failed' and ended_at > now() - interval '1 hour')
           over (partition by dataset, lane) as failures
from runs r
where ended_at is not null and dataset = coalesce(%(dataset)s::text, dataset) and lane = coalesce(%(lane)s::text, lane)
  and not exists (select from runs step where (step.dataset, step.lane, step.dagster_run_id, step.state)
                                              = (r.dataset, r.lane, r.dagster_run_id, 'running'))
order by dataset, lane, max(ended_at) over (partition by dataset, lane, coalesce(dagster_run_id, id::text)) desc,
         state = 'failed' desc, ended_at desc

-- name: take_requests
update runs r set requested_at = now()
where state = 'queued' and requested_at is null
  and not exists (select from runs other where (other.dataset, other.lane, other.state) = (r.dataset, r.lane, 'running'))
returning id, dataset, lane, nightly, listed, requested_at

-- name: unanswered_requests
select id, now() - requested_at as age from runs where state = 'queued' and requested_at is not null

-- name: ask_again
update runs set requested_at = null where id = %(id)s and state = 'queued'

-- name: end_unstarted
update runs set state = %(state)s, dagster_run_id = %(run)s, error = %(error)s, ended_at = now()
where id = %(id)s and state = 'queued'

-- name: of_dagster_run
select id, dataset, lane, state, nightly, counts, error, started_at, ended_at
from runs where dagster_run_id = %(run)s order by id

-- name: since_upkeep
select now() - coalesce((select max(started_at) from runs where lane = %(lane)s and state = 'succeeded'), created_at)
from hub

-- name: health_is_due
-- The checks rest ten times as long as they took, so that a large or busy hub is not kept checking.
with checked as (
    select started_at, ended_at from runs where (dataset, lane, state) = ('', %(lane)s, 'succeeded')
    order by ended_at desc limit 1
), changed as (
    select greatest(max(ended_at), (select max(activated_at) from activations),
                    (select max(recorded_at) from catalog_versions)) as at
    from runs where state = 'succeeded' and lane <> all(%(harmless)s::text[]) having count(*) > 0
)
select exists (select from changed left join checked on true
               where started_at is null
                  or (at > started_at and now() > ended_at + interval '30 seconds' + 10 * (ended_at - started_at)))
       and not exists (select from runs where state in ('queued', 'running') and lane <> all(%(harmless)s::text[]))

-- name: happenings
-- Differs after a run has been queued, begun or ended, and after a withdrawal, an edit of the catalog, or a change
-- to a generation or a backfill.
select concat_ws(' ', (select max(id) from runs),
                 (select array_agg(id || state order by id) from runs where state in ('queued', 'waiting', 'running')),
                 (select max(number) from withdrawals), (select max(number) from catalog_versions),
                 (select array_agg(number || state order by number) from generations),
                 (select array_agg(b order by id) from backfills b))

-- name: prune
delete from runs r
where ended_at < now() - %(keep)s
  and exists (select from runs later where (later.dataset, later.lane) = (r.dataset, r.lane) and later.ended_at > r.ended_at)

-- name: lock_lane
select pg_advisory_xact_lock(hashtextextended('lane/' || %(dataset)s || '/' || %(lane)s, 0))

-- name: running
select id, dagster_run_id, counts, listed, now() - started_at as age from runs
where dataset = %(dataset)s and lane = %(lane)s and state = 'running'

-- name: start
-- Whoever starts next takes over the queued record.
with adopted as (
    update runs set state = 'running', dagster_run_id = %(run)s, nightly = %(nightly)s, started_at = now()
    where dataset = %(dataset)s and lane = %(lane)s and state = 'queued'
    returning id
)
insert into runs (dataset, lane, state, dagster_run_id, nightly, listed, started_at)
select %(dataset)s, %(lane)s, 'running', %(run)s, %(nightly)s, %(listed)s, now()
where not exists (select from adopted)

-- name: add_counts
update runs set counts = add_counts(counts, %(counts)s) where dagster_run_id = %(run)s and state = 'running'

-- name: end
update runs set state = %(state)s, error = %(error)s, ended_at = clock_timestamp()
where dagster_run_id = %(run)s and state = 'running'

-- name: renew_lease
insert into workers (dagster_run_id, host, pid, lease_until) values (%(run)s, %(host)s, %(pid)s, now() + %(lease)s)
on conflict (dagster_run_id) do update
    set host = excluded.host, pid = excluded.pid, lease_until = excluded.lease_until, dead = false

-- name: workers
select dagster_run_id, host, pid, lease_until, dead,
       lease_until < now() as expired from workers

-- name: mark_dead
update workers set dead = true where dagster_run_id = %(run)s and lease_until = %(lease_until)s

-- name: forget_worker
delete from workers where dagster_run_id = %(run)s
