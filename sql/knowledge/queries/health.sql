-- name: ever_staged
select conversion_id from conversion_vectors
where fingerprint = %(fingerprint)s and conversion_id = any(%(conversions)s::bigint[])

-- name: sample_vectors
select (select embedding::text from chunk_embeddings v where (v.generation, v.record_id) = (%(generation)s, p.record_id) limit 1)
from (select record_id from publications where generation = %(generation)s and chunks > 0
      order by hashint8(record_id) limit %(count)s) as p

-- name: recall
-- By distance and not by identity, since equal texts tie. The vectors may not fit in memory, so the truth is taken
-- from every code, and the vectors of the nearest 2,000.
with exact as (
    select score
    from generations g join graphs graph on generation = number, l2_normalize(%(query)s::halfvec) as query,
         unnest(rescored(g, nearest_codes(graph, code_of(query, centre), 2000, null, '{}', null), query, 10))
    where number = %(generation)s
), found as (
    select score
    from generations g,
         unnest(vector_candidates(g, %(query)s::halfvec, 40, null,
                                  (select chunks from term_counts where generation = g.number and term = 0), '{}'))
    where g.number = %(generation)s order by score desc limit 10
)
select count(*) filter (where score >= (select min(score) from exact) - 1e-4)::real
       / greatest((select count(*) from exact), 1)
from found

-- name: no_chunk_without_a_vector
-- Other than one that is waiting for it.
select distinct c.record_id from content_chunks_N c
left join chunk_vectors_N v using (record_id, chunk_key)
left join chunk_terms_N t using (record_id, chunk_key)
left join (select text_hash from vectors join generations using (dataset, space) where number = %(generation)s) as cached
    on cached.text_hash = v.text_hash
left join unembedded u on (u.generation, u.record_id) = (%(generation)s, c.record_id)
where t.record_id is null or (cached.text_hash is null and (v.record_id is not null or u.record_id is null))
order by 1

-- name: no_orphan
select record_id
from (select record_id, chunk_key from chunk_vectors_N union all select record_id, chunk_key from chunk_terms_N) as half
where not exists (select from content_chunks_N c where (c.record_id, c.chunk_key) = (half.record_id, half.chunk_key))
union
select record_id from content_chunks_N c
where not exists (select from publications p where p.generation = %(generation)s and p.record_id = c.record_id)
union
select record_id from publications p
where generation = %(generation)s and not exists (select from source_documents d where d.record_id = p.record_id)
order by 1

-- name: drop_strays
with vectors as (delete from chunk_vectors_N where record_id = any(%(records)s::bigint[]))
delete from chunk_terms_N where record_id = any(%(records)s::bigint[])

-- name: forget_term_counts
with words as (delete from long_words where generation = %(generation)s)
delete from term_counts where generation = %(generation)s

-- name: count_terms_again
-- The counts include rows that were lost, whose terms can no longer be taken away.
with {counts} select

-- name: sample_texts
-- Of the texts that are served, or are about to be.
select (select left(markdown, 30000) from conversions c where c.id = sampled.id)
from (select id from (select distinct coalesce(case when hold is null then next_conversion_id end, conversion_id) as id
                      from source_documents where dataset = %(dataset)s) as texts
      where id is not null order by hashint8(id) limit %(count)s) as sampled

-- name: has_more_records
select exists (select from content_items where dataset = %(dataset)s and conversion_id is not null offset %(count)s)

-- name: recount
select recount(%(dataset)s)
