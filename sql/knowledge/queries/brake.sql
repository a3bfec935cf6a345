-- name: tally
with documents as (
    select * from source_documents
    where dataset = %(dataset)s and source = %(source)s
      and (missing_listings > 0 or rewritten or hold is not null or record_id is null)
), sizes as (
    select * from source_sizes where dataset = %(dataset)s and source = %(source)s
), losses as (
    select * from source_losses l
    where dataset = %(dataset)s and source = %(source)s and lost_at > now() - interval '24 hours'
      and (select true from source_documents d
           where d.id = l.document_id and not approved and (missing_listings > 0 or rewritten)) is null
)
select coalesce((select with_text from sizes), 0) as served,
       coalesce((select documents from sizes), 0) - count(*) filter (where missing_listings > 0 or record_id is null) as present,
       count(conversion_id) filter (where missing_listings > 0 and not approved) as missing,
       count(*) filter (where missing_listings = 0 and rewritten and not approved) as rewritten,
       count(*) filter (where hold = 'tokens') as token_held,
       (select count(*) from losses where removed) as removed_today,
       (select count(*) from losses where not removed) as rewritten_today,
       (select held_size from sources where dataset = %(dataset)s and name = %(source)s) as held_size
from documents

-- name: note_held_size
update sources set held_size = %(size)s where dataset = %(dataset)s and name = %(source)s

-- name: set_hold
-- A form template has no served text, but would lose its number and its history of access.
update source_documents set hold = %(hold)s
where dataset = %(dataset)s and source = %(source)s and (conversion_id is not null or is_template(converter)) and not approved
  and (missing_listings > 0 or rewritten) and hold is distinct from %(hold)s::text and hold is distinct from 'tokens'

-- name: hold_for_tokens
with noted as (update sources set held_budget = %(budget)s where dataset = %(dataset)s and name = %(source)s)
update source_documents set hold = 'tokens' where id = any(%(documents)s::bigint[]) and todo = 'publish' and not approved

-- name: release_tokens
-- A budget that has changed is tried afresh.
update source_documents set hold = null
where dataset = %(dataset)s and source = %(source)s and hold = 'tokens'
  and %(budget)s::bigint is distinct from (select held_budget from sources where dataset = %(dataset)s and name = %(source)s)

-- name: held_plans
select dataset, source,
       count(hold) filter (where missing_listings > 0) as removals,
       count(*) filter (where hold = 'change' and missing_listings = 0) as rewrites,
       count(*) filter (where hold = 'tokens') as costly,
       count(*) filter (where withheld <> '{}') as widenings,
       left(md5(string_agg(concat(id, ':', missing_listings > 0, ':', next_conversion_id, nullif(withheld, '{}')),
                           ',' order by id)), 8) as digest
from source_documents where is_held
group by dataset, source order by dataset, source

-- name: approve
-- The day's losses have been seen with this plan, so the sum starts again.
with seen as (delete from source_losses where dataset = %(dataset)s and source = %(source)s),
     ended as (update sources set held_size = null where dataset = %(dataset)s and name = %(source)s)
update source_documents
set hold = null, approved = approved or hold is not null, waits = null, withheld = '{}', left_prefix = null,
    approved_input = case when withheld <> '{}' then input_mark else approved_input end
where dataset = %(dataset)s and source = %(source)s and is_held
