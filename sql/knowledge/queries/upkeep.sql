-- name: note_unused
with texts as (
    update conversions c set unused_since = case when u.id is null then now() end
    from conversions same left join used_conversions(%(dataset)s) as u (id) using (id)
    where c.id = same.id and c.dataset = %(dataset)s and (u.id is null) = (c.unused_since is null)
), losses as (
    delete from source_losses where lost_at < now() - interval '24 hours'
)
update conversion_vectors r
set unused_since = case when r.unused_since is null then now() end
where dataset = %(dataset)s
  and (r.unused_since is null) <> (fingerprint in (select fingerprint from generations where dataset = %(dataset)s))

-- name: has_untransformed
with untransformed as (select id from conversions where dataset = %(dataset)s and strpos(converter, %(tag)s) = 0)
select exists (table untransformed) and exists (table untransformed except select * from used_conversions(%(dataset)s))

-- name: expire_versions
delete from earlier_versions v
where served_until <= now() - %(history)s::interval and (select dataset from conversions c where c.id = v.conversion_id) = %(dataset)s

-- name: expire_untransformed
with versions as (
    delete from earlier_versions
    where conversion_id in (select id from conversions where dataset = %(dataset)s and strpos(converter, %(tag)s) = 0)
)
update conversions set unused_since = '-infinity'
where dataset = %(dataset)s and unused_since is not null and strpos(converter, %(tag)s) = 0

-- name: clear_conversions
-- A longer `history` keeps the texts of earlier versions, though not their vectors.
with cleared as (
    delete from conversions c
    where dataset = %(dataset)s and unused_since <= now() - %(keep)s
      and (unused_since <= now() - %(history)s::interval or not exists (select from earlier_versions where conversion_id = c.id))
    returning id, content_mark, input_mark, original_mark
), remembered as (
    insert into record_marks
    select record_id, unnest(array_remove(array[content_mark, input_mark, original_mark], null))
    from record_conversions join cleared on id = conversion_id
    on conflict do nothing
),   history as (delete from record_conversions where conversion_id in (select id from cleared)),
     marked as (delete from staged_conversions where conversion_id in (select id from cleared)),
     staged as (delete from staged_chunks where conversion_id in (select id from cleared))
select count(*) from cleared

-- name: clear_references
delete from conversion_vectors r
where dataset = %(dataset)s
  and (unused_since <= now() - %(keep)s
       or not exists (select from conversions c where c.id = r.conversion_id and (c.unused_since <= now() - %(keep)s) is not true))

-- name: clear_vectors
delete from vectors v
where dataset = %(dataset)s
  and not exists (select from (select space, unnest(text_hashes) as text_hash from conversion_vectors
                               where dataset = %(dataset)s) as used
                  where (used.space, used.text_hash) = (v.space, v.text_hash))

-- name: sample_chunks
analyze content_chunks_N, chunk_terms_N
