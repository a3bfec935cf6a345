-- name: searchable
-- The records that a search can find, in an order that looks random and is the same each time.
select p.record_id as id, c.characters,
       (select shown_key(key) from source_documents d where d.record_id = p.record_id and not d.excluded
        order by missing_listings, d.id limit 1) as key
from publications p join conversions c on c.id = p.conversion_id
where p.generation = %(number)s
  and p.record_id not in (select unnest(left_out(g, null, '{}')) from generations g where g.number = %(number)s)
order by c.content_hash, p.record_id

-- name: passages
-- Each starts at a place of its own in a record's text, so that none depends on how a recipe cuts chunks.
select wanted.record_id as id, wanted.start, substr(c.markdown, wanted.start + 1, %(size)s::integer) as text
from unnest(%(records)s::bigint[], %(starts)s::integer[]) with ordinality as wanted (record_id, start, place)
join publications p on (p.generation, p.record_id) = (%(number)s, wanted.record_id)
join conversions c on c.id = p.conversion_id
order by place

-- name: authored
select question, record_id as id from q_a_pairs
where dataset = %(dataset)s and origin = 'authored' and state in ('candidate', 'promoted')
order by question_key, record_id
