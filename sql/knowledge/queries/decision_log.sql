-- name: begin
insert into decision_log (decided_by, dataset, summary, records, has_ended)
values (%(by)s, %(dataset)s, %(summary)s, %(records)s::bigint[], false)
returning id

-- name: end
update decision_log set summary = %(summary)s, has_ended = true where id = %(id)s

-- name: take_back
delete from decision_log where id = %(id)s

-- name: latest
-- One page of the log, or of its entries about one record.
select decided_at, decided_by, dataset,
       summary || case when has_ended then '' else ' (begun, and not known to have ended)' end as summary, records
from decision_log
where %(record)s::bigint is null or records @> array[%(record)s::bigint]
order by decided_at desc, id limit %(limit)s offset %(offset)s

-- name: bundle_names
select name from decision_log_bundles

-- name: bundle
select jsonb_build_object('dataset', dataset, 'lines', (
           select jsonb_agg(d) from decision_log d where d.dataset = b.dataset and bundle_of(uuid_send(d.id)) = b.bundle))
from decision_log_bundles b where bundle = split_part(%(name)s, '-', 1)::integer and name = %(name)s

-- name: take_in
insert into decision_log as own
select distinct on (id) * from jsonb_populate_recordset(null::decision_log, %(lines)s) order by id, has_ended desc
on conflict (id) do update set summary = excluded.summary, has_ended = true where excluded.has_ended and not own.has_ended
