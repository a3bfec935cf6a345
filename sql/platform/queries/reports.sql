-- name: store
insert into run_reports (dagster_run_id, dataset, lane, options, steps, started_at, ended_at)
values (%(run)s, %(dataset)s, %(lane)s, jsonb_build_object('started_by', %(started_by)s::text), %(steps)s,
        %(started_at)s, %(ended_at)s)
on conflict do nothing

-- name: oldest
-- A report that release 2.0.0 left does not say what started it, and has no end if its command was killed.
select dagster_run_id as run, dataset, lane, coalesce(options ->> 'started_by', 'command') as started_by, steps,
       started_at, ended_at
from run_reports order by coalesce(ended_at, started_at) limit 1

-- name: forget
delete from run_reports where dagster_run_id = %(run)s

-- name: prune
delete from run_reports where coalesce(ended_at, started_at) < now() - %(keep)s
