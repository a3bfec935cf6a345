-- name: news
-- The versions that pass an interest and that its workspace has not been told of, changes first, then oldest first.
-- A corrected text has changed. A file that is only converted again, or saved with the same words, has not.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select w.workspace, d.id as document_id, d.record_id, told.id is not null as is_change,
       case when w.is_feed then (select url_hash from feed_articles where id = article_of(d)) end as feed
from (select i.workspace, m.document_id, bool_or(d.source = any(i.feeds)) as is_feed
      from interest_matches m join interests i on i.id = m.interest_id,
           lateral (select source from source_documents where id = m.document_id offset 0) as d
      where m.document_id = any(%(documents)s::bigint[]) and m.passes group by 1, 2) as w
cross join lateral (select * from source_documents where id = w.document_id offset 0) as d
left join lateral (select * from digest_items t where (t.document_id, t.workspace) = (d.id, w.workspace)
                   order by t.id desc limit 1) as told on true
where told.id is null
   or (told.content_mark <> served_mark(d) and told.input_hash is distinct from served_origin(d))
order by w.workspace, told.id is null, d.dated_at, d.id

-- name: told_copies
-- The last that each workspace was told of some records.
select distinct on (t.workspace, d.record_id) t.workspace, d.record_id, t.story, t.day
from source_documents d join digest_items t on t.document_id = d.id
where d.record_id = any(%(records)s::bigint[]) order by t.workspace, d.record_id, t.id desc

-- name: recent_stories
-- The feeds' entries that each workspace was last given, oldest first.
select w.workspace, t.record_id, t.story, t.day, t.feed
from unnest(%(workspaces)s::text[]) as w (workspace),
     lateral (select t.id, d.record_id, t.story, t.day, (select url_hash from feed_articles where id = article_of(d)) as feed
              from (select * from digest_items t
                    where (t.dataset, t.workspace) = (%(dataset)s, w.workspace) and not t.is_change
                      and (t.day is null or t.day >= current_date - %(days)s::integer)
                    order by t.id desc limit %(limit)s) as t
              join source_documents d on d.id = t.document_id and d.source = any(%(feeds)s::text[])) as t
where t.feed is not null order by t.id

-- name: openings
-- The vector of each record's first chunk.
select record_id, halfvec_send(embedding) as embedding
from content_chunks_N c,
     lateral (select text_hash from chunk_vectors_N h where (h.record_id, h.chunk_key) = (c.record_id, c.chunk_key) offset 0) as h,
     lateral (select embedding from vectors v
              where (v.text_hash, v.space, v.dataset) = (h.text_hash, %(space)s, %(dataset)s) offset 0) as v
where c.record_id = any(%(records)s::bigint[]) and c.ordinal = 0

-- name: add_items
-- A version takes the place of one that its workspace has not yet been told of, and is a change only if that was.
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
with news as (
    select * from unnest(%(workspaces)b::text[], %(documents)b::bigint[], %(stories)b::bigint[], %(days)b::date[])
        with ordinality as n (workspace, document_id, story, day, place)
), replaced as (
    delete from digest_items
    where document_id = any(%(changed)s::bigint[]) and day is null
      and (workspace, document_id) in (select workspace, document_id from news)
)
insert into digest_items (dataset, workspace, document_id, input_hash, content_mark, chunk_keys, is_change, changed_key, story, day)
select d.dataset, n.workspace, d.id, served_origin(d), served_mark(d),
       array(select chunk_key from chunk_terms_N where record_id = d.record_id), told.id is not null,
       case when told.id is not null then (
           select chunk_key from content_chunks_N where record_id = d.record_id and chunk_key <> all(told.chunk_keys)
           order by ordinal limit 1) end,
       n.story, n.day
from news n
cross join lateral (select * from source_documents where id = n.document_id offset 0) as d
left join lateral (select id, chunk_keys from digest_items t
                   where (t.document_id, t.workspace) = (d.id, n.workspace) and t.day is not null
                   order by t.id desc limit 1) as told on true
order by n.place

-- name: recall_told
-- After a restore, items that a digest has told are waiting again. A text that has come back is told again, though.
update digest_items t set day = told.day
from (select workspace, day, unnest(told) as content_mark from digests where dataset = %(dataset)s
      except
      select workspace, day, content_mark from digest_items where dataset = %(dataset)s and day is not null) as told
where t.dataset = %(dataset)s and t.day is null and (t.workspace, t.content_mark) = (told.workspace, told.content_mark)

-- name: waiting
-- When the first of each workspace's waiting items came, and the day of its last digest.
select workspace,
       (select min(added_at) from standing_items(g, workspace) where day is null) as since,
       (select max(day) from digest_items t where (t.dataset, t.workspace) = (g.dataset, w.workspace)) as last_day
from generations g, unnest(%(workspaces)s::text[]) as w (workspace) where g.number = %(generation)s

-- name: make
-- Gives the waiting items a day, unless that day or a later one has its digest. An empty one is not made.
with items as (
    update digest_items set day = %(day)s
    where id = any(array(select t.id from generations g, standing_items(g, %(workspace)s) as t
                         where g.number = %(generation)s and t.day is null and t.added_at < %(until)s))
      and not exists (select from digests where (dataset, workspace) = (%(dataset)s, %(workspace)s) and day >= %(day)s)
    returning content_mark
)
insert into digests (dataset, workspace, day, told, destinations)
select %(dataset)s, %(workspace)s, %(day)s, array_agg(distinct content_mark), %(destinations)s from items having count(*) > 0

-- name: forget_old
delete from digests where dataset = %(dataset)s and day < current_date - %(days)s::integer

-- name: sendings
select workspace, day, destinations, sendings from digests
where dataset = %(dataset)s and day >= %(since)s order by day

-- name: note_sendings
update digests set destinations = %(destinations)s, sendings = %(sendings)s, changed_at = default, state = default
where (dataset, workspace, day) = (%(dataset)s, %(workspace)s, %(day)s)

-- name: names
select state::text from digests

-- name: state
select to_jsonb(d) from digests d where state = %(name)s::uuid

-- name: take_in
insert into digests as d
select distinct on (workspace, day) * from jsonb_populate_recordset(null::digests, %(states)s)
order by workspace, day, changed_at desc
on conflict (dataset, workspace, day) do update
set told = excluded.told, destinations = excluded.destinations, sendings = excluded.sendings,
    changed_at = excluded.changed_at, state = excluded.state
where d.changed_at < excluded.changed_at

-- name: get
select get_digests(%(head)s, %(workspace)s, %(until)s, %(digests)s, %(allowed)s)
