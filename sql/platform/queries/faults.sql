-- name: raise_fault
insert into faults (key, title, advice) values (%(key)s, %(title)s, %(advice)s)
on conflict (key) do update set title = excluded.title, advice = excluded.advice, cleared = false
    where (faults.title, faults.advice, faults.cleared) <> (excluded.title, excluded.advice, false)

-- name: clear
update faults set cleared = true where key = any(%(keys)s::text[]) and not cleared

-- name: expire
update faults set cleared = true where key = %(key)s and not cleared and raised_at < now() - interval '1 day'

-- name: faults
select key, title, advice, announced, cleared from faults order by raised_at, key

-- name: announced
update faults set announced = true where key = %(key)s

-- name: forget
delete from faults where key = %(key)s and cleared

-- name: was_reminded
select exists (select from reminders where key = %(key)s and sent_at > now() - interval '7 days')

-- name: note_reminded
insert into reminders values (%(key)s, now()) on conflict (key) do update set sent_at = now()
