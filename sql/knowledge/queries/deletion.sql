-- name: release_source
update source_documents set hold = null, approved = true, todo = null, next_conversion_id = null
where dataset = %(dataset)s and source = coalesce(%(source)s::text, source)

-- name: forget_source
with losses as (delete from source_losses where dataset = %(dataset)s and source = %(source)s),
     generations as (select number from generations where dataset = %(dataset)s),
     marked as (delete from staged_conversions where lane = %(source)s and generation in (table generations)),
     staged as (delete from staged_chunks where lane = %(source)s and generation in (table generations))
delete from sources where dataset = %(dataset)s and name = %(source)s

-- name: drop_dataset
-- The withdrawal log stays, so that a dataset of the same name keeps those documents out.
with documents as (
    delete from source_documents where dataset = %(dataset)s returning *
), buried as (
    insert into tombstones (dataset, marks)
    select dataset, array_remove(array[key_mark, (select content_mark from conversions where id = conversion_id)], null)
    from documents where record_id is not null
), records as (
    delete from content_items where dataset = %(dataset)s returning id
),   keys as (delete from record_keys where record_id in (table records)),
     history as (delete from record_conversions where record_id in (table records)),
     classes as (delete from classifications where dataset = %(dataset)s),
     pairs as (delete from near_duplicates where dataset = %(dataset)s),
     reviewed as (delete from reviews where dataset = %(dataset)s),
     corrected as (delete from corrections where dataset = %(dataset)s),
     answers as (delete from q_a_pairs where dataset = %(dataset)s and record_id is null),
     decisions as (delete from pair_decisions where dataset = %(dataset)s),
     questions as (delete from question_spaces where dataset = %(dataset)s),
     texts as (delete from conversions where dataset = %(dataset)s),
     uses as (delete from conversion_vectors where dataset = %(dataset)s),
     cached as (delete from vectors where dataset = %(dataset)s),
     spaces as (delete from vector_spaces where dataset = %(dataset)s),
     searches as (delete from search_log where dataset = %(dataset)s),
     tokens as (delete from token_usage where dataset = %(dataset)s),
     losses as (delete from source_losses where dataset = %(dataset)s),
     listed as (delete from sources where dataset = %(dataset)s)
select count(record_id) from documents
