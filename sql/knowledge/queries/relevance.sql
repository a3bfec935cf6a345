-- name: interests
select id, workspace, name, about, threshold, sources, feeds from interests where dataset = %(dataset)s order by id

-- name: terms
-- Each interest's terms, weighed as a query's are.
select i.id as interest_id, term(lexeme), weight
from interests i, generations g, query_lexemes(g.languages, i.about, index_version(g.fingerprint))
where i.id = any(%(interests)s::bigint[]) and g.number = %(generation)s

-- name: known_vectors
select text_hash, embedding from interest_vectors
where text_hash = any(%(hashes)s::bytea[]) and (dataset, space) = (%(dataset)s, %(space)s)
union all
select text_hash, embedding from entry_teasers
where text_hash = any(%(hashes)s::bytea[]) and (dataset, space) = (%(dataset)s, %(space)s)

-- name: keep_vectors
insert into interest_vectors
select %(dataset)s, %(space)s, * from unnest(%(hashes)s::bytea[], %(embeddings)b::bytea[]) order by 3
on conflict do nothing

-- name: examples
-- The marked records, each as the mean of its chunks' vectors.
select interest_id, mark as relevant, halfvec_send(embedding) as embedding
from (select distinct interest_id, mark, record_id from interest_matches m join source_documents d on d.id = m.document_id
      where interest_id = any(%(interests)s::bigint[]) and mark is not null) as marked,
     lateral (select avg(embedding) from chunk_embeddings e
              where (e.generation, e.record_id) = (%(generation)s, marked.record_id)) as mean (embedding)
where embedding is not null

-- name: passages
-- The chunks of some records, and the teaser by which any of them was kept. A teaser has no key.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select record_id, chunk_key, halfvec_send(embedding) as embedding, sparsevec_send(weights) as weights
from chunk_vectors_N c,
     lateral (select weights from chunk_terms_N t where (t.record_id, t.chunk_key) = (c.record_id, c.chunk_key) offset 0) as t,
     lateral (select embedding from vectors v
              where (v.text_hash, v.space, v.dataset) = (c.text_hash, %(space)s, %(dataset)s) offset 0) as v
where record_id = any(%(records)s::bigint[])
union all
select d.record_id, null, t.embedding, t.weights
from source_documents d,
     lateral (select * from entry_teasers t where t.article_id = article_of(d) offset 0) as t
where d.id = any(%(sifted)s::bigint[]) and t.space = %(space)s and t.input_hash = d.served_input

-- name: usual_chunks
-- One chunk of each of a source's latest documents.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select holders(d), halfvec_send(embedding) as embedding, sparsevec_send(weights) as weights
from source_documents d,
     lateral (select * from chunk_vectors_N c where c.record_id = d.record_id order by chunk_key limit 1) as c,
     lateral (select weights from chunk_terms_N t where (t.record_id, t.chunk_key) = (c.record_id, c.chunk_key) offset 0) as t,
     lateral (select embedding from vectors v
              where (v.text_hash, v.space, v.dataset) = (c.text_hash, %(space)s, %(dataset)s) offset 0) as v
where d.id = any(array(select id from source_documents
                       where dataset = %(dataset)s and source = %(source)s and conversion_id is not null and not excluded
                       order by id desc limit %(limit)s))

-- name: usual_teasers
-- A source's latest entries, whether or not they were kept.
select '{}'::text[] as holders, t.embedding, t.weights
from entry_teasers t join feed_articles a on a.id = t.article_id
where (a.dataset, a.source, t.space) = (%(dataset)s, %(source)s, %(space)s)
order by t.article_id desc limit %(limit)s

-- name: outdated_teasers
-- Those of another model that scores still depend on: the kept entries', and each source's latest.
select id, title, summary, case when summary = '' then html else '' end as html from feed_articles
where id in (select id from (select a.id, a.left_out, t.space, row_number() over (partition by a.source order by a.id desc) as place
                             from entry_teasers t join feed_articles a on a.id = t.article_id
                             where a.dataset = %(dataset)s and a.source = any(%(sources)s::text[])) as ranked
             where space <> %(space)s and (left_out is null or place <= %(latest)s))

-- name: store_teasers
-- The lock keeps a withdrawal from deleting an entry between the join and the insert.
insert into entry_teasers
select a.id, a.input_hash, %(dataset)s, %(space)s, t.text_hash, t.embedding, t.weights
from unnest(%(articles)s::bigint[], %(hashes)s::bytea[], %(embeddings)b::bytea[], %(weights)b::bytea[])
         as t (id, text_hash, embedding, weights),
     lateral (select id, input_hash from feed_articles where id = t.id for key share) as a
on conflict (article_id) do update
set input_hash = excluded.input_hash, space = excluded.space, text_hash = excluded.text_hash,
    embedding = excluded.embedding, weights = excluded.weights

-- name: marked_articles
-- The entries that `keep.interests` must keep: those that a reader wants, and the stored ones that teach by any mark.
select article_of(d) from marked_documents(%(dataset)s) m join source_documents d on d.id = m.document_id
where m.relevant is not null and d.source = %(source)s
union
select id from wanted_entries(%(dataset)s) where source = %(source)s
