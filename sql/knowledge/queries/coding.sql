-- name: add_vectors
-- Gives the published chunks of these records their codes, wherever the cache has the vector.
-- Each `offset 0` keeps its subquery a look-up by an index, whatever the statistics of a table that is being loaded.
-- `+ 0` keeps Postgres from finding the rows by generation, which would read far more of them.
insert into chunk_vectors_N
select %(generation)s, record_id, chunk_key, text_hash,
       code_of(embedding, (select centre from graphs where generation = %(generation)s))
from (select p.record_id, s.chunk_key, s.text_hash
      from publications p,
           lateral (select chunk_key, text_hash from staged_chunks s
                    where s.conversion_id = p.conversion_id and (s.generation + 0, s.lane) = (%(generation)s, %(lane)s)
                      and chunk_key in (select chunk_key from content_chunks_N c where c.record_id = p.record_id
                                        except all
                                        select chunk_key from chunk_vectors_N v where v.record_id = p.record_id) is true
                    order by chunk_key offset 0) as s
      where p.generation = %(generation)s and p.record_id = any(%(records)s::bigint[])
      order by p.record_id offset 0) as lacking,
     lateral (select embedding from vectors v
              where (v.text_hash, v.space, v.dataset)
                  = (lacking.text_hash, (select space from generations where number = %(generation)s),
                     (select dataset from generations where number = %(generation)s))
              offset 0) as cached

-- name: note_unembedded
-- Gives those of the records that still lack a vector.
with counted as materialized (
    select generation, record_id,
           chunks - (select count(*) from chunk_vectors_N v where v.record_id = p.record_id) as chunks
    from publications p where generation = %(generation)s and record_id = any(%(records)s::bigint[])
), whole as (
    delete from unembedded
    where generation = %(generation)s and record_id = any(array(select record_id from counted where chunks <= 0))
)
insert into unembedded select *, %(waits)s from counted where chunks > 0
on conflict (generation, record_id) do update set chunks = excluded.chunks, waits = excluded.waits
returning record_id

-- name: find_centre
-- Below a thousand vectors, a search scores so many of them that their codes hardly matter.
update graphs g set centre = found.centre
from (select centre_of(array(
          select avg(embedding::vector)
          from (select record_id, text_hash from chunk_vectors_N order by chunk_key limit 5000) as c,
               lateral (select embedding from vectors v
                        where (v.text_hash, v.space, v.dataset) = (c.text_hash, g.space, g.dataset) offset 0) as v
          group by record_id)) as centre
      from generations g
      where number = %(generation)s and (select centre is null from graphs where generation = %(generation)s)
        and (select count(*) = 20 from (select from publications where generation = %(generation)s limit 20) as records)
        and (select count(*) = 1000 from (select from chunk_vectors_N limit 1000) as coded)
      offset 0) as found
where g.generation = %(generation)s and found.centre is not null

-- name: code_again
update chunk_vectors_N c
set code = coalesce((select code_of(embedding, centre) from vectors v
                     where (v.text_hash, v.space, v.dataset) = (c.text_hash, g.space, g.dataset)), code)
from generations g join graphs on generation = number
where number = %(generation)s

-- name: awaited
select u.record_id, p.conversion_id, u.chunks
from unembedded_of(%(lane)s) as u join publications p using (generation, record_id)
where generation = %(generation)s and (waits is null or waits = any(%(takes)s::text[]))
order by p.conversion_id

-- name: try_again
-- The model is asked again for what it refused, once a copy has been published anew.
-- Naming the generations lets the primary key find the rows.
update unembedded set waits = null
where waits = 'refused' and generation = any(array(select number from generations))
  and record_id = any(array(select record_id from source_documents where id = any(%(documents)s::bigint[])))

-- name: count
select (coalesce((select chunks from term_counts where generation = %(generation)s and term = 0), 0)
        - (select coalesce(sum(chunks), 0) from unembedded where generation = %(generation)s))::bigint
