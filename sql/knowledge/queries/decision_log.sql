-- name: add
insert into decision_log (decided_by, dataset, summary, records)
values (%(by)s, %(dataset)s, %(summary)s, %(records)s::bigint[])

-- name: latest
-- One page of the log, or of its entries about one record.
select decided_at, decided_by, dataset, summary, records from decision_log
where %(record)s::bigint is null or records @> array[%(record)s::bigint]
order by decided_at desc, id limit %(limit)s offset %(offset)s

-- name: whole
select coalesce(jsonb_agg(d), '[]')::text from decision_log d

-- name: take_over
-- What another server knew, as `whole` gave it.
insert into decision_log select * from jsonb_populate_recordset(null::decision_log, %(entries)s::jsonb)
on conflict do nothing
