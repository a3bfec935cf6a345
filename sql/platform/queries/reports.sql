-- name: begin
insert into run_reports (dagster_run_id, dataset, lane, options) values (%(run)s, %(dataset)s, %(lane)s, %(options)s)
on conflict do nothing

-- name: add_step
update run_reports set steps = steps || %(step)s, ended_at = case when %(last)s then now() end
where dagster_run_id = %(run)s

-- name: reports
-- A command gives up its lease a moment before it stores its last result, so it is not taken for lost at once.
select dagster_run_id, dataset, lane, options, steps, started_at,
       ended_at is not null or coalesce(
           (select dead from workers w where w.dagster_run_id = p.dagster_run_id),
           now() - interval '10 seconds' > greatest(
               started_at, (select max(r.ended_at) from runs r where r.dagster_run_id = p.dagster_run_id))) as is_over,
       now() - coalesce(ended_at, started_at) as age
from run_reports p
where dagster_run_id = coalesce(%(run)s::text, dagster_run_id)
order by started_at

-- name: forget
delete from run_reports where dagster_run_id = %(run)s

-- name: prune
delete from run_reports where ended_at < now() - %(keep)s
