-- name: lock
select pg_advisory_xact_lock(hashtextextended('withdrawals', 0))

-- name: append
insert into withdrawals select coalesce(max(number), 0) + 1, %(dataset)s, current_date, %(marks)s from withdrawals
returning *

-- name: entries
select * from withdrawals order by number

-- name: restore
insert into withdrawals values (%(number)s, %(dataset)s, %(withdrawn_on)s, %(marks)s) on conflict do nothing
