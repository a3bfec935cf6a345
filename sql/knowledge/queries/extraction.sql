-- name: recall_untransformed
-- Texts that were converted before the present transforms, and that no listing has reached since, are not published.
update source_documents set todo = 'convert', next_conversion_id = null, rewritten = false
where dataset = %(dataset)s and source = %(lane)s and todo = 'publish' and strpos(converter, %(tag)s) = 0

-- name: cached_conversions
-- A served text that some file of the source still holds, as after renumbering or a new converter, has not been lost.
-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
select *, coalesce((select c.input_hash from conversions c where c.id = d.conversion_id) not in (
              select input_hash from source_documents
              where dataset = %(dataset)s and source = %(lane)s and missing_listings = 0 and input_hash is not null),
          false) as compare
from (select id, conversion_id, input_hash,
             (select max(c.id) from conversions c
              where c.input_hash = d.input_hash and c.converter = d.converter and c.dataset = d.dataset) as cached
      from workable_documents(%(dataset)s, %(lane)s, %(takes)s) d
      where todo = 'convert' and not reconvert offset 0) as d
where cached is not null

-- name: texts
select id, markdown from conversions where id = any(%(conversions)s::bigint[])

-- name: attach_cached
with attached as (
    update source_documents d
    set next_conversion_id = hit.conversion_id, rewritten = hit.rewritten, todo = 'publish', payload = null,
        kept_conversion_id = case when %(only_copy)s then hit.conversion_id end
    from unnest(%(documents)s::bigint[], %(conversions)s::bigint[], %(rewritten)s::boolean[])
         as hit (id, conversion_id, rewritten)
    where d.id = hit.id and d.id = any(%(documents)s::bigint[])
    returning d.record_id, d.next_conversion_id
)
insert into record_conversions select * from attached on conflict do nothing

-- name: ranges_to_convert
select id / %(width)s as part, count(*) as documents
from workable_documents(%(dataset)s, %(lane)s, %(takes)s)
where todo = 'convert' group by 1 order by 1

-- name: to_convert
select d.id, d.key, d.location, d.converter, d.payload, d.input_hash, d.url, d.conversion_id, d.fidelity,
       (select c.input_hash from conversions c
        where c.id = d.conversion_id and (d.served_input <> d.input_hash or c.converter = d.converter)) as served_input,
       d.workspaces <> '{}' as has_workspaces
from (select *, coalesce(sum(length(payload)) over (order by id rows between unbounded preceding and 1 preceding), 0) as before
      from workable_documents(%(dataset)s, %(lane)s, %(takes)s)
      where todo = 'convert' and id between %(first)s and %(last)s
        and mod(id / %(width)s, 2147483648) = any(%(claimed)s::integer[])) as d
where before < %(bytes)s::bigint order by id

-- name: prepare
create temporary table if not exists extracted (
    document_id bigint, listed_hash bytea, listed_converter text, input_hash bytea, converter text, content_hash bytea,
    input_mark bytea, content_mark bytea, markdown text, title text, dated_at timestamptz, metadata jsonb, pages jsonb,
    method text, fidelity smallint, retry boolean, rewritten boolean, keywords text, body_mark bytea, member_marks bytea[],
    member_pages jsonb, original_mark bytea, url text, listed_title text, author text, listed_date timestamptz, listed_metadata jsonb
) on commit delete rows

-- name: copy_extracted
copy extracted from stdin (format binary)

-- name: inherit_marks
-- A text that was made from the stored one is still withdrawn with the original, and with the files that it held.
update extracted e set original_mark = coalesce(kept.original_mark, kept.content_mark), member_marks = kept.member_marks,
                       member_pages = kept.member_pages
from source_documents d, lateral (select * from conversions where id = d.kept_conversion_id limit 1) as kept
where d.id = any(%(documents)s::bigint[]) and d.id = e.document_id and kept.input_hash = e.input_hash

-- name: drop_outdated
-- While it was being converted, the document was listed anew, or it or a file inside it was withdrawn.
delete from extracted e
where not exists (select from source_documents d
                  where d.id = any(%(documents)s::bigint[]) and d.id = e.document_id
                    and d.input_hash = e.listed_hash and d.converter = e.listed_converter and d.todo = 'convert')
   or (member_marks <> '{}' and (select true from blocked_marks where mark = any(member_marks) limit 1))

