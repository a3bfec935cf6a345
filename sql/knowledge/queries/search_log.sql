-- name: add
select kh.log_searches(%(searches)s)

-- name: mark
select kh.mark_hit(%(head)s, %(citation)s, %(useful)s::boolean, %(query)s::text, %(keep)s::interval, %(allowed)s::text[])

-- name: wordings
select query, count(*) filter (where useful is null) as searches, count(*) filter (where is_weak) as unanswered,
       count(*) filter (where useful) as useful, count(*) filter (where not useful) as wrong, max(logged_at) as last_at
from search_log
where dataset = %(dataset)s and logged_at > now() - %(keep)s and expires_at > now() and query is not null
group by query

-- name: latest
-- The last search in each of these words.
select distinct on (query) query, hits, notice from search_log
where dataset = %(dataset)s and query = any(%(queries)s::text[]) and useful is null and expires_at > now()
order by query, logged_at desc

-- name: vectors
select distinct on (query) query, embedding::real[] from search_log
where dataset = %(dataset)s and query = any(%(queries)s::text[]) and fingerprint = %(fingerprint)s and embedding is not null

-- name: marks
select l.query, coalesce(i.merged_into, i.id) as id,
       (select shown_key(key) from source_documents d where d.record_id = coalesce(i.merged_into, i.id) order by d.id limit 1) as key,
       count(*) filter (where useful) as useful, count(*) filter (where not useful) as wrong
from search_log l join content_items i on i.id = l.hits[1]
where l.dataset = %(dataset)s and logged_at > now() - %(keep)s and expires_at > now() and useful is not null
group by 1, 2, 3 order by wrong desc, useful desc, 1, 2
limit %(limit)s::integer offset %(offset)s::integer

-- name: never_found
-- A search that matched nothing well still gives its nearest passages, which do not count as found.
with found as (
    select distinct unnest(hits) as id from search_log
    where dataset = %(dataset)s and logged_at > now() - %(keep)s and expires_at > now() and not is_weak
), unfound as (
    select record_id from publications where generation = %(number)s
    except select coalesce(merged_into, id) from found join content_items using (id)
    except select unnest(left_out(g, null, '{}')) from generations g where g.number = %(number)s
    order by 1 limit %(limit)s::integer offset %(offset)s::integer
)
select u.record_id as id, v.source, v.key, v.title
from unfound u left join lateral (select * from visible_copies(u.record_id, null) order by missing, id limit 1) as v on true
order by u.record_id

-- name: expire
-- By the periods that the catalog now gives. A dataset that it leaves out has its log off.
delete from search_log l
where expires_at < now() or not exists (
    select from unnest(%(datasets)s::text[], %(periods)s::interval[]) as kept (dataset, period)
    where kept.dataset = l.dataset and l.logged_at > now() - kept.period)

-- name: find
select null::bigint as id, dataset, null::text as source, query as key, 'logged' as state, 'search log' as found_in
from search_log
where dataset = coalesce(%(dataset)s::text, dataset) and concat_ws(' ', query, notice) ~* %(pattern)s
group by dataset, query order by dataset, query

-- name: forget
delete from search_log
where dataset = coalesce(%(dataset)s::text, dataset) and concat_ws(' ', query, notice) ~* %(pattern)s

-- name: names
-- What is said of some documents beside their texts, by their sources or by curators.
select concat_ws(' ', shown_key(key), title, author, (select k.title from corrections k where k.id = d.correction_id),
                 (select string_agg(concat_ws(' ', reworded_question, reworded_answer), ' ')
                  from q_a_pairs p where p.record_id = d.record_id))
from source_documents d where id = any(%(documents)s::bigint[])

-- name: written_pairs
select concat_ws(' ', question, answer) from q_a_pairs where dataset = %(dataset)s and mark = any(%(marks)s::bytea[])

-- name: erase
-- A query may quote or name a withdrawn document. So it goes if that was its best hit or was marked, or if they share a
-- keyword and the document was a hit, or no other document has that keyword. Other rows lose the number. They lose
-- their notice too, if the document was a hit or alone had a word of it, such as the mended spelling of a query's word.
-- Texts are read in overlapping parts, since a tsvector is limited to 1 MB.
with live as (
    select number, languages[1]::regconfig as language from generations
    where dataset = %(dataset)s and attached and exists (select from search_log where dataset = %(dataset)s)
), texts as (
    select concat_ws(' ', title, metadata::text, markdown) as body from conversions
    where id = any(%(conversions)s::bigint[] || array(
        select conversion_id from record_conversions where record_id = any(%(records)s::bigint[])))
    union all select unnest(%(names)s::text[])
), keywords as materialized (
    -- As the keys of JSON objects they are looked up, whatever the planner expects of their number.
    select language, jsonb_object_agg(lexeme, true) as held, jsonb_object_agg(lexeme, true) filter (where not exists (
               select from term_counts c where c.generation = number and c.term = term(lexeme) and c.chunks > 0)) as own
    from (select distinct number, language, lexeme
          from live, texts, generate_series(1, length(body), 50000) as start,
               unnest(tsvector_to_array(to_tsvector(language, words(unaccented(substr(body, start, 50100)))))) as lexeme) as l
    group by language
), telling as materialized (
    select notice from (select distinct notice from search_log where dataset = %(dataset)s) as given
    where exists (select from keywords where own ?| tsvector_to_array(to_tsvector(language, words(unaccented(notice), true))))
), asked as materialized (
    select query, array_agg(ctid) as places, array_agg(ctid) filter (where hits && %(records)s::bigint[]) as hitting,
           array_agg(ctid) filter (where notice in (select notice from telling)) as told,
           bool_or(hits[1] = any(%(records)s::bigint[]) and not is_weak) as was_best
    from search_log where dataset = %(dataset)s group by query
), judged as materialized (
    select case when query is null then hitting else places end as places, hitting || told as touched,
           query is null or was_best is true or exists (
               select from keywords
               where case when hitting is null then own else held end
                     ?| tsvector_to_array(to_tsvector(language, words(unaccented(query), true)))) as goes
    from asked
), gone as (
    delete from search_log where ctid = any(array(select unnest(places) from judged where goes))
)
update search_log
set notice = null, hits = array(select id from unnest(hits) with ordinality as hit (id, place)
                                where id <> all(%(records)s::bigint[]) order by place)
where ctid = any(array(select unnest(touched) from judged where not goes))
