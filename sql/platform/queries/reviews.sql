-- Both servers have this table, and these queries run on either.

-- name: entries
select text_mark, reviewed_at, reviewed_by, review_by from reviews

-- name: latest
select reviewed_at from reviews order by reviewed_at desc limit 1

-- name: has
select exists (select from reviews where reviewed_at = %(time)s)

-- name: keep
insert into reviews
select * from unnest(%(text_mark)s::bytea[], %(reviewed_at)s::timestamptz[], %(reviewed_by)s::text[], %(review_by)s::date[])
on conflict do nothing