-- name: drop_withdrawn
-- Withdrawn content in new bytes. Those bytes are blocked too, so that no listing stores their key again.
-- A newcomer is also refused if it only adds front matter to a withdrawn text.
with refused as (
    delete from extracted e
    where (select true from blocked_marks where mark in (e.input_mark, e.content_mark, e.original_mark) limit 1)
       or ((select true from blocked_marks where mark = e.body_mark)
           and (select conversion_id is null from source_documents d where d.id = e.document_id))
    returning document_id
), documents as (
    select * from source_documents where id = any(array(select document_id from refused))
), blocked as (
    insert into blocked_marks select input_mark from documents on conflict do nothing
), never_served as (
    delete from source_documents where id = any(array(select id from documents where conversion_id is null))
)
update source_documents set todo = null, stamp = null, payload = null
where id = any(array(select id from documents where conversion_id is not null))

-- name: cache_conversions
insert into conversions (dataset, input_hash, converter, content_hash, input_mark, content_mark, markdown, characters,
                         title, dated_at, metadata, pages, method, keywords, member_marks, member_pages, original_mark)
select %(dataset)s, input_hash, converter, content_hash, input_mark, content_mark, markdown, length(markdown),
       title, dated_at, metadata, pages, method, keywords, member_marks, member_pages, original_mark
from extracted order by input_hash
on conflict do nothing

-- name: attach_extracted
-- A file that was edited after it was listed is looked at again by the next listing.
with attached as (
    update source_documents d
    set (next_conversion_id, kept_conversion_id) = (
            select c.id, case when %(only_copy)s then c.id end from conversions c
            where (c.input_hash, c.converter, c.content_hash, c.dataset)
                = (e.input_hash, e.converter, e.content_hash, %(dataset)s)),
        todo = 'publish', rewritten = e.rewritten, fidelity = e.fidelity,
        payload = null,
        attempts = case when e.retry then d.attempts + 1 else d.attempts end,
        retry_at = case when e.retry then now() + backoff(d.attempts, true) end,
        stamp = case when d.key_is_url or d.input_hash = e.input_hash then d.stamp end,
        input_hash = case when d.key_is_url then d.input_hash else e.input_hash end,
        input_mark = case when d.key_is_url then d.input_mark else e.input_mark end
    from extracted e
    where d.id = e.document_id and d.id = any(%(documents)s::bigint[])
    returning d.record_id, d.next_conversion_id
)
insert into record_conversions select * from attached order by 1, 2 on conflict do nothing

-- name: relabel
update source_documents d
set (url, title, author, dated_at, metadata) = (e.url, e.listed_title, e.author, e.listed_date, e.listed_metadata)
from extracted e
where d.id = e.document_id and d.id = any(%(documents)s::bigint[])
  and (d.url, d.title, d.author, d.dated_at, d.metadata)
      is distinct from (e.url, e.listed_title, e.author, e.listed_date, e.listed_metadata)

-- name: note_blank
-- A served document that has no words left is missing, and hidden too if a transform skipped it. In a window, no second
-- listing would miss it. Any other is skipped, and gives up its number and its labels.
with blank as (
    select d.*, b.why, b.on_purpose
    from unnest(%(documents)s::bigint[], %(inputs)s::bytea[], %(converters)s::text[], %(reasons)s::text[],
                %(on_purpose)s::boolean[]) as b (id, input_hash, converter, why, on_purpose)
    join source_documents d using (id, input_hash, converter) where d.id = any(%(documents)s::bigint[])
), cached as (
    insert into blank_inputs select input_mark, converter, why from blank order by 1 on conflict do nothing
), unnumbered as (
    delete from record_keys k using blank b
    where k.record_id = any(array(select record_id from blank)) and k.record_id = b.record_id and b.conversion_id is null
      and (select true from record_conversions r where r.record_id = b.record_id limit 1) is null
)
update source_documents d
set todo = null, next_conversion_id = null, payload = null, waits = null, rewritten = false, reconvert = false,
    approved = false, failed_stage = null, retry_at = null, reason = b.why,
    record_id = case when b.conversion_id is not null then d.record_id end,
    input_hash = case when b.conversion_id is not null then d.input_hash end,
    missing_listings = case when b.conversion_id is null then 0 when %(is_window)s then 2 else 1 end,
    excluded = b.on_purpose and b.conversion_id is not null,
    kept_conversion_id = case when b.conversion_id is not null then d.kept_conversion_id end,
    (title, author, metadata) = (select d.title, d.author, d.metadata where b.conversion_id is not null or not b.on_purpose),
    missing_since = case when b.conversion_id is not null then now() end
from blank b where d.id = b.id and d.id = any(%(documents)s::bigint[])
