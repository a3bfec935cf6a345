-- name: only_copies
-- The texts that stand in for a pushed archive or message, and that hold a withdrawn file.
select id from conversions
where dataset = %(dataset)s and member_marks <> '{}'
  and (select true from blocked_marks where mark = any(member_marks) limit 1)
  and id in (select kept_conversion_id from source_documents where dataset = %(dataset)s
             union all select recovered_conversion_id from pushed_documents where recovered_conversion_id is not null)

-- name: text
select markdown, method, title, metadata, pages, member_marks, member_pages, strpos(converter, ' transforms=') > 0 as is_transformed,
       array(select mark from blocked_marks where mark = any(member_marks)) as withdrawn,
       array(select record_id from source_documents where kept_conversion_id = c.id and record_id is not null) as records
from conversions c where id = %(conversion)s

-- name: replace
-- What is left is still withdrawn with the whole. If the file had no text, the row is the same one, and its new
-- date has the archive pack it again.
with remainder as (
    insert into conversions (dataset, input_hash, converter, content_hash, input_mark, content_mark, markdown, characters,
                             title, dated_at, metadata, pages, method, keywords, member_marks, member_pages, original_mark)
    select dataset, input_hash, converter, %(content_hash)s, input_mark, %(content_mark)s, %(markdown)s, length(%(markdown)s),
           %(title)s, dated_at, %(metadata)s, %(pages)s, method, keywords, %(member_marks)s::bytea[], %(member_pages)s,
           coalesce(original_mark, content_mark)
    from conversions where id = %(conversion)s
    on conflict (input_hash, converter, content_hash, dataset) do update
    set (metadata, member_marks, member_pages, created_at)
      = (excluded.metadata, excluded.member_marks, excluded.member_pages, excluded.created_at)
    returning id
), recovered as (
    update pushed_documents set recovered_conversion_id = (table remainder) where recovered_conversion_id = %(conversion)s
), kept as (
    update source_documents set kept_conversion_id = (table remainder) where kept_conversion_id = %(conversion)s
    returning dataset, source, record_id, kept_conversion_id
), due as (
    update sources set listed_at = null where (dataset, name) in (select dataset, source from kept)
), used as (
    insert into record_conversions select record_id, kept_conversion_id from kept where record_id is not null
    on conflict do nothing
)
select id from remainder

-- name: corrected_texts
-- The corrections of containers that hold a withdrawn file, and are not withdrawn themselves.
select k.id as correction, c.id as conversion, c.member_pages
from corrections k join conversions c on c.id = k.conversion_id
where k.dataset = %(dataset)s and c.member_pages is not null
  and (select true from blocked_marks where mark = any(c.member_marks) limit 1)
  and not exists (select from blocked_marks where mark = c.content_mark)

-- name: shorten_correction
-- It becomes a later state, and the same one on any server that applies the withdrawal. A title that only the withdrawn
-- file had goes too.
update corrections k
set conversion_id = shorter.id, decided_at = k.decided_at + interval '1 microsecond',
    member_marks = array(select unnest(k.member_marks) except select mark from blocked_marks order by 1),
    title = case when strpos(whole.markdown, k.title) = 0 or strpos(shorter.markdown, k.title) > 0 then k.title end
from conversions whole, conversions shorter
where k.id = %(id)s and whole.id = k.conversion_id and shorter.id = %(remainder)s

-- name: note_edited
-- No trigger follows a text's own metadata into the index of fields or the log of changes.
with copies as (
    select id, record_id from source_documents where conversion_id = %(conversion)s
), touched as (
    insert into touched_records select array_agg(record_id) from copies having count(*) > 0
)
select index_copies(array(select id from copies))

-- name: delete_holders
-- Nothing is left of them, so they go as a deleted document does.
with kept as (
    update source_documents
    set kept_conversion_id = null, missing_listings = 2, missing_since = now(), approved = true, hold = null, excluded = true
    where kept_conversion_id = %(conversion)s returning key_mark, source, input_hash
)
delete from pushed_documents
where recovered_conversion_id = %(conversion)s or (data is null and (key_mark, source, input_hash) in (table kept))

-- name: forget_unlisted
-- A text that came back from the archive belongs to no record yet, so nothing else would erase it.
delete from conversions c
where id = %(conversion)s and (select true from blocked_marks where mark = any(member_marks) limit 1)
  and not exists (select from record_conversions where conversion_id = c.id)
