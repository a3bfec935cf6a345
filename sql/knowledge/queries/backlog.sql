-- name: waiting
select record_id from backlogs where lane = %(lane)s

-- name: put_off
insert into backlogs select id, %(lane)s from content_items where id = any(%(records)s::bigint[]) on conflict do nothing
