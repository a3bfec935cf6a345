-- name: lock
select pg_advisory_xact_lock(hashtextextended('withdrawals', 0))

-- name: hold_log
-- Until the connection ends.
select pg_advisory_lock(hashtextextended('withdrawals', 0))

-- name: append
-- An entry is known by its marks, since a number can be given twice after a restore.
with known as (
    select * from withdrawals where dataset = %(dataset)s and marks = %(marks)s::bytea[]
), added as (
    insert into withdrawals
    select (select coalesce(max(number), 0) + 1 from withdrawals), %(dataset)s,
           coalesce(%(withdrawn_on)s::date, current_date), %(marks)s::bytea[]
    where not exists (select from known)
    returning *
)
table known union all table added

-- name: entries
-- Both servers have this table.
select * from withdrawals order by number

-- name: summary
-- The same on both servers when they hold the same entries, in whatever order.
select count(*), sum(hashtextextended(dataset || marks::text, 0)) from withdrawals

-- name: reopen_deletions
-- The archive may be older than a deletion, which is then carried out again.
update deletions set applied = false

-- name: standing_deletions
-- Each with the version that explains it: that of its dataset's drop if that stands, or else as one source's removal.
select d.dataset, d.source, v.recorded_at, v.recorded_by, v.content::text,
       (v.deletion || jsonb_build_object('source', coalesce(whole.source, d.source)))::text as deletion
from deletions d left join deletions whole on whole.dataset = d.dataset and whole.source = ''
join catalog_versions v on v.number = coalesce(whole.version, d.version)
order by v.number, d.source desc

-- name: take_deletion
with version as (
    insert into catalog_versions (recorded_at, recorded_by, content, deletion)
    select %(recorded_at)s, %(recorded_by)s, %(content)s::jsonb, %(deletion)s::jsonb
    where not exists (select from deletions where dataset = %(dataset)s and source = %(source)s)
    returning number
)
insert into deletions (dataset, source, version) select %(dataset)s, %(source)s, number from version

-- name: take_id
update hub set id = %(id)s where key_check is null

-- name: set_password
alter role {role} password {password}
