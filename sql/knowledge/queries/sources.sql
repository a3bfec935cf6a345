-- name: binding
select (select platform_id from binding) as platform_id,
       (select coalesce(max(number), 0) from withdrawals) as last_withdrawal,
       (select last_narrowing from lineage),
       coalesce(pg_sequence_last_value('content_items_id_seq'), 0) as last_record

-- name: bind
insert into binding (platform_id) values (%(platform)s) on conflict do nothing

-- name: skip_record_numbers
select setval('content_items_id_seq', %(number)s)
where coalesce(pg_sequence_last_value('content_items_id_seq'), 0) < %(number)s

-- name: register
-- The listing of a source whose settings changed is due at once. For a known one, gives the workspaces that it has lost.
with given as (
    select dataset, name, private_settings, fingerprint, workspaces, review, finds_duplicates
    from jsonb_populate_record(null::sources, %(source)s)
), stored as (
    insert into sources (dataset, name, private_settings, fingerprint, workspaces, review, finds_duplicates) table given
    on conflict (dataset, name) do update
        set private_settings = excluded.private_settings, fingerprint = excluded.fingerprint,
            workspaces = excluded.workspaces, review = excluded.review, finds_duplicates = excluded.finds_duplicates,
            listed_at = null
)
select apart_from(known.workspaces, given.workspaces) from given join sources known using (dataset, name)

-- name: private_settings
select dataset, name, private_settings, review from sources

-- name: blocked
select mark from blocked_marks where mark = any(%(marks)s)

-- name: states
select dataset, name, listed_at, complete_at, created_at, synced_at, listing_seconds, problems, error_detail, now()
from sources

-- name: asked_for
-- The sources whose listing has been asked for. Each time that it is, the row gets a new version.
select dataset, name, xmin::text as version from sources where listed_at is null

-- name: note_error
update sources set error_detail = %(detail)s where dataset = %(dataset)s and name = %(source)s

-- name: note_attempt
-- A listing that failed or ran out of time is not due again at once.
update sources set listed_at = now(), listing_seconds = %(seconds)s where dataset = %(dataset)s and name = %(source)s

-- name: note_synced
update sources set synced_at = now(), first_synced_at = coalesce(first_synced_at, now()), error_detail = null
where dataset = %(dataset)s and name = %(source)s

-- name: all_blocked
select mark from blocked_marks

-- name: changed
select dataset, name from jsonb_populate_recordset(null::sources, %(sources)s) as s
where not exists (select from sources known
                  where (known.dataset, known.name, known.private_settings, known.fingerprint, known.workspaces)
                      = (s.dataset, s.name, s.private_settings, s.fingerprint, s.workspaces)
                    and known.review is not distinct from s.review)
