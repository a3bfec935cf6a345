-- name: gather
-- What this listing would send to conversion, and what earlier ones left there.
-- They are numbered afresh, since a new one has no id yet.
create temporary table previewed as
select row_number() over () as id, *, 0::smallint as fidelity, null::bytea as served_input,
       false as has_workspaces
from (select c.key, c.location, c.converter, c.payload, c.input_hash, c.url,
             (select conversion_id from source_documents d where d.id = c.document_id) as conversion_id
      from changes c where changed and skipped is null
      union all
      select key, location, converter, payload, input_hash, url, conversion_id
      from source_documents d
      where dataset = %(dataset)s and source = %(source)s and todo is not null
        and id not in (select document_id from changes where changed and document_id is not null)
        and id not in (select id from gone)) as documents

-- name: next_documents
select id, key, location, converter, payload, input_hash, url, conversion_id, fidelity, served_input, has_workspaces
from (select *, coalesce(sum(length(payload)) over (order by id rows between unbounded preceding and 1 preceding), 0) as before
      from previewed where id > %(after)s and id <= %(after)s + 256) as next
where before < %(bytes)s::bigint order by id

-- name: plan
select shown_key(key) as key, case when moved then 'move' when document_id is null then 'add' else 'change' end as change
from changes where skipped is null and (changed or moved or document_id is null)
union all
select shown_key(d.key), case when d.missing_listings > 0 or gone.freed_key is not null then 'remove' else 'miss' end
from gone join source_documents d using (id) where %(removing)s and not gone.skipped
order by 2, 1

-- name: skipped
select count(skipped) from listed

-- name: present
select count(*) - count(skipped) from listed

-- name: cached
select text_hash from vectors where text_hash = any(%(hashes)s::bytea[]) and space = %(space)s and dataset = %(dataset)s

-- name: departures
select id, key, conversion_id from source_documents
where id = any(array(select id from gone where freed_key is null)) and conversion_id is not null and not key_is_url

-- name: dimensions
select dimensions from vector_spaces where dataset = %(dataset)s and space = %(space)s
